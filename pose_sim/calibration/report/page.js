// Draws the plots that are in sight, all over one span of time. The page holds every sample, and a plot is
// given only as many as it has pixels for.
"use strict";

const BINS = 700;
const MARKED = 150; // Samples in a plot, below which each gets a dot.
const SCATTERED = 1200;
const WIDTHS = { command: 3.5, measured: 2, before: 1, after: 1 };

const report = JSON.parse(document.getElementById("data").textContent);
const decoded = [];
const inSight = new Set();
let span = report.span;

function array(index) {
  if (!decoded[index]) {
    const { size, data } = report.arrays[index];
    const text = atob(data);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    decoded[index] = new (size === 8 ? Float64Array : Float32Array)(bytes.buffer);
  }
  return decoded[index];
}

function bisect(times, time) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The rows of the span. Of too many, each bin keeps its extremes and its gaps, so that no spike is lost.
function visibleRows(times, values) {
  const first = Math.max(bisect(times, span[0]) - 1, 0);
  const end = Math.min(bisect(times, span[1]) + 1, times.length);
  const size = Math.ceil((end - first) / BINS);
  const rows = [];
  for (let start = first; start < end; start += size) {
    let [least, most, gap] = [start, start, start];
    for (let row = start; row < Math.min(start + size, end); row++) {
      if (Number.isNaN(values[row])) gap = row;
      else if (!(values[row] >= values[least])) least = row;
      if (values[row] > values[most] || Number.isNaN(values[most])) most = row;
    }
    rows.push(...new Set([least, most, gap].sort((a, b) => a - b)));
  }
  return rows;
}

function shown(curves) {
  const box = (name) => document.querySelector(`input[name=${name}]`);
  return Object.keys(WIDTHS).filter((name) => name in curves && box(name).checked);
}

function styled(name, trace) {
  const color = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  return {
    ...trace,
    name: document.querySelector(`label.${name}`).textContent,
    line: { color, width: WIDTHS[name], ...trace.line },
    marker: { color, size: 3 + WIDTHS[name], ...trace.marker },
  };
}

function lines(curves, yaxis) {
  return shown(curves).map((name) => {
    const [times, values] = [array(curves[name].x), array(curves[name].y)];
    const rows = visibleRows(times, values);
    const mode = rows.length < MARKED ? "lines+markers" : "lines";
    return styled(name, { x: rows.map((row) => times[row]), y: rows.map((row) => values[row]), mode, yaxis });
  });
}

function axis(text, more) {
  return { title: { text, standoff: 4 }, gridcolor: "#eceff2", zerolinecolor: "#c5cbd2", hoverformat: ".6~g", ...more };
}

function overTime(plot) {
  const compared = "after" in plot.residuals;
  const layout = {
    xaxis: axis("time, s", { range: [...span], anchor: compared ? "y2" : "y", hoverformat: ".4f" }),
    yaxis: axis(plot.title, { domain: [compared ? 0.45 : 0, 1], fixedrange: true }),
    yaxis2: axis(plot.residualTitle, { domain: [0, 0.39], fixedrange: true, visible: compared }),
    hovermode: "x",
  };
  return [[...lines(plot.curves, "y"), ...lines(plot.residuals, "y2")], layout];
}

// Some of the span's samples, and the means of all of them in bins of speed.
function againstSpeed(plot) {
  const traces = shown(plot.residuals).flatMap((name) => {
    const curve = plot.residuals[name];
    if (!("speed" in curve)) return [];
    const [times, values, speeds] = [array(curve.x), array(curve.y), array(curve.speed)];
    const rows = [];
    for (let row = bisect(times, span[0]); times[row] <= span[1]; row++) {
      if (!Number.isNaN(values[row])) rows.push(row);
    }
    const width = rows.reduce((most, row) => Math.max(most, Math.abs(speeds[row])), 1e-9) / 11.999;
    const sums = Array.from({ length: 24 }, () => ({ count: 0, speed: 0, value: 0 }));
    for (const row of rows) {
      const sum = sums[12 + Math.floor(speeds[row] / width)];
      sum.count++;
      sum.speed += speeds[row];
      sum.value += values[row];
    }
    const bins = sums.filter((sum) => sum.count >= 5);
    const stride = Math.ceil(rows.length / SCATTERED);
    const some = rows.filter((_, at) => at % stride === 0);
    const dots = { x: some.map((row) => speeds[row]), y: some.map((row) => values[row]) };
    const means = { x: bins.map((sum) => sum.speed / sum.count), y: bins.map((sum) => sum.value / sum.count) };
    return [
      styled(name, { ...dots, mode: "markers", marker: { size: 3, opacity: some.length < MARKED ? 0.8 : 0.25 } }),
      styled(name, { ...means, mode: "lines", line: { width: 2.5 } }),
    ];
  });
  return [traces, { xaxis: axis(plot.speedTitle), yaxis: axis(plot.residualTitle) }];
}

async function draw(element) {
  const isNew = !element.data;
  const isOverTime = element.classList.contains("time");
  const [traces, own] = (isOverTime ? overTime : againstSpeed)(report.plots[element.dataset.plot]);
  const layout = {
    ...own,
    showlegend: false,
    margin: { l: 58, r: 8, t: 8, b: 40 },
    font: { family: "system-ui, sans-serif", size: 11 },
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // A finger scrolls the page.
  };
  await Plotly.react(element, traces, layout, { displayModeBar: false, responsive: true, showTips: false });
  if (isNew && isOverTime) {
    element.on("plotly_doubleclick", () => setTimeout(zoom, 0, report.span));
    element.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change || "xaxis.range[1]" in change) zoom(element.layout.xaxis.range);
    });
  }
}

function zoom([start, end]) {
  const [first, last] = report.span;
  const width = Math.min(Math.max(end - start, 1e-4), last - first);
  start = Math.min(Math.max(start, first), last - width);
  span = [start, start + width];
  inSight.forEach(draw);
}

// How far each button moves the start and the end, in widths of the span.
const MOVES = {
  earlier: [-0.5, -0.5],
  later: [0.5, 0.5],
  "zoom in": [1 / 3, -1 / 3],
  "zoom out": [-1, 1],
  "show all": [-1e12, 1e12],
};
for (const button of document.querySelectorAll("button")) {
  button.onclick = () => zoom(span.map((time, end) => time + MOVES[button.title][end] * (span[1] - span[0])));
}
for (const box of document.querySelectorAll("input")) box.onchange = () => inSight.forEach(draw);

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) draw(target);
      inSight[isIntersecting ? "add" : "delete"](target);
    }
  },
  { rootMargin: "600px" },
);
const elements = document.querySelectorAll("[data-plot]");
elements.forEach((element) => observer.observe(element));

// A printer scrolls nowhere, and nor does a screenshot of the whole page. So the rest are drawn when there is time.
(async () => {
  for (const element of elements) {
    await new Promise((resume) => setTimeout(resume, 50));
    if (!element.data) await draw(element);
  }
})();
