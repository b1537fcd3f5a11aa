// Memory over time, stacked by site. Selecting a span lists what it left behind.

const CHART = { width: 620, height: 250, left: 62, right: 12, top: 30, bottom: 22, colours: 6 };
const CLOCK_STEP = 4e6;

// The recording's clock moves in steps of a few milliseconds. Events within one are spread over it.
function spread(times) {
  return times.map((time, i) => {
    const first = times.indexOf(time), last = times.lastIndexOf(time);
    const room = Math.min((times[last + 1] ?? Infinity) - time, CLOCK_STEP);
    return time + (room * (i - first)) / (last - first + 1);
  });
}

// What the chart shows of a process under the filters, or of one site `alone`. Each band has a value for each time.
function chartSeries(model, process, alone) {
  const { timeline } = process, times = spread(timeline.times_ns), resource = model.chartedResource();
  const total = (curves) => times.map((_, i) => sum(curves, (curve) => curve.bytes[i] ?? 0));
  const bySite = new Map();
  for (const curve of timeline.sites.filter((site) => model.isCharted(site, resource))) {
    const name = siteName(model.frame(curve.site));
    bySite.set(name, [...(bySite.get(name) ?? []), curve]);
  }
  const sites = [...bySite].map(([name, curves], i) => ({
    name, values: total(curves), key: i < CHART.colours ? i : "rest",
  })).filter((site) => !alone || site.name === alone);
  const wholes = alone ? [] : resource === null ? timeline.devices : resource === "pool-block" ? timeline.pools : [];
  const known = total(wholes.filter((curve) => model.passes({ device: curve.device })));
  const stacked = (bands, i) => sum(bands, (band) => band.values[i]);
  const totals = times.map((_, i) => Math.max(known[i], stacked(sites, i)));
  const others = { name: "the rest: short-lived, cached or small", key: "rest", values: totals.map((all, i) => all - stacked(sites, i)) };
  return { times, totals, sites, others, resource };
}

// Round steps, at most `most` of them, in the largest of the units that fits.
function ticks(end, units, most) {
  const [, unit] = units.findLast(([, factor]) => end >= 2 * factor) ?? units[0];
  const step = unit * ([1, 2, 5, 10, 20, 50, 100, 200, 500].find((n) => end / (n * unit) <= most) ?? Math.ceil(end / unit / most));
  return Array.from({ length: Math.floor(end / step) + 1 }, (_, i) => i * step);
}

class Chart {
  constructor(model, process, alone = null) {
    Object.assign(this, { model, process, alone }, chartSeries(model, process, alone));
    const rows = (process.series.find((series) => series.headline) ?? process.series[0])?.rows ?? [];
    this.marks = spread(rows.map((row) => row.time_ns)).map((time, i) => ({ time, label: rows[i].label }));
    const peakSample = process.timeline.peaks.indexOf(process.peak_bytes);
    this.peakTime = process.timeline.times_ns[peakSample] === process.peak_time_ns ? this.times[peakSample] : process.peak_time_ns;
    this.withPeak = this.resource === null && !alone && (model.filter.device === null || process.devices.length === 1) && process.peak_bytes > 0;
    this.highest = Math.max(largest(this.totals, (value) => value), this.withPeak ? process.peak_bytes : 0, 1);
    // Start-up can take longer than the run, so the chart begins with the first allocation.
    this.start = Math.min(this.times[this.totals.findIndex((value) => value > 0)] ?? 0, this.withPeak ? this.peakTime : Infinity);
    this.length = Math.max(this.times.at(-1) - this.start, 1);
    this.span = [0, this.times.length - 1];
  }

  x(time) {
    const share = Math.min(Math.max((time - this.start) / this.length, 0), 1);
    return CHART.left + share * (CHART.width - CHART.left - CHART.right);
  }

  y(bytes) {
    return CHART.height - CHART.bottom - (bytes / this.highest) * (CHART.height - CHART.top - CHART.bottom);
  }

  // What a program frees as it ends is a step, not a slope.
  points(values) {
    const point = (i, value) => `${this.x(this.times[i]).toFixed(1)},${this.y(value).toFixed(1)}`;
    return values.map((value, i) => point(i, value)).toSpliced(-1, 0, point(values.length - 1, values.at(-2)));
  }

