// Lanes of events over capacity and the Pending count, on one time axis.

const data = JSON.parse(document.getElementById("chart-data").textContent);
const MARKS = {
  Trigger: ["triangle-down", "warn"],
  "First impact": ["x", "bad"],
  Mitigation: ["triangle-up", "accent"],
  Recovery: ["diamond", "good"],
};

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Plotly reads tags and templates in labels, and these hold a cluster's and people's text.
function label(text) {
  const lines = text.match(/.{1,48}(?:\s|$)|.{1,48}/gu) ?? [];
  return lines.map((line) => line.replace(/[&<>%]/g, (char) => `&#${char.charCodeAt(0)};`)).join("<br>");
}

function dots(name, rows, symbol, tone, size) {
  const middle = (row) => new Date((Date.parse(`${row.from}Z`) + Date.parse(`${row.to}Z`)) / 2).toISOString().slice(0, 19);
  return {
    name, showlegend: Boolean(name), mode: "markers", hoverinfo: "text",
    x: rows.map(middle), y: rows.map((row) => row.lane), text: rows.map((row) => label(row.text)),
    marker: { symbol, size, color: colour(tone), line: { width: 1, color: colour("surface") } },
  };
}

function ranges() {
  const rows = data.rows.filter((row) => row.from !== row.to);
  return {
    name: "Range", mode: "lines", hoverinfo: "skip", opacity: 0.45,
    x: rows.flatMap((row) => [row.from, row.to, null]), y: rows.flatMap((row) => [row.lane, row.lane, null]),
    line: { width: 6, color: colour("edge") },
  };
}

function line(name, points, axis, tone, symbol, unit = "") {
  return {
    ...points, name, yaxis: axis, mode: "lines+markers", cliponaxis: false, hovertemplate: `%{x|%H:%M} ${name}: %{y}${unit}<extra></extra>`,
    line: { color: colour(tone), width: 2, dash: symbol.endsWith("open") ? "dot" : "solid", shape: unit ? "linear" : "hv" }, marker: { symbol, size: points.x.length > 100 ? 3 : 7 },
  };
}

function draw() {
  const axis = { gridcolor: colour("line"), zerolinecolor: colour("edge"), fixedrange: true, automargin: true };
  const marked = Object.entries(MARKS).map(([mark, look]) => dots(mark, data.rows.filter((row) => row.mark === mark), ...look, 13));
  const traces = [
    ranges(),
    dots("", data.rows.filter((row) => !row.mark), "circle", "muted", 8),
    ...marked,
    line(`${data.resource} requested`, data.requested, "y2", "fill", "circle-open", "%"),
    line(`${data.resource} used`, data.used, "y2", "fill", "square", "%"),
    line("Pending pods", data.pending, "y3", "bad", "circle"),
  ];
  const [x0, x1] = data.impact;
  const [first, last] = data.window.map((moment) => Date.parse(`${moment}Z`));
  const range = [first - (last - first) / 30, last + (last - first) / 30].map((ms) => new Date(ms).toISOString().slice(0, 19));
  const layout = {
    margin: { l: 8, r: 8, t: 4, b: 8 }, paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)",
    font: { color: colour("ink"), family: "system-ui, sans-serif", size: 12 },
    legend: { orientation: "h", xref: "container", x: 0, yref: "container", y: 0 }, hoverlabel: { align: "left" },
    xaxis: { ...axis, type: "date", range, anchor: "y3", ticks: "outside", tickcolor: "rgba(0,0,0,0)", fixedrange: false },
    yaxis: { ...axis, domain: [0.58, 1], type: "category", categoryarray: data.lanes, range: [data.lanes.length - 0.5, -0.5] },
    yaxis2: { ...axis, domain: [0.25, 0.53], rangemode: "tozero", ticksuffix: "%", title: { text: data.resource } },
    yaxis3: { ...axis, domain: [0, 0.19], rangemode: "tozero", tickformat: ",d", dtick: Math.ceil(Math.max(1, ...data.pending.y) / 2), title: { text: "Pending" } },
    shapes: [{ type: "rect", x0, x1, yref: "paper", y0: 0, y1: 1, fillcolor: colour("bad-soft"), line: { width: 0 }, layer: "below" }],
  };
  Plotly.react("chart", traces, layout, { displayModeBar: false, responsive: true });
}

draw();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
