// Plots the fronts of the selected case and environment.
const cases = JSON.parse(getElement("front-data").textContent);
const svg = getElement("front-plot");
const hiddenSeriesIndices = new Set();
const PLOT_AREA = { left: 80, right: 745, top: 10, bottom: 450 };

// The domain covers the reference fronts of all environments, so it stays fixed while they move.
function createFrontScale(referenceFronts, objectiveIndex, startPixel, endPixel) {
  const [minimum, maximum] = findExtent(referenceFronts.flat().map((point) => point[objectiveIndex]));
  const range = maximum - minimum || 1;
  return createScale(minimum - 0.08 * range, minimum + 1.25 * range, startPixel, endPixel);
}

function createLegendEntry(series, seriesIndex, pointCount, visibleCount) {
  const checkbox = Object.assign(document.createElement("input"), { type: "checkbox" });
  checkbox.checked = !hiddenSeriesIndices.has(seriesIndex);
  checkbox.style.accentColor = series.color;
  checkbox.onchange = () => {
    if (checkbox.checked) hiddenSeriesIndices.delete(seriesIndex);
    else hiddenSeriesIndices.add(seriesIndex);
    drawPlot();
  };
  const label = document.createElement("label");
  label.append(checkbox, series.name);
  if (pointCount === 0) label.append(" (no feasible solution)");
  if (visibleCount < pointCount) label.append(` (${pointCount - visibleCount} outside the axes)`);
  return label;
}

function drawPlot() {
  const { series: allSeries, objectives, environments } = cases[getElement("case").value];
  const xIndex = Number(getElement("x-objective").value);
  const yIndex = Number(getElement("y-objective").value);
  const environmentIndex = Number(getElement("environment").value);
  const referenceFronts = allSeries[0].points;
  const xScale = createFrontScale(referenceFronts, xIndex, PLOT_AREA.left, PLOT_AREA.right);
  const yScale = createFrontScale(referenceFronts, yIndex, PLOT_AREA.bottom, PLOT_AREA.top);
  const legend = getElement("legend");
  getElement("environment-label").textContent = `Environment ${environments[environmentIndex]}`;
  svg.replaceChildren();
  legend.replaceChildren();
  drawAxes(svg, xScale, yScale, objectives[xIndex], objectives[yIndex]);
  allSeries.forEach((series, seriesIndex) => {
    const points = series.points[environmentIndex].map((point) => [point[xIndex], point[yIndex]]);
    const visiblePoints = points.filter(([x, y]) => xScale.contains(x) && yScale.contains(y));
    legend.append(createLegendEntry(series, seriesIndex, points.length, visiblePoints.length), " ");
    if (hiddenSeriesIndices.has(seriesIndex)) return;
    drawMarkers(svg, visiblePoints, xScale, yScale, series.color, seriesIndex === 0 ? 10 : 5);
  });
}

function showSelectedCase() {
  const { objectives, environments } = cases[getElement("case").value];
  setOptions("x-objective", objectives, 0);
  setOptions("y-objective", objectives, Math.min(1, objectives.length - 1));
  getElement("environment").max = environments.length - 1;
  drawPlot();
}

setOptions("case", cases.map(({ label }) => label), 0);
getElement("case").onchange = showSelectedCase;
for (const id of ["x-objective", "y-objective", "environment"]) getElement(id).oninput = drawPlot;
showSelectedCase();
