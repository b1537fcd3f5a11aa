// A finding in full, and the list of them all.

function kindBadge(finding) {
  const tone = finding.failing ? "failed" : finding.words.attention && finding.kind !== "live" ? "incomplete" : "neutral";
  return html("span", { class: `badge ${tone}` }, finding.failing && "✕ ", finding.kind);
}

function sparkline(values) {
  if (values.length < 2) return null;
  const low = Math.min(...values), range = Math.max(...values) - low || 1;
  const points = values.map((value, i) => `${1 + (i * 118) / (values.length - 1)},${21 - ((value - low) * 20) / range}`);
  return svg("svg", { class: "spark", width: 120, height: 22, role: "img", "aria-label": "Live amount over the run" },
    svg("polyline", { points: points.join(" ") }));
}

function sourceLine(frame) {
  return frame?.source && html("pre", { class: "source" }, html("span", {}, `${frame.line}`), frame.source.trim());
}

// The site and the user's nearest callers; the rest on request.
function stackView(model, trace, most) {
  const depth = Math.max(trace.stack.indexOf(trace.site), 0);
  const row = (index, at) => {
    const frame = model.frame(index);
    const kind = at === depth ? "site" : frame?.mine ? null : "foreign";
    return html("li", { class: kind, title: frame?.file ?? frame?.module ?? null },
      html("span", {}, frame?.function ?? "?"), html("span", {}, placeName(frame)));
  };
  const nearest = [...trace.stack.keys()]
    .filter((at) => at === depth || (at > depth && model.frame(trace.stack[at])?.mine)).slice(0, most);
  const list = html("ol", { class: "stack code" }, nearest.map((at) => row(trace.stack[at], at)));
  const unfold = html("button", { class: "link", "aria-expanded": "false", onclick: () => {
    const open = unfold.ariaExpanded === "false";
    replace(list, open ? trace.stack.map(row) : nearest.map((at) => row(trace.stack[at], at)));
    unfold.ariaExpanded = `${open}`;
  } }, `All ${trace.stack.length} frames`);
  if (!trace.stack.length) return html("p", { class: "code" }, trace.site !== null && siteName(model.frame(trace.site)));
  return html("div", {}, list, nearest.length < trace.stack.length && unfold);
}

function historyView(model, finding) {
  const wrong = finding.history.findLast((entry) => entry.event === "free" && finding.words.misuse);
  const threads = new Set(finding.history.map((entry) => entry.thread)).size > 1;
  return html("ol", { class: "history", "aria-label": "History, oldest first" }, finding.history.map((entry) =>
    html("li", { class: entry === wrong ? "wrong" : entry.event },
      html("p", {}, html("strong", {}, entry.label ?? entry.event), entry.call && ` by ${entry.call}`,
        faint(entry.time_ns && ` at ${duration(entry.time_ns)}`, threads && entry.thread && ` in thread ${entry.thread}`)),
      sourceLine(model.frame(entry.site)), stackView(model, entry, 3))));
}

const rateFigure = ({ per_iteration: rate }) => (rate.bytes ? change(rate.bytes) : `+${number(rate.count)}`);
const heightText = (model, finding) => (model.classOf(finding) === "handle" ? number : size)(finding.words.height);

// The findings that grow together with this one, itself included.
function groupMembers(model, { growth }) {
  return growth?.group ? model.findings().filter((other) => other.growth?.group === growth.group) : [];
}

function whereFact(model, finding) {
  const site = model.frame(finding.site);
  return ["Where", placeName(site), site?.function && `in ${site.function}`, finding.call];
}

// A small block can keep large ones alive, so the figures that matter are those of its group.
function groupFacts(model, leader, members) {
  const sized = members.filter((member) => model.classOf(member) !== "handle");
  return facts(
    ["What", size(sum(sized, (member) => member.words.height)), `in ${members.length} stacks`, "that grow together"],
    whereFact(model, leader),
    ["How fast", change(sum(sized, (member) => member.per_iteration.bytes)), `per ${leader.growth.unit ?? "iteration"}`,
      sparkline(leader.growth.floor)]);
}

