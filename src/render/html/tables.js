// The cards that are tables. Each is null where the report has nothing for it.

function iterationsCard(model) {
  const process = model.focus(), all = process?.series.filter((series) => series.rows.length) ?? [];
  if (!all.length) return null;
  const body = html("div");
  function show({ rows }) {
    const pooled = rows.some((row) => row.pool_bytes), used = (row) => (pooled ? row.pool_bytes : row.live_bytes);
    const most = largest(rows, used);
    replace(body, table(["Mark", "#Live on GPUs", "#Change", "#Peak", pooled ? "#In pools" : "#Blocks", ""], rows, (row) => [
      [row.label, row.merged > 1 && faint(` (${row.merged} merged)`)], size(row.live_bytes), change(row.change),
      size(row.peak_bytes), pooled ? size(row.pool_bytes) : number(row.live_count), meter(used(row), most)]));
  }
  const first = all.find((series) => series.headline) ?? all[0];
  show(first);
  return card("iterations", null,
    html("div", { class: "bar" }, html("h2", { class: "grow" }, `Iterations${model.whose(process)}`),
      choice("Series", all.map((series) => [series.name ?? "marks", series]), first, show)), body);
}

function processesCard(model) {
  if (model.processes.length < 2) return null;
  const most = largest(model.processes, (process) => process.live_bytes);
  const state = (process) => (process.ended === "exit" ? `exit ${process.exit_status}` : process.ended);
  return card("processes", "Processes", table(["=Process", "=Host", "Command", "=Ended", "#Peak", "#Live", ""], model.processes,
    (process) => [processName(process), process.host, code(process.command?.slice(0, 80)), state(process),
      size(process.peak_bytes), size(process.live_bytes), meter(process.live_bytes, most)]));
}

function poolsCard(model) {
  const pools = model.chosenProcesses().flatMap((process) =>
    process.pools.filter((pool) => model.passes(pool)).map((pool) => ({ ...pool, process })));
  if (!pools.length) return null;
  return card("pools", "Pools",
    table(["Pool", "#Reserved", "#In use", "#Cached", "#Largest gap", "#Blocks"], pools, (pool) => [
      `${pool.name}${model.whose(pool.process)}${onDevice(pool.device)}`, size(pool.reserved),
      ...(pool.opaque ? Array(4).fill("unseen") : [size(pool.in_use), size(pool.cached), pool.largest_gap || !pool.cached ? size(pool.largest_gap) : "unseen", number(pool.blocks)])]),
    [...new Set(pools.map((pool) => pool.advice))].map((advice) => advice && callout("neutral", "Hint", advice)));
}

function balanceTable(balance) {
  const parts = [["Blocks", balance.blocks], ["Rounding to pages", balance.rounding], ["Cached in pools", balance.pool_cache],
    ["From before tracing began", balance.earlier ?? 0],
    ["Context", balance.context], ["Streams", balance.streams], ["Kernels' local memory", balance.local_memory],
    [`Kernel code and ${balance.whole_device ? "other processes" : "the device runtime"}`, balance.remainder]];
  return table(["Part", "#Size", ""], parts.filter(([, bytes]) => bytes),
    ([part, bytes]) => [part, size(bytes), meter(bytes, balance.charged)]);
}

function balanceCard(model) {
  const process = model.focus();
  const devices = process?.devices.filter((device) => device.balance && model.passes(device)) ?? [];
  if (!devices.length) return null;
  return card("balance", `Balance sheet${model.whose(process)}`, devices.map(({ device, name, balance }) => {
    return [
      html("h3", {}, `GPU ${device}${name ? ` (${name})` : ""}: at ${duration(balance.time_ns)}, the driver charges ${size(balance.charged)}`,
        balance.whole_device && " to all processes"),
      balanceTable(balance),
      balance.remainder_grows && callout("incomplete", "Rising", `The last part has changed by ${change(balance.remainder_rise)} since the warm-up.`),
    ];
  }));
}

function copiesCard(model) {
  const process = model.focus(), { device } = model.filter;
  const copies = process?.copies.filter((copy) => device === null || [copy.from_device, copy.to_device].includes(device)) ?? [];
  if (!copies.length) return null;
  return card("copies", `Copies${model.whose(process)}`, table(["#Size", "#Calls", "=Direction", "Site"], copies,
    (copy) => [size(copy.bytes), number(copy.calls), copy.direction, code(model.traceName(copy))]));
}

function comparisonCard(model) {
  const { comparison } = model.report;
  if (!comparison) return null;
  return card("comparison", `Changed from ${comparison.before} to ${comparison.after}`,
    table(["#Change", "#Before", "#After", "#Count", "Allocated by"], comparison.changes.filter((row) => model.passes(row)), (row) => [
      change(row.bytes_after - row.bytes_before), size(row.bytes_before), size(row.bytes_after),
      `${number(row.count_before)} → ${number(row.count_after)}`, code(model.traceName(row))], 10));
}

function policyCard({ report }) {
  if (!report.suppressions.length && !report.fixed.length) return null;
  const outcome = (use) => (use.exceeded ? "over its limit, so not applied"
    : use.findings ? `${counted(use.findings, "finding")}, ${size(use.bytes)}` : "matched nothing");
  return card("policy", "Suppressions and baseline",
    report.suppressions.length && table(["Suppression", "From", "Outcome"], report.suppressions,
      (use) => [code(use.text), `${use.file}:${use.line}`, outcome(use)]),
    report.fixed.length && table(["Fixed since the baseline", "=Fingerprint"], report.fixed,
      (fixed) => [fixed.description, code(fixed.fingerprint)]));
}

function notesCard({ report }) {
  const notices = [...report.notices].sort((a, b) => b.blocking - a.blocking);
  return notices.length ? card("notes", "Notes", notices.map((notice) =>
    (notice.blocking ? callout("incomplete", "Incomplete", notice.message) : html("p", {}, notice.message)))) : null;
}
