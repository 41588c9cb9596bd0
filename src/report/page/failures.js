// What is known of one failure beyond its reason: figures, worst elements, and a map of the errors.

// One path for each of the nine shades, with a rectangle for each run of equal cells.
function errorMap(map) {
  const across = map.cells.reduce((most, line) => Math.max(most, line.length), 1);
  const down = map.cells.length;
  const paths = Array(10).fill("");
  map.cells.forEach((line, y) => {
    for (const run of line.matchAll(/(\d)\1*/g)) {
      paths[run[1]] += `M${run.index} ${y}h${run[0].length}v1h-${run[0].length}z`;
    }
  });
  const width = Math.min(512, 16 * across);
  const height = Math.min(256, down * Math.max(width / across, 6));
  const drawing = shape("svg", {
    viewBox: `0 0 ${across} ${down}`, preserveAspectRatio: "none", role: "img",
    "aria-label": "map of the wrong elements", style: `max-width:${width}px;height:${height}px`,
    onmousemove(event) {
      const box = drawing.getBoundingClientRect();
      const span = (share, cells, size, extent) => {
        const first = Math.max(0, Math.min(cells - 1, Math.floor(share * cells))) * size;
        return size > 1 ? `${first} to ${Math.min(first + size, extent) - 1}` : first;
      };
      pointer.textContent =
        ` Row ${span((event.clientY - box.top) / box.height, down, map.cell_rows, map.rows)},` +
        ` column ${span((event.clientX - box.left) / box.width, across, map.cell_columns, map.columns)}.`;
    },
    onmouseleave: () => pointer.replaceChildren(),
  }, paths.map((d, level) => (d === "" ? null
    : shape("path", { d, class: level > 0 ? "wrong" : "right", opacity: level > 0 ? 0.4 + level / 15 : null }))));
  const pointer = element("span", {});
  const cell = map.cell_rows * map.cell_columns > 1 ? `, ${map.cell_rows} × ${map.cell_columns} to a cell` : "";
  return element("div", { class: "map" }, drawing, element("p", { class: "caption" },
    `The output as ${map.rows} × ${map.columns}${cell}; wrong elements are marked.`, pointer));
}

function worstElements(failure) {
  const largest = [["absolute", failure.max_absolute_error], ["relative", failure.max_relative_error],
    ["ulp", failure.max_ulp_error]].filter(([, error]) => error !== null)
    .map(([kind, error]) => `${error < 1e6 ? shortNumber(error) : error.toPrecision(3)} ${kind}`);
  const inputs = Object.keys(failure.worst[0]?.inputs ?? {});
  const rows = failure.worst.map((one) => element("tr", {},
    [`[${one.index.join(", ")}]`, one.got, one.expected, ...inputs.map((name) => one.inputs[name] ?? "")]
      .map((text) => element("td", {}, text))));
  return element("div", { class: "worst" },
    rows.length > 0 ? table(["At", "Got", "Expected", ...inputs].map((name) => element("th", {}, name)), rows) : null,
    largest.length > 0 ? element("p", { class: "caption" }, `Largest error: ${largest.join(", ")}.`) : null);
}

function evidence(failure) {
  if (!failure) return null;
  return [
    failure.count === null ? null : element("div", { class: "evidence" },
      failure.map ? errorMap(failure.map) : null, worstElements(failure)),
    failure.traceback ? element("pre", { class: "traceback" }, failure.traceback) : null,
  ];
}

