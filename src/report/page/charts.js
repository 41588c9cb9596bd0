// Each series is one path, so that ten thousand cases are a handful of elements.

const chartWidth = 640;
const positive = (value) => value > 0 && Number.isFinite(value);

// A logarithmic axis that covers `values`, drawn from pixel `from` to pixel `to`.
function logAxis(values, from, to, label) {
  const logarithms = values.filter(positive).map(Math.log10);
  let low = logarithms.reduce((a, b) => Math.min(a, b));
  let high = logarithms.reduce((a, b) => Math.max(a, b));
  const margin = Math.max(0.06 * (high - low), high - low < 0.02 ? 0.04 : 0);
  low -= margin;
  high += margin;
  const multiples = high - low > 2.6 ? [1] : high - low > 0.9 ? [1, 2, 5]
    : high - low > 0.45 ? [1, 1.5, 2, 3, 4, 5, 7] : null;
  const ticks = [];
  if (multiples) {
    for (let power = Math.floor(low); power < high; power += Math.ceil((high - low) / 10)) {
      ticks.push(...multiples.map((multiple) => multiple * 10 ** power));
    }
  } else {
    const step = Number(((10 ** high - 10 ** low) / 4).toPrecision(1));
    for (let i = 0; i < 8; ++i) ticks.push((Math.ceil(10 ** low / step) + i) * step);
  }
  const axis = (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from);
  const inside = (tick) => tick >= 10 ** low && tick <= 10 ** high;
  return Object.assign(axis, { from, to, label, ticks: ticks.filter(inside) });
}

const path = (kind, width, segments) =>
  shape("path", { class: kind, "stroke-width": width, d: segments.join("") });

const dots = (kind, size, points) =>
  path(`dots ${kind}`, size, points.map(({ x, y }) => `M${x.toFixed(1)} ${y.toFixed(1)}h0.01`));

const label = (x, y, anchor, text, kind = null) =>
  shape("text", { x, y: y + 4, "text-anchor": anchor, class: kind }, text);

const verticalGrid = (x, top, bottom) => [
  path("grid", 1, x.ticks.map((tick) => `M${x(tick)} ${top}V${bottom}`)),
  ...x.ticks.map((tick) => label(x(tick), bottom + 10, "middle", x.label(tick), "tick")),
];

const horizontalGrid = (y, left, right) => [
  path("grid", 1, y.ticks.map((tick) => `M${left} ${y(tick)}H${right}`)),
  ...y.ticks.map((tick) => label(left - 6, y(tick), "end", y.label(tick), "tick")),
];

// `points` are { x, y, one }. Pointing near one describes its case, and a click picks it.
function chart(height, points, view, ...children) {
  const svg = shape("svg", { viewBox: `0 0 ${chartWidth} ${height}`, role: "img" }, ...children);
  const picked = points.find((point) => point.one === view.picked);
  if (picked) svg.append(shape("circle", { class: "ring", cx: picked.x, cy: picked.y, r: 7 }));
  const nearest = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    let found = null;
    let least = 20;
    for (const point of points) {
      const distance = Math.hypot(point.x - at.x, point.y - at.y);
      if (distance < least) [found, least] = [point.one, distance];
    }
    return found;
  };
  svg.onmousemove = (event) => view.describe(nearest(event), event);
  svg.onmouseleave = (event) => view.describe(null, event);
  svg.onclick = (event) => view.pick(nearest(event));
  return svg;
}

const verdictClass = (one) => ({ faster: "good", slower: "bad" })[one.verdict] ?? "plain";

