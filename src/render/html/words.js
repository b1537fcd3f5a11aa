// Figures and names, worded as the text report words them.

function inUnits(value, units) {
  const rounded = (factor) => Math.round((Math.abs(value) / factor) * 10) / 10;
  const fits = ([, factor], index) => rounded(factor) * factor < (units[index + 1]?.[1] ?? Infinity);
  const [name, factor] = units.find(fits) ?? units[0];
  return `${Math.sign(value) * rounded(factor)} ${name}`;
}

const SIZE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"].map((name, power) => [name, 1024 ** power]);
const TIME_UNITS = [["µs", 1e3], ["ms", 1e6], ["s", 1e9], ["min", 6e10], ["h", 3.6e12], ["d", 8.64e13]];

const size = (bytes) => inUnits(bytes, SIZE_UNITS);
const duration = (nanoseconds) => (nanoseconds ? inUnits(nanoseconds, TIME_UNITS) : "0");
const change = (bytes) => (bytes ? (bytes > 0 ? "+" : "") + size(bytes) : "0");
const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 3 });
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const onDevice = (device) => (device === null ? "" : ` on GPU ${device}`);
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const largest = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), 0);

// Controls, marks that reorder text, and the stand-ins for bytes that were not UTF-8.
function printable(text) {
  const hidden = /[\0-\x08\n-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\uef80-\uefff]/g;
  return String(text).replace(hidden, (character) => {
    const code = character.charCodeAt(0) % 0xef00;
    return code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16).padStart(4, "0")}`;
  });
}

function placeName(frame) {
  if (!frame) return "an unknown place";
  if (frame.file) return frame.file.split("/").pop() + (frame.line ? `:${frame.line}` : "");
  return `${frame.module ? frame.module + "+" : ""}0x${(frame.offset ?? 0).toString(16)}`;
}

const siteName = (frame) => placeName(frame) + (frame?.function ? ` in ${frame.function}` : "");
const processName = (process) => (process.rank === null ? `pid ${process.pid}` : `rank ${process.rank}`);

// The report, with what the page needs of it. In its traces, frames are indexes.
class Model {
  constructor({ report, verdict, resources, findings, memory }) {
    Object.assign(this, { report, verdict, resources }, memory);
    report.findings.forEach((finding, index) => (finding.words = findings[index]));
    this.processes = report.processes.filter((process) => process.used_cuda).sort((a, b) => a.rank - b.rank);
    if (!this.processes.length) this.processes = report.processes;
    this.filter = { process: null, device: null, resource: null };
  }

  frame(index) {
    return this.report.frames[index];
  }

  // The site, and the user's nearest caller, which tells stacks through one wrapper apart.
  traceName(trace) {
    const caller = trace.stack.slice(trace.stack.indexOf(trace.site) + 1).map((index) => this.frame(index))
      .find((frame) => frame?.mine && frame.file);
    return siteName(this.frame(trace.site)) + (caller ? `, from ${placeName(caller)}` : "");
  }

  classOf(item) {
    return this.resources[item.resource].class;
  }

  // Whether something with a device, and perhaps a resource, passes the filters.
  passes(item) {
    const { device, resource } = this.filter;
    const onSeveral = item.shares && item.device === null && ["gpu", "pooled"].includes(this.classOf(item));
    return (device === null || item.device === device || onSeveral) &&
      (resource === null || (item.resource ?? resource) === resource);
  }

  isChosen(index) {
    return this.filter.process === null || this.filter.process === this.report.processes[index];
  }

  // The chosen resource, else the worst finding's if that is host or borrowed memory which is held.
  // Null stands for the process's own GPU memory.
  chartedResource() {
    const worst = this.findings().find((finding) => finding.words.attention);
    const isApart = worst?.words.height && !worst.words.misuse && !worst.shortage && ["host", "borrowed"].includes(this.classOf(worst));
    return this.filter.resource ?? (isApart ? worst.resource : null);
  }

  isCharted(item, resource) {
    return this.passes(item) && (resource === null ? ["gpu", "pooled"].includes(this.classOf(item)) : item.resource === resource);
  }

  findings() {
    return this.report.findings.filter((finding) => this.passes(finding) &&
      (this.filter.process === null || finding.shares.some((share) => this.isChosen(share.process))));
  }

  chosenProcesses() {
    return this.filter.process ? [this.filter.process] : this.processes;
  }

  // The process that charts show: the one with most of the worst finding, else the highest peak.
  focus() {
    if (this.filter.process) return this.filter.process;
    const shares = this.findings().find((finding) => finding.words.attention)?.shares ?? [];
    const most = shares.reduce((a, b) => (b.bytes > a.bytes ? b : a), shares[0]);
    if (most) return this.report.processes[most.process];
    return this.processes.reduce((a, b) => (b.peak_bytes > a.peak_bytes ? b : a), this.processes[0]);
  }

  whose(process) {
    return this.processes.length > 1 ? ` of ${processName(process)}` : "";
  }
}
