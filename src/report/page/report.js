// The filters choose the cases, and everything below them is drawn from those.

const { runs, cases: allCases } = JSON.parse(document.getElementById("data").textContent);
const pageSize = 100;
const ops = [...new Set(allCases.map((one) => one.op))].sort();
const fullName = (one) => `${one.op}.${one.name}`;
const inRun = (one, text) => (runs.length > 1 ? `${runs[one.run]}: ${text}` : text);
const parts = Object.fromEntries(["charts", "cases", "failures", "support"].map((name) =>
  [name, element("div", { class: name === "charts" ? name : null })]));
const state = { cases: allCases, sortBy: null, descending: false, page: 0 };

const view = {
  picked: null,
  shortName: (one) => inRun(one, ops.length > 1 ? `${one.op.split(".").pop()}.${one.name}` : one.name),
  pick(one) {
    if (!one) return;
    view.picked = one;
    drawCharts();
    drawCases();
  },
  describe(one, event) {
    if (!one) return showTip(null, event);
    const [time, baseline, , speedup, interval, bandwidth, roof] = one.cells;
    const figures = [time, one.speedup && `${speedup} over ${baseline} (${interval})`,
      bandwidth && `${bandwidth} GB/s`, roof && `${roof} of the roof`];
    showTip(`${inRun(one, fullName(one))}\n${figures.filter(Boolean).join(", ")}`, event);
  },
};

const figure = (title, cell, key, kind = () => "") =>
  ({ title, number: true, text: (one) => one.cells[cell], key: (one) => one[key], kind });

const columns = [
  { title: "Run", text: (one) => runs[one.run], needed: runs.length > 1 },
  { title: "Op", text: (one) => one.op, kind: () => "op", needed: ops.length > 1 },
  { title: "Case", text: (one) => one.name, kind: () => "name" },
  { title: "Status", text: (one) => one.status, kind: (one) => statusClass(one.status) },
  figure("Time", 0, "time"),
  { title: "Fastest baseline", text: (one) => one.cells[1] },
  figure("Its time", 2, "baselineTime"),
  figure("Speed-up", 3, "speedup", verdictClass),
  figure("95% interval", 4, "low"),
  figure("GB/s", 5, "bandwidth"),
  figure("Roof", 6, "roofShare", (one) => (one.roofShare > 1 ? "warn" : "")),
  { title: "Notes", text: (one) => one.notes, kind: () => "notes" },
].filter((column) => column.needed ?? allCases.some(column.text));

// A case without the figure comes last, in either direction.
function sortedCases() {
  if (!state.sortBy) return state.cases;
  const key = state.sortBy.key ?? state.sortBy.text;
  const order = state.sortBy.number ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const has = (one) => (key(one) ?? "") !== "";
  return state.cases.filter(has)
    .sort((a, b) => (state.descending ? -1 : 1) * order(key(a), key(b)))
    .concat(state.cases.filter((one) => !has(one)));
}

function drawCases() {
  const change = (changes) => () => {
    Object.assign(state, changes);
    drawCases();
  };
  const first = state.page * pageSize;
  const shown = sortedCases().slice(first, first + pageSize);
  const headings = columns.map((column) => {
    const sorted = state.sortBy === column;
    const onclick = change({ sortBy: column, descending: sorted && !state.descending, page: 0 });
    return element("th", {
      class: column.number ? "number" : null,
      "aria-sort": sorted ? (state.descending ? "descending" : "ascending") : null,
    }, element("button", { onclick }, column.title));
  });
  const rows = shown.map((one) => {
    const onclick = () => {
      if (!getSelection().isCollapsed) return;
      view.pick(one);
      document.getElementById("samples").scrollIntoView({ block: "nearest" });
    };
    return element("tr", { class: one === view.picked ? "picked" : null, onclick },
      columns.map((column) => element("td",
        { class: `${column.number ? "number " : ""}${column.kind?.(one) ?? ""}` }, column.text(one))));
  });
  const turn = (text, step, possible) => element("button",
    { disabled: possible ? null : "", onclick: change({ page: state.page + step }) }, text);
  const pager = state.cases.length <= pageSize ? null : element("div", { class: "controls" },
    turn("Previous", -1, first > 0), turn("Next", 1, first + pageSize < state.cases.length),
    `${first + 1} to ${first + shown.length}`);
  parts.cases.replaceChildren(card("cases", "Cases",
    `${state.cases.length} of ${allCases.length}. Click a heading to sort, or a row for its samples.`,
    table(headings, rows), pager));
}

