// The plots of the operation report. `view` holds the first, last and selected step's index.
const report = JSON.parse(getElement("report-data").textContent);
const SERIES_AREA = { left: 76, right: 530, top: 6, bottom: 104 };
const DETAIL_AREA = { left: 90, right: 530, top: 10, bottom: 310 };
const COLORS = { line: "#1f77b4", range: "#9ecae1", choice: "#d62728", background: "#d4d4d4" };
const DAY_SECONDS = 86400;

function decodeArray(base64, ArrayType) {
  return new ArrayType(Uint8Array.from(atob(base64), (char) => char.charCodeAt(0)).buffer);
}

// Step i lasts from edges[i] to edges[i + 1] on the horizontal axis.
const edges = decodeArray(report.edges, Float64Array);
const isInfeasible = decodeArray(report.isInfeasible, Uint8Array);
const formatDate = (seconds) => new Date(1000 * seconds).toISOString().replace("T", " ");

function createPaddedScale(values, startPixel, endPixel, options) {
  const [minimum, maximum] = findExtent(values);
  // Rounding noise must not fill the plot.
  const isConstant = maximum - minimum <= 1e-9 * Math.abs(maximum);
  const padding = 0.06 * (isConstant ? Math.abs(maximum) : maximum - minimum) || 1;
  return createScale(minimum - padding, maximum + padding, startPixel, endPixel, options);
}

function createTimeScale(view) {
  const [start, end] = [edges[view.first], edges[view.last + 1]];
  const options = { maxTicks: 6, minStep: report.axis === "step" ? 1 : 0 };
  const scale = createScale(start, end, SERIES_AREA.left, SERIES_AREA.right, options);
  if (report.axis !== "datetime") return scale;
  const rawStep = (end - start) / 5;
  const steps = [1, 5, 15, 60, 300, 900, 1800, 3600, 7200, 10800, 21600, 43200];
  const step = steps.find((seconds) => seconds >= rawStep) ?? DAY_SECONDS * Math.ceil(rawStep / DAY_SECONDS);
  const ticks = Array.from({ length: 6 }, (_, i) => (Math.ceil(start / step) + i) * step);
  const [from, to] = step >= DAY_SECONDS ? [0, 10] : step >= 60 ? [5, 16] : [11, 19];
  return { ...scale, ticks: ticks.filter((tick) => tick <= end), formatTick: (tick) => formatDate(tick).slice(from, to) };
}

// Groups the visible steps into columns at least one pixel wide.
function groupByPixel(view, xScale) {
  const columns = [];
  for (let first = view.first, index = first; index <= view.last; index++) {
    const [left, right] = [xScale.toPixel(edges[first]), xScale.toPixel(edges[index + 1])];
    if (right - left < 1 && index < view.last) continue;
    columns.push({ first, end: index + 1, left, right });
    first = index + 1;
  }
  return columns;
}

// Each column shows its mean and its range, so a spike of one step stays visible in a year.
function drawSeries(svg, series, view, xScale, columns) {
  const { top, bottom } = SERIES_AREA;
  const extent = findExtent(series.values.subarray(view.first, view.last + 1));
  const options = { maxTicks: 5, minStep: series.isInteger ? 1 : 0 };
  const yScale = createPaddedScale(series.includesZero ? [0, ...extent] : extent, bottom, top, options);
  if (series.labels) yScale.formatTick = (tick) => String(series.labels[tick] ?? "").slice(0, 11);
  let [line, ranges, bands, isConnected] = ["", "", "", false];
  for (const { first, end, left, right } of columns) {
    if (isInfeasible.subarray(first, end).includes(1)) bands += `M${left} ${top}H${right}V${bottom}H${left}z`;
    const values = series.values.subarray(first, end).filter(Number.isFinite);
    if (values.length) {
      const [low, high] = findExtent(values).map(yScale.toPixel);
      const mean = values.reduce((sum, value) => sum + value) / values.length;
      ranges += `M${left} ${low}H${right}V${high}H${left}z`;
      line += `${isConnected ? "L" : "M"}${left} ${yScale.toPixel(mean)}H${right}`;
    }
    isConnected = values.length > 0;
  }
  svg.replaceChildren();
  appendSvgElement(svg, "path", { class: "range", d: ranges, fill: COLORS.range });
  appendSvgElement(svg, "path", { class: "infeasible", d: bands, fill: COLORS.choice, opacity: 0.25 });
  drawAxes(svg, xScale, yScale);
  if (series.includesZero) {
    const d = `M${xScale.startPixel} ${yScale.toPixel(0)}H${xScale.endPixel}`;
    appendSvgElement(svg, "path", { d, stroke: "#999", "stroke-dasharray": 3 });
  }
  appendSvgElement(svg, "path", { class: "line", d: line, fill: "none", stroke: COLORS.line, "stroke-linejoin": "round" });
  appendSvgElement(svg, "rect", { class: "cursor", y: top, height: bottom - top, opacity: 0.35 });
}

function drawFront(detail, visibleDetails) {
  const svg = getElement("front-plot");
  const [xIndex, yIndex] = ["x-objective", "y-objective"].map((id) => Number(getElement(id).value));
  const project = (points) => points.map((point) => [point[xIndex], point[yIndex]]).filter((point) => !point.includes(null));
  const allPoints = project([detail, ...visibleDetails].flatMap(({ front, choice }) => [...front, ...choice]));
  const { left, right, top, bottom } = DETAIL_AREA;
  const xScale = createPaddedScale(allPoints.map(([x]) => x), left, right, { maxTicks: 6 });
  const yScale = createPaddedScale(allPoints.map(([, y]) => y), bottom, top);
  svg.replaceChildren();
  drawAxes(svg, xScale, yScale, report.objectives[xIndex], report.objectives[yIndex]);
  drawMarkers(svg, allPoints, xScale, yScale, COLORS.background, 3);
  drawMarkers(svg, project(detail.front), xScale, yScale, COLORS.line, 6);
  drawMarkers(svg, project(detail.choice), xScale, yScale, COLORS.choice, 11);
}

function drawProgress({ progress, metric, isStagnant, stoppedBy }) {
  const svg = getElement("progress-plot");
  const notes = [stoppedBy && `Stopped by: ${stoppedBy}.`, isStagnant && "The search had stagnated."];
  if (!progress.length) notes.push("No progress was recorded.");
  getElement("progress-label").textContent = notes.filter(Boolean).join(" ");
  svg.replaceChildren();
  if (!progress.length) return;
  const { left, right, top, bottom } = DETAIL_AREA;
  const xScale = createScale(0, 1.03 * progress.at(-1)[0] || 1, left, right, { minStep: 1 });
  const yScale = createPaddedScale(progress.map(([, value]) => value), bottom, top);
  drawAxes(svg, xScale, yScale, "evaluations", metric);
  const d = progress.map(([x, y], i) => `${i ? "H" : "M"}${xScale.toPixel(x)}${i ? "V" : " "}${yScale.toPixel(y)}`).join("");
  appendSvgElement(svg, "path", { d, fill: "none", stroke: COLORS.line });
  drawMarkers(svg, progress, xScale, yScale, COLORS.line, 5);
}
