// The pieces that views are built from. Text only ever becomes a text node, so no name or message can be markup.

export function el(tag, attributes = {}, ...children) {
  const isDrawing = ["svg", "polyline", "circle"].includes(tag);
  const node = isDrawing ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const GOOD = ["Healthy", "Ready"], UNSURE = ["Pending", "Unknown", "Unhealthy"];

export const percent = (fraction) => `${Math.round(100 * fraction)}%`;
export const number = (value) =>
  value.toLocaleString("en", Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const empty = (text) => el("p", { class: "empty" }, text);
export const muted = (...children) => el("span", { class: "muted" }, children);
export const section = (title, ...children) => el("section", {}, el("h2", {}, title), children);
export const clusterLink = (name) => el("a", { href: `#/clusters/${encodeURIComponent(name)}` }, name);
export const time = (text) => (text ? new Date(text).toLocaleString() : "");
export const badge = (state) =>
  el("span", { class: `badge ${GOOD.includes(state) ? "good" : UNSURE.includes(state) ? "unsure" : "bad"}` }, state);
export const series = (index) => `var(--series-${index % 8})`;

export function bar(fraction, label, color) {
  const fill = el("i", { style: { width: percent(Math.min(fraction, 1)), ...(color && { background: color }) } });
  return el("span", { class: "bar", role: "img", "aria-label": `${label}: ${percent(fraction)}` }, fill);
}

export function meter(label, used, whole, unit = 1, suffix = "") {
  const figure = `${number(Math.round((10 * used) / unit) / 10)} / ${number(Math.round(whole / unit))}${suffix}`;
  return el("div", { class: "meter" }, muted(label), bar(whole ? used / whole : 0, label), el("span", {}, figure));
}

export const resources = ({ cpu, memory }) => [
  meter("CPU", cpu.requested, cpu.allocatable, 1000),
  meter("Memory", memory.requested, memory.allocatable, 2 ** 30, " Gi"),
];

export function table(headings, rows) {
  const cells = (row) => row.map((cell, index) => el("td", { "data-label": headings[index] }, cell));
  const head = el("thead", {}, el("tr", {}, headings.map((text) => el("th", { scope: "col" }, text))));
  return el("table", {}, head, el("tbody", {}, rows.map((row) => el("tr", {}, cells(row)))));
}

export function legend(names) {
  const swatch = (index) => el("i", { style: { background: series(index) } });
  return el("p", { class: "legend" }, names.map((name, index) => el("span", {}, swatch(index), name)));
}

export function conditions(list) {
  const rows = list.map((each) => [each.type, each.status, each.reason, each.message, time(each.lastTransitionTime)]);
  return section("Conditions", rows.length ? table(["Type", "Status", "Reason", "Message", "Since"], rows) : empty("None yet."));
}
