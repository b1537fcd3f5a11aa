// Unpacks the report and lays out the page. Until that has worked, the text report stands in it.

async function unpack() {
  const text = atob(document.getElementById("data").textContent), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)"), { dataset } = document.documentElement;
  const button = html("button", { id: "theme", onclick: () => set(dataset.theme !== "dark") });
  function set(dark) {
    dataset.theme = dark ? "dark" : "light";
    button.textContent = dark ? "Light" : "Dark";
  }
  system.addEventListener("change", () => set(system.matches));
  set(system.matches);
  return button;
}

function filters(model, redraw) {
  const items = [...model.report.findings, ...model.report.usage];
  const present = (name) => [...new Set(items.map((item) => item[name]))].filter((value) => value !== null);
  const filter = (label, name, options) => choice(label, [["all", null], ...options], null, (value) => {
    model.filter[name] = value;
    redraw();
  });
  return [
    filter("Process", "process", model.processes.map((process) => [processName(process), process])),
    filter("Device", "device", present("device").sort((a, b) => a - b).map((device) => [`GPU ${device}`, device])),
    filter("Resource", "resource", present("resource").sort().map((resource) => [resource, resource])),
  ];
}

function header(model, redraw) {
  const process = model.focus();
  const length = largest(model.processes, (each) => each.duration_ns);
  const subject = process ? [process.command, model.processes.length > 1 ? `${model.processes.length} processes` : process.host,
    length >= CLOCK_STEP && duration(length)].filter((part) => part).join(" · ") : "";
  return html("header", { class: "bar" }, html("h1", {}, "cumemtrace"),
    html("span", { class: "grow faint", title: subject }, subject), filters(model, redraw), themeButton());
}

function verdictBanner({ report, verdict }) {
  const word = { clean: "✓ Clean", failed: "✕ Failed", incomplete: "! Incomplete" }[report.verdict];
  return html("p", { id: "verdict", class: report.verdict }, html("strong", {}, word), verdict,
    report.selection && ` Only unfreed blocks ${report.selection} are shown.`);
}

// What could not be seen belongs beside the verdict, which quotes at most the first such notice.
function gapsCallout({ report, verdict }) {
  const gaps = report.notices.filter((notice) => notice.blocking && !verdict.includes(notice.message));
  return gaps.length && callout("incomplete", "Incomplete",
    gaps[0].message + (gaps.length > 1 ? ` (${gaps.length - 1} more under Notes)` : ""));
}

function cards(model) {
  return [
    comparisonCard(model), peakChangeCard(model),
    html("div", { class: "pair" }, worstCard(model), timelineCard(model)),
    failureCard(model), findingsCard(model), peakCards(model), flameCard(model),
    html("div", { class: "columns" },
      [iterationsCard, processesCard, ranksCard, poolsCard, balanceCard, copiesCard, policyCard, notesCard].map((build) => build(model))),
  ];
}

unpack().then((data) => {
  const model = new Model(data), views = html("div", { class: "views" });
  const redraw = () => replace(views, cards(model));
  redraw();
  replace(document.getElementById("page"), header(model, redraw), verdictBanner(model), gapsCallout(model), views);
});