function speedupChart(cases, view) {
  const compared = cases.filter((one) => positive(one.speedup)).sort((a, b) => b.speedup - a.speedup);
  if (compared.length === 0) return null;
  const named = compared.length <= 40;
  const height = named ? compared.length * Math.max(18, Math.min(28, 440 / compared.length)) : 440;
  const ends = (one) => [one.low, one.high].map((end) => (positive(end) ? end : one.speedup));
  const nameOf = (one) => shortened(view.shortName(one), 48);
  const left = 20 + (named ? 6.4 * Math.max(...compared.map((one) => nameOf(one).length)) : 0);
  const x = logAxis([1, ...compared.flatMap(ends)], left, chartWidth - 48,
    (tick) => `${shortNumber(tick)}x`);
  const points = compared.map((one, i) =>
    ({ one, x: x(one.speedup), y: 8 + ((i + 0.5) * height) / compared.length }));
  const series = ["good", "bad", "plain"].flatMap((kind) => {
    const own = points.filter(({ one }) => verdictClass(one) === kind);
    const whiskers = own.map(({ one, y }) => {
      const [low, high] = ends(one).map(x);
      return `M${low} ${y}H${high}` + (named ? `M${low} ${y - 4}v8M${high} ${y - 4}v8` : "");
    });
    return [path(kind, named ? 1.5 : 0.5, whiskers), dots(kind, named ? 7 : 3, own)];
  });
  const names = !named ? [] : points.flatMap(({ one, y }) => [
    label(x.from - 4, y, "end", nameOf(one)),
    label(chartWidth - 2, y, "end", one.cells[3]),
  ]);
  const guides = named ? points.map((point) => `M${x(1)} ${point.y}H${point.x}`) : [];
  return card("speedups", "Speed-up over the fastest correct baseline",
    `With 95% intervals; right of the 1x line is faster.${named ? "" : " Cases are in order of speed-up."}`,
    chart(height + 28, points, view, verticalGrid(x, 4, height + 8), path("grid", 3, guides),
      path("plain", 1.5, [`M${x(1)} 4V${height + 8}`]), series, names));
}

const levelNames = { l1: "L1", l2: "L2", l3: "L3", memory: "memory" };

// The highest `roof` among the cases of each `name` and thread count, with those cases.
function ceilingsOf(cases, name, roof) {
  const groups = new Map();
  for (const one of cases.filter((each) => positive(roof(each)))) {
    const key = name(one) + (one.threads ? `, ${one.threads} thread${one.threads > 1 ? "s" : ""}` : "");
    if (!groups.has(key)) groups.set(key, { name: key, rate: 0, cases: [] });
    const group = groups.get(key);
    group.rate = Math.max(group.rate, roof(one));
    group.cases.push(one);
  }
  return [...groups.values()];
}

// Moves each label up until it is clear of those below it.
function ceilingLabels(lines) {
  const placed = [];
  for (const line of [...lines].sort((a, b) => b.y - a.y)) {
    const width = 6.2 * line.name.length;
    const left = Math.max(52, Math.min(line.x, chartWidth - 14 - width));
    let y = line.y - 9;
    for (const other of placed) {
      if (left < other.left + other.width && other.left < left + width && y > other.y - 13) y = Math.min(y, other.y - 13);
    }
    placed.push({ left, width, y, name: line.name });
  }
  return placed.map(({ left, y, name }) => label(left, y, "start", name, "ceiling"));
}

// `lines` are the ceilings, as { name, from: [x, y], to: [x, y] }, with a name that ends `along`
// them, from 0 to 1, or else starts with them. Each case is a dot, tied to the
// roof that was measured beside it.
function roofPlot(cases, view, { across, acrossLabel, rate, roof, lines }) {
  const height = 300;
  const ends = lines.flatMap((line) => [line.from, line.to]);
  const x = logAxis([...cases.map(across), ...ends.map((end) => end[0])], 48, chartWidth - 12, acrossLabel);
  const y = logAxis([...cases.map(rate), ...ends.map((end) => end[1])], height - 22, 28, shortNumber);
  const points = cases.map((one) => ({ one, x: x(across(one)), y: y(rate(one)) }));
  const few = points.length <= 200;
  const tied = few ? points.filter(({ one }) => positive(roof(one))) : [];
  return chart(height, points, view, verticalGrid(x, y.to, y.from), horizontalGrid(y, x.from, x.to),
    path("plain", 0.4, tied.map((at) => `M${at.x} ${at.y}V${y(roof(at.one))}`)),
    path("plain", 1.8, lines.map(({ from, to }) => `M${x(from[0])} ${y(from[1])}L${x(to[0])} ${y(to[1])}`)),
    ceilingLabels(lines.map(({ name, from, to, along = 0 }) => ({ name,
      x: x(from[0]) + along * (x(to[0]) - x(from[0])) - (along > 0 ? 6.2 * name.length : 0),
      y: y(from[1]) + along * (y(to[1]) - y(from[1])) }))),
    dots("mark", few ? 7 : 3, points.filter(({ one }) => !(one.roofShare > 1))),
    dots("warn", few ? 7 : 3, points.filter(({ one }) => one.roofShare > 1)));
}