function findingFacts(model, finding) {
  const { phrase: one, plural, class: kind } = model.resources[finding.resource];
  const phrase = kind === "handle" && finding.words.height !== 1 ? plural : one;
  const rate = finding.per_iteration;
  const bytes = finding.shortage?.requested ?? finding.bytes;
  const { held } = finding.words;
  const what = held && !finding.count ? ["What", heightText(model, finding), phrase,
      finding.growth?.held_at_exit ? "held until Python exited" : "freed in the end"]
    : kind === "handle" ? ["What", held ? number(finding.count) : finding.call ?? one, held ? phrase : one]
    : !bytes && !held ? ["What", finding.call ?? finding.kind]
    : ["What", size(bytes), held ? `in ${counted(finding.count, "block")}` : phrase, `${number(bytes)} bytes`];
  const where = whereFact(model, finding);
  if (!rate) {
    const pace = model.report.growth.judged ? "no growth" : "not judged";
    return facts(what, where, held ? ["How fast", pace] : ["How often", finding.count === 1 ? "once" : counted(finding.count, "time")]);
  }
  const unit = finding.growth.unit ?? "iteration";
  return facts(what, where, ["How fast", rateFigure(finding),
    `per ${unit}`, sparkline(finding.growth.floor)]);
}

function sharesView(model, finding) {
  const amount = (share) => (finding.bytes ? share?.bytes : share?.count) ?? 0;
  const shares = new Map(finding.shares.map((share) => [model.report.processes[share.process], share]));
  const most = largest(finding.shares, amount);
  const processes = model.processes.length <= 8 ? model.processes
    : [...shares.keys()].sort((a, b) => amount(shares.get(b)) - amount(shares.get(a)));
  return html("div", { class: "series-0" }, table(["=Process", "=Host", "#Share", ""], processes, (process) => {
    const value = amount(shares.get(process));
    return [processName(process), process.host, finding.bytes ? size(value) : number(value), value && meter(value, most)];
  }, 8));
}

function holdersTable(model, holders) {
  return table(["#Size", "#Blocks", "Allocated by"], holders,
    (holder) => [size(holder.bytes), number(holder.count), code(model.traceName(holder))], 6);
}

function shortageView(model, shortage) {
  return [
    shortage.total_bytes && html("p", {}, `The device had ${size(shortage.free_bytes)} free of ${size(shortage.total_bytes)}.`),
    shortage.pool_reserved && html("p", {}, shortage.fragmented && "Fragmentation. ",
      `The pool had ${size(shortage.pool_reserved)} reserved and ${size(shortage.pool_in_use)} in use; `,
      `its largest free gap was ${size(shortage.largest_gap)}.`),
    !shortage.memory && shortage.holders.length && [html("h3", {}, "Held at that moment"), holdersTable(model, shortage.holders)],
  ];
}

function groupView(model, finding) {
  const members = groupMembers(model, finding);
  if (members.length < 2) return null;
  const group = model.report.growth.groups[finding.growth.group - 1];
  return [
    html("h3", {}, `${members.length} stacks grow together by ${change(group.bytes)} per ${group.unit ?? "iteration"}`,
      group.site !== null && !members.some((member) => member.growth.leads) && `, under ${siteName(model.frame(group.site))}`),
    table(["#Rate", "#Piled up", "Site"], members, (member) =>
      [rateFigure(member), heightText(model, member), code(model.traceName(member))], 4),
  ];
}

// Those of all the findings of its cause, with equal paths added up.
function heldByView(model, finding) {
  const members = groupMembers(model, finding), holders = new Map();
  for (const holder of (members.length ? members : [finding]).flatMap((member) => member.held_by ?? [])) {
    const key = `${holder.function} ${holder.path}`, known = holders.get(key);
    holders.set(key, { ...holder, ...known, bytes: holder.bytes + (known?.bytes ?? 0) });
  }
  const sorted = [...holders.values()].sort((a, b) => b.bytes - a.bytes);
  const hint = sorted.find((holder) => holder.hint)?.hint;
  const keptAt = (frame) => frame && code(`${placeName(frame)}  ${frame.source ?? ""}`);
  return sorted.length > 0 && [
    table(["#Size", "Held by", "Kept at"], sorted, (holder) => [size(holder.bytes),
      [code(holder.path), holder.function && ` in ${holder.function}()`, holder.description && `, ${holder.description}`],
      keptAt(model.frame(holder.site))], 4),
    hint && !finding.hint && callout("neutral", "Hint", hint),
  ];
}

