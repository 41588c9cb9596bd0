// The configurations of one tuned case: a panel for each parameter, with a dot for each of them.

function tuningPanel(name, valueOf, tried) {
  const height = 150;
  const values = [...new Set(tried.map(valueOf))].sort(new Intl.Collator("en", { numeric: true }).compare);
  const y = logAxis(tried.map((one) => one.time), height - 22, 20, (tick) => `${shortNumber(tick)}x`);
  const [left, right] = [48, chartWidth - 12];
  const step = (right - left) / values.length;
  const middle = (value) => left + (values.indexOf(value) + 0.5) * step;
  // Spread by the golden ratio, so that equal times do not hide one another.
  const points = tried.map((one, i) => ({
    one, y: y(one.time), x: middle(valueOf(one)) + (((i * 0.618 + 0.5) % 1) - 0.5) * Math.min(0.6 * step, 60),
  }));
  const fastest = values.map((value) =>
    `${middle(value)} ${y(Math.min(...tried.filter((one) => valueOf(one) === value).map((one) => one.time)))}`);
  const labelled = values.filter((_, i) => i % Math.ceil(values.length / 16) === 0);
  const pointing = {
    picked: tried[0],
    pick() {},
    describe: (one, event) => showTip(one && `${one.name}\n${shortNumber(one.time)}x the winner's time`, event),
  };
  return chart(height, points, pointing, horizontalGrid(y, left, right), label(left, 8, "start", name),
    labelled.map((value) => label(middle(value), height - 10, "middle", shortened(value, 16), "tick")),
    path("mark", 1, [`M${fastest.join("L")}`]),
    dots("plain", points.length > 200 ? 3 : 5, points.filter(({ one }) => !one.leads)),
    dots("good", 7, points.filter(({ one }) => one.leads)));
}

function tuningChart(one, view) {
  if (!(one?.tried?.length > 1)) return null;
  const tried = one.tried.map(([name, parameters, variant, time, tied], i) =>
    ({ name, values: new Map([["variant name", variant], ...parameters]), time, leads: tied || i === 0 }));
  const names = [...new Set(tried.flatMap(({ values }) => [...values.keys()]))];
  const panels = names.map((name) => [name, ({ values }) => values.get(name) ?? "-"])
    .filter(([, valueOf]) => new Set(tried.map(valueOf)).size > 1)
    .map(([name, valueOf]) => tuningPanel(name, valueOf, tried));
  return card("tuning", `Tuning: ${tried[0].name}`,
    `${view.shortName(one)}. Each configuration's time over the winner's, which is ringed; ties have its colour.` +
    " The line joins the fastest for each value.", panels);
}