  // Beside what it names, on the side that has room.
  label(x, y, kind, text) {
    const before = x > CHART.width - 110;
    return svg("text", { x: x + (before ? -7 : 7), y, class: kind, "text-anchor": before ? "end" : "start" }, text);
  }

  axes() {
    return [
      ticks(this.highest, SIZE_UNITS, 5).map((bytes) => [
        svg("line", { class: "grid", x1: CHART.left, x2: CHART.width - CHART.right, y1: this.y(bytes), y2: this.y(bytes) }),
        svg("text", { x: CHART.left - 6, y: this.y(bytes) + 4, "text-anchor": "end" }, bytes ? size(bytes) : "0")]),
      ticks(this.length, TIME_UNITS, 6).map((time) => {
        const x = this.x(this.start + time);
        return svg("text", { x, y: CHART.height - 4, "text-anchor": x > CHART.width - 30 ? "end" : "middle" }, duration(time));
      }),
    ];
  }

  bands() {
    let floor = this.times.map(() => 0);
    const coloured = this.sites.filter((site) => site.key !== "rest");
    return [...coloured, { key: "rest", name: this.others.name }].map((band) => {
      const below = floor, above = band.values ? below.map((value, i) => value + band.values[i]) : this.totals;
      floor = above;
      const inner = [...this.times.keys()].filter((i) => Math.abs(this.x(this.times[i]) - (CHART.width + CHART.left) / 2) < 250);
      const at = inner.reduce((a, b) => (above[b] - below[b] >= above[a] - below[a] ? b : a), inner[0]);
      return [
        svg("polygon", { class: `band series-${band.key}`, points: [...this.points(above), ...this.points(below).reverse()].join(" ") },
          svg("title", {}, band.name)),
        band.values && this.y(below[at]) - this.y(above[at]) > 11 && svg("text",
          { class: "band-number", x: this.x(this.times[at]) - 3, y: this.y((above[at] + below[at]) / 2) + 4 }, `${band.key + 1}`),
      ];
    });
  }

  markTicks() {
    let free = 0;
    return this.marks.map((mark) => {
      const x = this.x(mark.time), text = printable(mark.label ?? "").slice(-24), width = text.length * 7 + 24;
      const named = x >= free && x + width < CHART.width + 20;
      if (named) free = x + width;
      return [svg("line", { class: "mark", x1: x, x2: x, y1: named ? 3 : 13, y2: 17 }, svg("title", {}, mark.label)),
        named && svg("text", { x: x + 3, y: 10 }, text)];
    });
  }

  events() {
    const { process, model } = this, x = this.x(this.peakTime), y = this.y(process.peak_bytes);
    const shortages = model.findings().filter((finding) => finding.kind === "out-of-memory")
      .flatMap((finding) => finding.shares).filter((share) => model.report.processes[share.process] === process);
    return [
      this.withPeak && [svg("circle", { class: "peak", cx: x, cy: y, r: 3 }),
        this.label(x, y - 2, "strong", `peak ${size(process.peak_bytes)}`)],
      shortages.map((share, i) => {
        const at = this.x(share.time_ns ?? 0);
        return [svg("line", { class: "shortage", x1: at, x2: at, y1: CHART.top, y2: this.y(0) }),
          !i && this.label(at, this.y(0) - 8, "strong alarm", "out of memory")];
      }),
    ];
  }

  sampleAt(event) {
    const box = this.picture.getBoundingClientRect(), x = ((event.clientX - box.left) * CHART.width) / box.width;
    const distance = (i) => Math.abs(this.x(this.times[i]) - x);
    return [...this.times.keys()].reduce((a, b) => (distance(b) < distance(a) ? b : a));
  }

  moment(i) {
    const mark = this.marks.findLast((row) => row.time <= this.times[i]);
    return duration(Math.max(this.times[i] - this.start, 0)) + (mark ? ` (after ${mark.label})` : "");
  }

