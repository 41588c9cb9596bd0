"use strict";
// Text from the results enters the page only as text nodes, never as markup.

function fill(node, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node[key] = value;
    else if (value !== null) node.setAttribute(key, value);
  }
  node.append(...children.flat(2).filter((child) => child !== null));
  return node;
}

const element = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

const shape = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const card = (id, title, caption, ...children) =>
  element("section", { id, class: "card" },
    element("h2", {}, title), element("p", { class: "caption" }, caption), ...children);

const table = (headings, rows) =>
  element("div", { class: "scroll" },
    element("table", {},
      element("thead", {}, element("tr", {}, headings)), element("tbody", {}, rows)));

const tip = element("div", { id: "tip", hidden: "" });

// No text hides it.
function showTip(text, event) {
  tip.hidden = !text;
  tip.textContent = text;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - 430))}px`;
  tip.style.top = `${event.clientY + 14}px`;
}

const statusClass = (status) =>
  status === "passed" ? "good" : ["declined", "skipped"].includes(status) ? "warn" : "bad";

const shortNumber = (value) => String(Number(value.toPrecision(3)));

// `value` is in the first of `units`, each of which is a thousand times the one before.
function withUnit(value, units) {
  const step = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log10(value) / 3 + 1e-9)));
  return `${shortNumber(value / 1000 ** step)} ${units[step]}`;
}

// Keeps both ends, where names differ.
function shortened(text, length) {
  if (text.length <= length) return text;
  return `${text.slice(0, length / 2 - 1)}…${text.slice(-length / 2)}`;
}

