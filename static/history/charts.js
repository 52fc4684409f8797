// Draws each chart from the JSON that follows it. Plotly reads labels as markup, so all text is escaped.
const IN_TURN = ["#3b6fd8", "#d9822b", "#2f9e77", "#9b59b6", "#c2527a", "#858e9e"];
const TONES = { allocatable: "edge", free: "edge", requested: "fill", used: "accent", largest_free: "accent", stranded: "warn" };
const BAR_TONES = { allocatable: "sunken", requested: "block", used: "fill" };
const DASHES = { allocatable: "dot", free: "dot", requested: "dash" };
const [BAR_HEIGHT, LETTER_WIDTH] = [44, 6.4];

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const readJson = (script) => JSON.parse(script.textContent);
const incidents = readJson(document.getElementById("incident-marks"));

function frame(chart) {
  const axis = { fixedrange: true, automargin: true, gridcolor: colour("line"), zeroline: false };
  return {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
    hoverlabel: { bgcolor: colour("surface"), bordercolor: colour("edge"), font: { color: colour("ink") } },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    margin: { l: 0, r: 0, t: 8, b: 0 },
    showlegend: chart.series.length > 1 || chart.kind === "columns",
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    dragmode: false,
    xaxis: { ...axis },
    yaxis: { ...axis },
  };
}

function trace(chart, series) {
  return { name: literal(series.name), meta: literal(chart.unit), showlegend: series.values.some((value) => value !== null) };
}

// Drop the middle, since names differ at both ends.
function shortened(text, length) {
  const half = Math.max(Math.floor(length / 2), 4);
  return text.length > 2 * half + 1 ? `${text.slice(0, half)}…${text.slice(-half)}` : text;
}

function bars(chart, width) {
  const rows = chart.labels.map((_, row) => row);
  const traces = chart.series.map((series) => ({
    ...trace(chart, series),
    type: "bar",
    orientation: "h",
    x: series.values,
    y: rows,
    width: series.tone === "used" && chart.series.length > 1 ? 0.2 : 0.4,
    marker: { color: colour(BAR_TONES[series.tone]), line: { color: colour("edge"), width: series.tone === "used" ? 0 : 0.5 } },
    customdata: chart.links,
    hovertemplate: "%{x:,.1f} %{meta}",
  }));
  // Labels stand above their bars, which leaves a phone's whole width to both.
  const annotations = rows.map((row) => ({
    text: `<span style="color:${colour("ink")}">${literal(shortened(chart.labels[row], width / LETTER_WIDTH - chart.captions[row].length))}</span>  ${literal(chart.captions[row])}`,
    xref: "paper", x: 0, xanchor: "left", y: row - 0.2, yanchor: "bottom", showarrow: false, borderpad: 0,
  }));
  const layout = { ...frame(chart), barmode: "overlay", annotations, height: BAR_HEIGHT * rows.length + (traces.length > 1 ? 60 : 10) };
  Object.assign(layout.yaxis, { visible: false, range: [rows.length - 0.6, -0.7] });
  Object.assign(layout.xaxis, { visible: traces.length > 1, showgrid: false, rangemode: "tozero" });
  return [traces, layout];
}

function line(series) {
  const alone = (index) => (series.values[index - 1] ?? null) === null && (series.values[index + 1] ?? null) === null;
  return {
    type: "scatter",
    mode: "lines+markers",
    connectgaps: false,
    line: { color: colour(TONES[series.tone]), width: 2, dash: DASHES[series.tone] },
    marker: { size: series.values.map((_, index) => (alone(index) ? 7 : 0)), opacity: 1, line: { width: 0 } },
    cliponaxis: false,
  };
}

function overTime(chart) {
  const traces = chart.series.map((series, index) => ({
    ...trace(chart, series),
    ...(chart.kind === "lines" ? line(series) : { type: "bar", marker: { color: IN_TURN[index] } }),
    x: chart.labels,
    y: series.values,
    hovertemplate: "%{y:,.1f} %{meta}",
  }));
  const shapes = incidents.map(({ times: [x0, x1] }) => ({
    type: "rect", x0, x1, yref: "paper", y0: 0, y1: 0.95, opacity: 0.25, layer: "below",
    fillcolor: colour("bad"), line: { color: colour("bad"), width: 1 },
  }));
  const layout = { ...frame(chart), barmode: "stack", hovermode: "x unified", shapes };
  Object.assign(layout.xaxis, { type: "date", showgrid: false, range: extent(chart.labels) });
  Object.assign(layout.yaxis, { rangemode: "tozero", domain: [0, 0.92], ticklabelstandoff: 6, separatethousands: true });
  layout.yaxis2 = { visible: false, fixedrange: true, domain: [0.92, 1], range: [-1, 1] };
  return [[...traces, incidentMarks()], layout];
}

// The whole range, so that a period with no data looks empty.
function extent(labels) {
  const [first, second, last] = [labels[0], labels[1] ?? labels[0], labels.at(-1)].map((label) => Date.parse(label.length > 10 ? `${label}Z` : label));
  const step = second - first || 86400000;
  return [first - step / 2, last + step].map((time) => new Date(time).toISOString().slice(0, 16));
}

function incidentMarks() {
  return {
    type: "scatter", mode: "markers", name: "Incident", showlegend: false, yaxis: "y2", cliponaxis: false,
    x: incidents.map(({ times }) => times[0]),
    y: incidents.map(() => 0),
    text: incidents.map(({ title }) => literal(title)),
    customdata: incidents.map(({ url }) => url),
    marker: { symbol: "triangle-down", size: 10, color: colour("bad") },
    hovertemplate: "%{text}",
  };
}

function draw(plot) {
  const chart = readJson(plot.nextElementSibling);
  const [traces, layout] = chart.kind === "bars" ? bars(chart, plot.clientWidth) : overTime(chart);
  if (layout.height) plot.style.height = `${layout.height}px`;
  return Plotly.react(plot, traces, layout, { displayModeBar: false, responsive: true });
}

function follow({ points }) {
  const url = points.find((point) => point.customdata)?.customdata;
  if (url) location.assign(url);
}

for (const plot of document.querySelectorAll(".plot")) {
  draw(plot).then(() => plot.on("plotly_click", follow));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw(plot));
  if (plot.classList.contains("bars")) addEventListener("resize", () => draw(plot)); // labels are cut to the width
}