  select(a, b) {
    const [from, to] = (this.span = a === b ? [0, this.times.length - 1] : [Math.min(a, b), Math.max(a, b)]);
    const whole = from === 0 && to === this.times.length - 1;
    const x = this.x(this.times[from]);
    fill(this.shade, { x, width: this.x(this.times[to]) - x, visibility: whole ? "hidden" : "visible" }, []);
    this.sliders.forEach((slider, end) => {
      slider.value = this.span[end];
      slider.ariaValueText = printable(this.moment(this.span[end]));
    });
    const left = (band) => band.values[to] - (whole ? 0 : band.values[from]);
    const rows = whole ? [...this.sites.slice(0, CHART.colours), this.lumped()].filter((band) => band.values.some(Boolean))
      : [...this.sites, this.others].filter(left).sort((p, q) => left(q) - left(p));
    const key = (band) => html("span", { class: `key series-${band.key}` }, band.key !== "rest" && `${band.key + 1}`);
    replace(this.legend,
      !whole && html("h3", {}, `From ${this.moment(from)} to ${this.moment(to)}: `,
        rows.length ? change(this.totals[to] - this.totals[from]) : "nothing was left behind"),
      table(["=", "Site", "#Most", whole ? "#At the end" : "#Left behind"], rows, (band) => [key(band), this.siteLabel(band),
        size(Math.max(...band.values.slice(from, to + 1))), (whole ? size : change)(left(band))], 8));
  }

  // A small leak cannot be seen beside a large model, so a site can have the chart to itself.
  siteLabel({ name }) {
    if (name === this.others.name) return code(name);
    return html("button", { class: "link code", "aria-pressed": `${name === this.alone}`, onclick: () => {
      const next = new Chart(this.model, this.process, this.alone ? null : name).view();
      this.legend.parentElement.replaceWith(next);
      [...next.querySelectorAll("button")].find((button) => button.textContent === printable(name))?.focus();
    }, title: this.alone ? "Show all sites" : "Show this site alone" }, name);
  }

  lumped() {
    const rest = [...this.sites.slice(CHART.colours), this.others];
    return { ...this.others, values: this.times.map((_, i) => sum(rest, (band) => band.values[i])) };
  }

  view() {
    let anchor = null;
    const readout = html("span", { class: "faint" }, this.alone ? "Click the site again for all" : "Drag to see what a span left behind");
    const subject = this.alone ? "one site" : this.model.resources[this.resource]?.phrase ?? "GPU memory";
    this.shade = svg("rect", { class: "span", y: CHART.top, height: this.y(0) - CHART.top });
    this.picture = svg("svg", {
      class: "chart", viewBox: `0 0 ${CHART.width} ${CHART.height}`, role: "img", "aria-label": "Memory over time, by site",
      onpointerdown: (event) => {
        this.picture.setPointerCapture(event.pointerId);
        this.select((anchor = this.sampleAt(event)), anchor);
      },
      onpointermove: (event) => {
        const at = this.sampleAt(event);
        replace(readout, `${size(this.totals[at])} at ${this.moment(at)}`);
        if (anchor !== null) this.select(anchor, at);
      },
      onlostpointercapture: () => (anchor = null),
    }, this.axes(), this.bands(), svg("polyline", { class: "total", points: this.points(this.totals).join(" ") }),
    this.markTicks(), this.shade, this.events());
    this.sliders = [0, 1].map(() => html("input", { type: "range", max: this.times.length - 1,
      oninput: () => this.select(...this.sliders.map((slider) => slider.valueAsNumber)) }));
    this.legend = html("div", { id: "span", class: "flow" });
    this.select(0, 0);
    return card("timeline", null,
      html("div", { class: "bar" }, html("h2", { class: "grow subject" }, `${subject}${this.model.whose(this.process)} over time`), readout),
      this.picture,
      html("div", { class: "bar sliders" }, ["From", "To"].map((name, end) => html("label", {}, name, this.sliders[end]))),
      this.legend);
  }
}

function timelineCard(model) {
  const process = model.focus();
  const chart = process?.timeline.times_ns.length > 1 ? new Chart(model, process) : null;
  if (chart?.totals.some(Boolean)) return chart.view();
  return card("timeline", "Memory over time", html("p", { class: "faint" }, "No sample of the run holds any of this memory."));
}
