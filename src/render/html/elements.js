// Building the page. Text only ever enters as a text node or an attribute's value, never as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== null && value !== false) element.setAttribute(name, printable(value));
  }
  const present = children.flat(Infinity).filter((child) => child);
  element.append(...present.map((child) => (child instanceof Node ? child : printable(child))));
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function replace(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

const faint = (...children) => html("span", { class: "faint" }, children);
const code = (...children) => html("code", {}, children);
const meter = (part, whole) =>
  html("span", { class: "meter", style: `width:${whole ? (100 * Math.max(part, 0)) / whole : 0}%` });
const card = (id, title, ...children) =>
  html("section", { id, class: "card" }, title && html("h2", {}, title), children);
const callout = (tone, label, text) =>
  html("p", { class: `callout ${tone}` }, html("strong", {}, `${label} `), text);

// `options` are [label, value] pairs.
function choice(label, options, chosen, onChange) {
  const select = html("select", { "aria-label": label, onchange: () => onChange(options[select.selectedIndex][1]) },
    options.map(([text]) => html("option", {}, text)));
  select.selectedIndex = Math.max(options.findIndex(([, value]) => value === chosen), 0);
  return html("label", {}, label, select);
}

// Adds items to `parent` a batch at a time, and gives the button that adds the next.
function inBatches(parent, items, first, build) {
  let shown = 0;
  const more = html("button", { class: "link", onclick: () => add(Math.max(first, 200)) });
  function add(count) {
    fill(parent, {}, items.slice(shown, (shown += count)).map(build));
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${number(items.length - shown)} left)`;
  }
  add(first);
  return more;
}

// A heading that starts with '#' is that of a column of numbers; with '=', of short words.
function table(headings, items, cells, first = 100) {
  const kind = (column) => ({ "#": "number", "=": "word" })[headings[column][0]] ?? null;
  const body = html("tbody");
  const more = inBatches(body, items, first, (item) =>
    html("tr", {}, cells(item).map((cell, column) => html("td", { class: kind(column) }, cell))));
  const head = html("tr", {}, headings.map((heading, column) =>
    html("th", { class: kind(column), scope: "col" }, heading.replace(/^[#=]/, ""))));
  return html("div", { class: "scroll", tabindex: 0 }, html("table", {}, html("thead", {}, head), body), more);
}

// Each fact is [label, figure, ...lines below it].
function facts(...list) {
  return html("dl", { class: "facts" }, list.map(([label, figure, ...lines]) =>
    html("div", {}, html("dt", {}, label),
      html("dd", { class: figure.length > 20 ? "figure long" : "figure" }, figure),
      lines.map((line) => line && html("dd", {}, line)))));
}
