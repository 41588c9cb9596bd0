// A chart for each case: its time in each run, and the steps that the machine's drift does not explain.

const { runs, trends } = JSON.parse(document.getElementById("data").textContent);
const mostCharts = 60;
const stepClass = (point) =>
  (point.failed ? "bad" : ({ faster: "good", slower: "bad" })[point.verdict] ?? "mark");

function trendChart(trend) {
  const height = 170;
  const [left, right, bottom] = [60, chartWidth - 12, height - 34];
  const across = (run) => left + ((run + 0.5) * (right - left)) / runs.length;
  const timed = trend.points.filter((point) => positive(point.time));
  const times = timed.flatMap((point) => [point.time, point.low, point.high]);
  // A tenth either way at least, so that noise does not look like a trend.
  const y = logAxis(timed.length > 0 ? [...times, timed[0].time / 1.1, timed[0].time * 1.1] : [1], bottom, 8,
    (tick) => withUnit(tick * 1e6, ["ns", "us", "ms", "s"]));
  const points = trend.points.map((one) => ({ one, x: across(one.run), y: one.time ? y(one.time) : bottom + 8 }));
  const line = points.filter(({ one }) => one.time).map((point) => `${point.x} ${point.y}`);
  const every = Math.ceil(runs.length / 8);
  const pointing = { pick() {}, describe: (one, event) => showTip(one && `${runs[one.run]}\n${one.text}`, event) };
  return chart(height, points, pointing, timed.length > 0 ? horizontalGrid(y, left, right) : null,
    runs.map((name, run) => ((runs.length - 1 - run) % every !== 0 ? null
      : label(across(run), height - 10, "middle", shortened(name, Math.max(10, 70 / runs.length)), "tick"))),
    path("mark", 1.2, line.length > 0 ? [`M${line.join("L")}`] : []),
    path("plain", 1, timed.filter((one) => positive(one.low)).map((one) => `M${across(one.run)} ${y(one.low)}V${y(one.high)}`)),
    ["mark", "good", "bad"].map((kind) =>
      dots(kind, kind === "mark" ? 5 : 9, points.filter(({ one }) => one.time && stepClass(one) === kind))),
    points.filter(({ one }) => !one.time).map(({ one, x, y: low }) =>
      path(one.failed ? "bad" : "plain", 2, [`M${x - 4} ${low - 4}l8 8m0 -8l-8 8`])));
}

const charts = element("div", { class: "charts" });
const count = element("span", { class: "caption" });
const search = element("input", { id: "search", type: "search", placeholder: "Filter by name", oninput: draw });

function draw() {
  const words = search.value.toLowerCase().split(/\s+/);
  const found = trends.filter((trend) => words.every((word) => trend.name.toLowerCase().includes(word)));
  count.textContent = found.length > mostCharts ? `The first ${mostCharts} of ${found.length}` : "";
  charts.replaceChildren(...found.slice(0, mostCharts).map((trend) =>
    card(null, trend.name, trend.summary, trendChart(trend))));
}

document.querySelector("main").append(element("div", { class: "controls" }, search, count), charts, tip);
draw();
