// The flame graph, outermost frame on top. A node's children are worked out when it is first drawn,
// so the cost follows what is visible.

const FLAME = { row: 22, narrowest: 0.003 };

class Flame {
  constructor(model) {
    this.model = model;
    this.usage = model.report.usage.filter((usage) => model.isChosen(usage.process) && model.passes(usage) &&
      model.classOf(usage) !== "handle" && (model.classOf(usage) !== "borrowed" || usage.resource === model.chartedResource()));
    const leaks = model.findings().some((finding) => finding.words.attention && !finding.words.misuse && finding.bytes);
    this.measure = leaks && this.usage.some((usage) => usage.live_bytes) ? "live" : "peak";
    this.allFrames = false;
    this.query = "";
    this.names = model.report.frames.map((frame) =>
      (frame.function && frame.file ? `${frame.function} (${placeName(frame)})` : frame.function ?? placeName(frame)));
    this.failing = new Set(model.findings().filter((finding) => finding.failing).map((finding) => finding.site));
  }

  // Outermost first: frames' indexes, then the call's name.
  path(usage) {
    let frames = usage.stack;
    if (!this.allFrames) {
      frames = frames.slice(Math.max(frames.indexOf(usage.site), 0));
      if (frames.some((index) => this.model.frame(index)?.mine))
        frames = frames.filter((index, at) => !at || this.model.frame(index)?.mine);
    }
    return [usage.call ?? usage.resource, ...frames].reverse();
  }

  nameOf(step) {
    return typeof step === "string" ? step : this.names[step] ?? "?";
  }

  rebuild() {
    const stacks = this.usage.filter((usage) => usage[`${this.measure}_bytes`]).map((usage) =>
      ({ path: this.path(usage), bytes: usage[`${this.measure}_bytes`], count: usage[`${this.measure}_count`] }));
    this.root = this.zoomed = this.node(null, "all", stacks);
    this.draw();
  }

  node(parent, step, stacks) {
    return { parent, step, stacks, depth: parent ? parent.depth + 1 : 0, bytes: sum(stacks, (stack) => stack.bytes) };
  }

  children(node) {
    if (node.children) return node.children;
    const byName = new Map();
    for (const stack of node.stacks.filter(({ path }) => node.depth < path.length)) {
      const name = this.nameOf(stack.path[node.depth]);
      if (!byName.has(name)) byName.set(name, []);
      byName.get(name).push(stack);
    }
    node.children = [...byName.values()].map((stacks) => this.node(node, stacks[0].path[node.depth], stacks));
    return node.children.sort((a, b) => b.bytes - a.bytes);
  }

  matches(step) {
    return this.query !== "" && this.nameOf(step).toLowerCase().includes(this.query);
  }

  describe(node) {
    const share = ((100 * node.bytes) / this.root.bytes).toFixed(1);
    return `${this.nameOf(node.step)}: ${size(node.bytes)} in ${counted(sum(node.stacks, (stack) => stack.count), "block")}, ${share}%`;
  }

  box(node, left, width, above) {
    const kinds = [this.model.frame(node.step)?.mine && "own", this.failing.has(node.step) && "hot",
      node.parent && this.matches(node.step) && "match", above && "above"];
    const tell = () => replace(this.status, this.describe(node));
    node.button = html("button", {
      class: kinds.filter((kind) => kind).join(" "), tabindex: node === this.zoomed ? 0 : -1,
      style: `top:${node.depth * FLAME.row}px;left:${left * 100}%;width:${width * 100}%`,
      onclick: () => this.zoom(node), onkeydown: (event) => this.move(node, event), onfocus: tell, onpointerenter: tell,
    }, `${this.nameOf(node.step)}  ${size(node.bytes)}`);
    this.graph.append(node.button);
    this.rows = Math.max(this.rows, node.depth + 1);
  }

  place(node, left) {
    const width = node.bytes / this.zoomed.bytes;
    if (width < FLAME.narrowest) return;
    this.box(node, left, width, false);
    for (const child of this.children(node)) {
      this.place(child, left);
      left += child.bytes / this.zoomed.bytes;
    }
  }

  draw() {
    this.rows = 0;
    this.graph.replaceChildren();
    for (let node = this.zoomed.parent; node; node = node.parent) this.box(node, 0, 1, true);
    if (this.root.bytes) this.place(this.zoomed, 0);
    this.graph.style.height = `${this.rows * FLAME.row}px`;
    const found = this.query ? this.root.stacks.filter((stack) => stack.path.some((step) => this.matches(step))) : [];
    replace(this.found, this.query && `${size(sum(found, (stack) => stack.bytes))} in ${counted(found.length, "matching stack")}`);
    replace(this.status, !this.root.bytes ? "Nothing to show for this measure."
      : "Click or Enter zooms, arrow keys move, Escape resets. Bold frames are the sites of failing findings.");
  }

  zoom(node) {
    this.zoomed = node;
    this.draw();
    node.button.focus();
  }

  move(node, event) {
    if (event.key === "Escape") this.zoom(this.root);
    const drawn = (nodes) => nodes.filter((other) => other.button?.isConnected);
    const siblings = drawn(node.parent?.children ?? []), at = siblings.indexOf(node);
    const next = { ArrowUp: node.parent, ArrowDown: drawn(node.children ?? [])[0],
      ArrowLeft: siblings[at - 1], ArrowRight: siblings[at + 1] }[event.key];
    if (event.key.startsWith("Arrow")) event.preventDefault();
    next?.button.focus();
  }

  view() {
    const set = (name, value) => {
      this[name] = value;
      this.rebuild();
    };
    const search = (event) => {
      this.query = event.target.value.trim().toLowerCase();
      this.draw();
    };
    this.graph = html("div", { class: "flame", role: "group", "aria-label": "Flame graph" });
    this.status = html("p", { class: "status faint", role: "status" });
    this.found = html("output", { class: "faint" });
    this.rebuild();
    return card("flame", null,
      html("div", { class: "bar" }, html("h2", { class: "grow" }, "Memory by stack"), this.found,
        choice("Bytes", [["live at the end", "live"], ["live at the peak", "peak"], ["allocated in total", "total"]],
          this.measure, (measure) => set("measure", measure)),
        choice("Frames", [["mine", false], ["all", true]], this.allFrames, (all) => set("allFrames", all)),
        html("input", { type: "search", placeholder: "Search frames", "aria-label": "Search frames", oninput: search })),
      this.graph, this.status);
  }
}

function flameCard(model) {
  return model.report.usage.length ? new Flame(model).view() : null;
}