const extentOf = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
const bandwidthCeilings = (cases) =>
  ceilingsOf(cases, (one) => levelNames[one.level] ?? "bandwidth", (one) => one.roofBandwidth);

function bandwidthChart(cases, view) {
  const measured = cases.filter((one) => positive(one.bandwidth) && positive(one.bytes));
  if (measured.length === 0) return null;
  const lines = bandwidthCeilings(measured).map(({ name, rate, cases: own }) => {
    const [least, most] = extentOf(own.map((one) => one.bytes));
    return { name: `${name}: ${shortNumber(rate)} GB/s`, from: [least / 1.5, rate], to: [most * 1.5, rate] };
  });
  return card("bandwidth", "Bandwidth roofline",
    "Compulsory GB/s by working set. A line is the highest rate measured at that level of memory.",
    roofPlot(measured, view, { across: (one) => one.bytes, acrossLabel: (tick) => withUnit(tick, ["B", "kB", "MB", "GB"]),
      rate: (one) => one.bandwidth, roof: (one) => one.roofBandwidth, lines }));
}

function arithmeticChart(cases, view) {
  const measured = cases.filter((one) => positive(one.gflops) && positive(one.bandwidth));
  if (measured.length === 0) return null;
  const intensity = (one) => one.gflops / one.bandwidth;
  const flats = ceilingsOf(measured, (one) => one.instructions || "arithmetic", (one) => one.roofGflops);
  const slopes = bandwidthCeilings(measured);
  // Wide enough to show where each slope meets each flat line.
  const ridges = slopes.flatMap((slope) => flats.map((flat) => flat.rate / slope.rate));
  const [least, most] = extentOf([...measured.map(intensity), ...ridges]);
  const [left, right] = [least / 10, most * 2];
  const top = Math.max(0, ...flats.map((flat) => flat.rate));
  const steepest = Math.max(0, ...slopes.map((slope) => slope.rate));
  const lines = [
    ...slopes.sort((a, b) => a.rate - b.rate).map(({ name, rate }, i) => {
      const end = top > 0 ? top / rate : right;
      return { name: `${name}: ${shortNumber(rate)} GB/s`, from: [left, left * rate], to: [end, end * rate], along: 0.45 + 0.1 * i };
    }),
    ...flats.map(({ name, rate }) =>
      ({ name: `${name}: ${shortNumber(rate)} GFLOP/s`, from: [steepest > 0 ? rate / steepest : left, rate], to: [right, rate], along: 1 })),
  ];
  return card("arithmetic", "Arithmetic roofline",
    "GFLOP/s by operations per byte. Slopes are the levels of memory, and flat lines the instructions.",
    roofPlot(measured, view, { across: intensity, acrossLabel: shortNumber, rate: (one) => one.gflops, lines,
      roof: (one) => Math.min(one.roofGflops ?? Infinity, (one.roofBandwidth ?? Infinity) * intensity(one)) }));
}

function samplesChart(one, view) {
  const rows = one.outcomes.map(([engine, status, reason, time, samples]) =>
    ({ engine, status, reason, time, samples: samples.split(" ").map(Number).filter(positive) }));
  const timed = rows.filter((row) => row.samples.length > 0);
  const others = rows.filter((row) => row.reason).map((row) =>
    element("p", { class: "caption" }, `${row.engine} ${row.status}: ${shortened(row.reason, 300)}`));
  const caption = `${view.shortName(one)}${one.inputs ? ` · ${one.inputs}` : ""}`;
  if (timed.length === 0) return card("samples", "Samples", caption, others);
  const height = 34 * timed.length;
  const x = logAxis(timed.flatMap((row) => row.samples), 96, chartWidth - 70,
    (tick) => withUnit(tick * 1e6, ["ns", "us", "ms", "s"]));
  const strips = timed.map((row, i) => {
    const middle = 17 + 34 * i;
    // Spread by the golden ratio, so that equal samples do not hide one another.
    const points = row.samples.map((sample, j) => ({ x: x(sample), y: middle - 11 + 22 * ((j * 0.618) % 1) }));
    return [dots(i === 0 ? "mark" : "plain", 3.5, points),
      label(x.from - 6, middle, "end", shortened(row.engine, 14)),
      label(chartWidth - 2, middle, "end", row.time)];
  });
  return card("samples", "Samples: the time of each round", caption,
    chart(height + 20, [], view, verticalGrid(x, 0, height), strips), others);
}