function findingBody(model, finding, figures = findingFacts(model, finding)) {
  const { words } = finding;
  const inHistory = finding.history.some((entry) => entry.site === finding.site);
  const withHistory = finding.history.length > 1 || (finding.history.length && !inHistory);
  return [
    figures,
    words.forecast && callout("incomplete", "Forecast", words.forecast),
    (finding.shortage?.cause ?? "leak") === "leak" && heldByView(model, finding),
    finding.hint && callout("neutral", "Hint", finding.hint),
    words.doubt && callout("neutral", "Does not fail", words.doubt),
    finding.reason && callout("neutral", "Why", finding.reason),
    withHistory && historyView(model, finding),
    !(withHistory && inHistory) && [sourceLine(model.frame(finding.site)), stackView(model, finding, 5)],
    finding.failed_allocation && [html("h3", {}, "After this allocation failed"), stackView(model, finding.failed_allocation, 5)],
    finding.return_trip && [html("h3", {}, "And back"), stackView(model, finding.return_trip, 5)],
    model.processes.length > 1 && [html("h3", {}, words.owners), sharesView(model, finding)],
    groupView(model, finding),
    finding.shortage && shortageView(model, finding.shortage),
    finding.blocks && table(["=Address", "#Bytes", "#GPU", "#Age", "Iteration"], finding.blocks, (block) =>
      [code(block.address), number(block.size), `${block.device ?? "-"}`, duration(block.age_ns), block.iteration]),
    (finding.notes ?? []).map((note) => html("p", { class: "faint" }, note)),
    html("p", { class: "faint" }, [words.growth, words.excuse, finding.fingerprint && `fingerprint ${finding.fingerprint}`]
      .filter((part) => part).join(" · ")),
  ];
}

function nothingWrongCard(model) {
  const { report } = model, processes = model.chosenProcesses(), focus = model.focus();
  const filtered = Object.values(model.filter).some((value) => value !== null);
  const accepted = model.findings().some((finding) => finding.words.excuse);
  const partial = report.notices.some((notice) => notice.partial);
  const title = filtered ? "No finding passes these filters"
    : report.verdict !== "clean" ? "Nothing was found, but the run cannot be judged"
    : report.selection ? "Nothing fails among the selected blocks"
    : partial || report.notices.some((notice) => notice.kind !== "info") ? "Nothing fails in the part of the run that was seen"
    : accepted ? "Nothing fails: every finding is accepted" : "Nothing leaks";
  const holders = report.usage
    .filter((usage) => usage.peak_bytes && report.processes[usage.process] === focus && model.isCharted(usage, model.filter.resource))
    .map((usage) => ({ ...usage, count: usage.peak_count, bytes: usage.peak_bytes }))
    .sort((a, b) => b.bytes - a.bytes);
  const memory = report.usage.filter((usage) => model.isChosen(usage.process) && model.classOf(usage) !== "handle");
  const grows = report.findings.some((finding) => finding.growth);
  return card("worst", title,
    facts(["Blocks allocated", number(sum(memory, (usage) => usage.total_count)),
        `${number(sum(memory, (usage) => usage.live_count))} live at the end`],
      ["Peak", size(largest(processes, (process) => process.peak_bytes)),
        `${size(largest(processes, (process) => process.live_bytes))} live at the end`],
      report.growth.judged
        ? ["Growth", report.selection || partial ? "not shown" : grows ? "see findings" : "none", report.growth.iterations && `in ${counted(report.growth.iterations, "iteration")}`]
        : ["Growth", "not judged", report.growth.why_not]),
    holders.length && [html("h3", {}, `Live at the peak${model.whose(focus)}`), holdersTable(model, holders)]);
}

function worstCard(model) {
  const findings = model.findings().filter((finding) => finding.words.attention);
  if (!findings.length) return nothingWrongCard(model);
  const worst = findings.find(({ shortage }) => shortage?.cause && !shortage.recovered) ?? findings.find(({ growth }) => growth?.leads && growth.group === findings[0].growth?.group) ?? findings[0];
  const members = groupMembers(model, worst);
  if (members.length < 2 || !members.some((member) => member.per_iteration.bytes))
    return card("worst", [kindBadge(worst), worst.words.headline], findingBody(model, worst));
  const title = `${model.resources[worst.resource].phrase}${onDevice(worst.device)} piles up`;
  return card("worst", [kindBadge(worst), title], findingBody(model, worst, groupFacts(model, worst, members)));
}

function findingRow(model, finding) {
  const body = html("div", { class: "flow" });
  return html("details", { class: "finding", ontoggle: () => replace(body, findingBody(model, finding)) },
    html("summary", {}, html("span", {}, kindBadge(finding)),
      html("span", {}, finding.words.headline, finding.words.excuse && faint(` [${finding.words.excuse}]`)),
      code(model.traceName(finding)), html("span", {}, finding.words.rate)),
    body);
}

// What is retained by design is folded away, below the rest.
function findingsCard(model) {
  const all = model.findings(), isRetained = (finding) => finding.kind === "retained" && !finding.failing;
  const findings = all.filter((finding) => !isRetained(finding)), retained = all.filter(isRetained);
  if (!all.length) return null;
  const rows = (items) => {
    const list = html("div");
    return [list, inBatches(list, items, 12, (finding) => findingRow(model, finding))];
  };
  return card("findings", `Findings (${number(findings.length)})`, rows(findings),
    retained.length && html("details", { class: "retained" },
      html("summary", {}, `${counted(retained.length, "retained finding")}, kept by design`), rows(retained)));
}