function drawCharts() {
  const { cases } = state;
  const left = [tuningChart(view.picked, view), speedupChart(cases, view)];
  const right = [bandwidthChart(cases, view), arithmeticChart(cases, view),
    view.picked && samplesChart(view.picked, view)];
  if (!left.some(Boolean)) left.push(right.shift());
  parts.charts.replaceChildren(...[left, right].filter((cards) => cards.some(Boolean))
    .map((cards) => element("div", { class: "column" }, cards)));
}

function drawFailures() {
  const failed = state.cases.filter((one) => one.failed);
  const items = failed.slice(0, pageSize).map((one) => element("div", { class: "failure" },
    element("b", { class: "bad" }, one.status), ` ${inRun(one, fullName(one))}`,
    element("pre", {}, one.outcomes[0][2]), evidence(one.failure),
    one.replay ? element("pre", { class: "replay" }, one.replay) : null));
  const caption = failed.length > pageSize
    ? `The first ${pageSize} of ${failed.length}; filter to see the others.`
    : "Each with the command that repeats it.";
  parts.failures.replaceChildren(...(failed.length > 0 ? [card("failures", "Failures", caption, items)] : []));
}

function drawSupport() {
  const engines = new Set();
  const byOp = new Map();
  const entry = (map, key) => map.get(key) ?? map.set(key, new Map()).get(key);
  for (const one of state.cases) {
    for (const [name, status] of one.outcomes) {
      const engine = inRun(one, name);
      engines.add(engine);
      const counts = entry(entry(byOp, one.op), engine);
      counts.set(status, (counts.get(status) ?? 0) + 1);
    }
  }
  const cell = (counts = new Map()) => element("td", {},
    [...counts].sort((a, b) => b[1] - a[1]).map(([status, count], i) =>
      [i > 0 ? ", " : null, element("span", { class: statusClass(status) }, `${count} ${status}`)]));
  const rows = ops.filter((op) => byOp.has(op)).map((op) =>
    element("tr", {}, element("td", {}, op), [...engines].map((engine) => cell(byOp.get(op).get(engine)))));
  parts.support.replaceChildren(card("support", "Support", "What each engine made of each op's cases.",
    table(["Op", ...engines].map((name) => element("th", {}, name)), rows)));
}

function choice(id, everything, names) {
  return element("select", { id, "aria-label": id, hidden: names.length > 1 ? null : "", onchange: applyFilters },
    [everything, ...names].map((name) => element("option", {}, name)));
}

const statuses = [...new Set(allCases.map((one) => one.status))];
const search = element("input",
  { id: "search", type: "search", placeholder: "Filter by name, dtype, shape or note", oninput: applyFilters });
const choices = [
  [choice("status", "Every status", statuses), (one) => statuses.indexOf(one.status)],
  [choice("op", "Every op", ops), (one) => ops.indexOf(one.op)],
  [choice("run", "Every run", runs), (one) => one.run],
];

function applyFilters() {
  const words = search.value.toLowerCase().split(/\s+/);
  const chosen = choices.filter(([select]) => select.selectedIndex > 0);
  state.page = 0;
  state.cases = allCases.filter((one) => {
    one.words ??= `${fullName(one)} ${one.inputs} ${one.notes}`.toLowerCase();
    return words.every((word) => one.words.includes(word)) &&
      chosen.every(([select, index]) => index(one) === select.selectedIndex - 1);
  });
  if (!state.cases.includes(view.picked)) {
    // The worst case is the one to look into first.
    const timed = state.cases.filter((one) => one.time);
    const rank = (one) => one.speedup ?? Infinity;
    view.picked = timed.reduce((worst, one) => (rank(one) < rank(worst) ? one : worst), timed[0] ?? null);
  }
  drawCharts();
  drawCases();
  drawFailures();
  drawSupport();
}

document.querySelector("main").append(
  element("div", { class: "controls" }, search, choices.map(([select]) => select)),
  parts.failures, parts.charts, parts.cases, parts.support, tip);
applyFilters();
