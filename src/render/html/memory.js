// What a device held at a peak or a failure: by kind, and within each kind by module or place.

const KIND_SERIES = { parameters: 5, "optimizer-state": 4, gradients: 2, activations: 0, temporaries: 3, tensors: 1, blocks: 1 };
const kindClass = (kind) => `series-${KIND_SERIES[kind] ?? "rest"}`;

function kindName(model, { kind, pool }) {
  return (pool ? `${pool}'s ` : "") + model.kinds[kind];
}

function partingName(model, { site, caller }) {
  const name = (frame) => (frame?.function === "<module>" ? placeName(frame) : siteName(frame));
  if (site === undefined) return "elsewhere";
  return name(model.frame(site)) + (caller === undefined ? "" : `, from ${name(model.frame(caller))}`);
}

// A part's rows of one module, or of one place where they have no module. The largest row gives the shape.
function rowGroups(model, part) {
  const groups = new Map();
  for (const row of part.rows) {
    const name = row.module ?? partingName(model, row);
    const group = groups.get(name) ?? { name, label: row.module?.split(".").pop() ?? name, form: [row.shape, row.dtype].filter((word) => word).join(" "), count: 0, bytes: 0 };
    groups.set(name, { ...group, count: group.count + row.count, bytes: group.bytes + row.bytes });
  }
  return [...groups.values()].sort((a, b) => b.bytes - a.bytes);
}

// Two bands of equal length: the kinds, and under each its modules. A kind opens its own table.
function breakdownView(model, memory) {
  const percent = (bytes) => `${number(Math.round((1000 * bytes) / memory.bytes) / 10)}%`;
  const detail = html("div", { class: "flow modules" });
  const buttons = new Map();
  function show(part) {
    for (const [other, button] of buttons) button.ariaPressed = `${other === part}`;
    replace(detail, part.rows.length && table([kindName(model, part), "Largest shape", "#Blocks", "#Size", ""], rowGroups(model, part),
      (group) => [code(group.name), code(group.form), number(group.count), size(group.bytes), meter(group.bytes, part.bytes)], 8));
    detail.className = `flow modules ${kindClass(part.kind)}`;
  }
  const column = (part) => {
    const name = `${kindName(model, part)}: ${size(part.bytes)}`;
    buttons.set(part, html("button", { title: name, onclick: () => show(part) }, name));
    return html("div", { class: kindClass(part.kind), style: `flex-grow:${part.bytes / memory.bytes}` }, buttons.get(part),
      html("div", {}, rowGroups(model, part).map((group) =>
        html("span", { title: `${group.name}: ${size(group.bytes)}`, style: `flex-grow:${group.bytes / part.bytes}` }, group.label))));
  };
  if (!memory.bytes) return null;
  const bands = html("div", { class: "bands" }, memory.parts.map(column));
  show(memory.parts.find((part) => part.rows.length) ?? memory.parts[0]);
  const kinds = memory.parts.length > 1 && table(["Kind", "#Size", "#Share"], memory.parts, (part) => [
    [html("span", { class: `key ${kindClass(part.kind)}` }), " ",
      part.rows.length ? html("button", { class: "link", onclick: () => show(part) }, kindName(model, part)) : kindName(model, part)],
    size(part.bytes), percent(part.bytes)]);
  return [bands, html("div", { class: kinds ? "breakdown" : null }, kinds && html("div", { class: "kinds" }, kinds), detail)];
}

function memoryCard(model, id, title, memory, ...more) {
  return card(id, `${title}: ${size(memory.bytes)}`, breakdownView(model, memory), memory.pools.map((pool) => segmentsView(model, pool)), more);
}

function peakCards(model) {
  const process = model.focus();
  const devices = process?.devices.filter((device) => device.peak && model.passes(device)) ?? [];
  return devices.map((device, index) =>
    memoryCard(model, index ? `peak-${index}` : "peak", `At the peak${model.whose(process)}${onDevice(device.device)}`, device.peak));
}

function failureCard(model) {
  const finding = model.findings().find((each) => each.shortage?.memory);
  if (!finding) return null;
  const { memory, balance, others, others_bytes: othersBytes } = finding.shortage;
  return memoryCard(model, "failure", `When memory ran out${onDevice(finding.device)}`, memory,
    html("div", { class: "pair" }, balance && html("div", { class: "flow" }, html("h3", {}, `The driver charged ${size(balance.charged)}`), balanceTable(balance)),
      othersBytes && html("div", { class: "flow" }, html("h3", {}, `Other processes held ${size(othersBytes)}`),
        others && table(["#Pid", "Name", "#Size"], others, (other) => [`${other.pid}`, other.name, size(other.bytes)]))));
}

function ranksCard(model) {
  const { highest } = model;
  if (!highest) return null;
  const processes = [...model.processes].sort((a, b) => b.peak_bytes - a.peak_bytes);
  return card("ranks", "Peaks of the processes", html("p", { class: "subject" }, `${highest.sentence}.`),
    table(["=Process", "#Peak", ""], processes,
      (process) => [processName(process), size(process.peak_bytes), meter(process.peak_bytes, processes[0].peak_bytes)], 8),
    highest.excesses.length && table(["#More than any other", "From", "=Others have"], highest.excesses,
      (excess) => [size(excess.bytes), code(excess.place), excess.alone ? "none" : "less"], 6));
}

function peakChangeCard(model) {
  const peak = model.report.comparison?.peak;
  if (!peak) return null;
  const changes = (heading, rows, name) => rows.length && table(["#Change", "#Before", "#After", heading], rows,
    (row) => [change(row.bytes_after - row.bytes_before), size(row.bytes_before), size(row.bytes_after), name(row)], 10);
  return card("peak-change", `The peak went from ${size(peak.bytes_before)} to ${size(peak.bytes_after)}`,
    html("div", { class: "pair" },
      changes("Kind", peak.kinds, (row) => [kindName(model, row), row.module && [" in ", code(row.module)]]),
      changes("Site", peak.sites, (row) => code(model.peakSites[peak.sites.indexOf(row)]))));
}
