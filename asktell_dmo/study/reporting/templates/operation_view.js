// The controls of the operation report: the visible range, the selected step and reloading.
const lastIndex = report.stepCount - 1;
const RANGE_LENGTHS = [10000, 1000, 100, 20].filter((length) => length < report.stepCount);
const MIN_DRAG_PIXELS = 5;
const panels = [];
// The user's settings survive a reload. They hold times, because retention shifts the indices.
const settings = { length: null, zoom: null, selected: null, objectives: [0, 1], ...history.state };
let lastInputTime = -Infinity;

function findStep(time) {
  return Math.max(0, Math.min(lastIndex, edges.findLastIndex((edge) => edge <= time)));
}

// Without a selection the view follows the latest step.
function getView() {
  const [first, last] = settings.zoom?.map(findStep) ?? [Math.max(0, report.stepCount - (settings.length ?? Infinity)), lastIndex];
  const selected = settings.selected === null ? last : findStep(settings.selected);
  return { first, last, selected: Math.max(first, Math.min(last, selected)) };
}

function describeStep(index) {
  const time = { step: "", time: `, time ${formatNumber(edges[index], 12)}` }[report.axis];
  const suffix = time ?? `, ${formatDate(edges[index]).slice(0, 19)} UTC`;
  return `Step ${index}${suffix}${isInfeasible[index] ? " (infeasible)" : ""}`;
}

function showCursor(svg, left, right) {
  const cursor = svg.querySelector(".cursor");
  cursor.setAttribute("x", left);
  cursor.setAttribute("width", Math.max(right - left, 1.5));
}

function showSelection() {
  const view = getView();
  const { first, last, selected } = view;
  const x = createTimeScale(view).toPixel((edges[selected] + edges[selected + 1]) / 2);
  Object.assign(getElement("step"), { min: first, max: last, value: selected });
  getElement("step-label").textContent = describeStep(selected);
  for (const { svg, output, series } of panels) {
    const value = series.values[selected];
    output.textContent = Number.isFinite(value) ? (series.labels?.[value] ?? formatNumber(value)) : "none";
    showCursor(svg, x - 0.75, x + 0.75);
  }
  const getDistance = (detail) => Math.abs(detail.index - selected);
  const detail = report.details.reduce((a, b) => (getDistance(b) < getDistance(a) ? b : a));
  const suffix = detail.index === selected ? "." : ": the nearest step whose front this page holds.";
  getElement("detail-label").textContent = describeStep(detail.index) + suffix;
  if (report.objectives.length > 1) drawFront(detail, report.details.filter(({ index }) => first <= index && index <= last));
  drawProgress(detail);
}

function showRange() {
  const view = getView();
  const xScale = createTimeScale(view);
  const columns = groupByPixel(view, xScale);
  const labels = ["all steps", ...RANGE_LENGTHS.map((length) => `the last ${length} steps`)];
  if (settings.zoom) labels.push(`steps ${view.first} to ${view.last}`);
  setOptions("range", labels, settings.zoom ? labels.length - 1 : RANGE_LENGTHS.indexOf(settings.length) + 1);
  for (const { svg, series } of panels) drawSeries(svg, series, view, xScale, columns);
  showSelection();
}

function selectStep(index) {
  settings.selected = index === lastIndex ? null : edges[index];
  showSelection();
}

function addPointerHandlers(svg) {
  const getPixel = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse()).x;
  let startPixel = null;
  const getDragRange = (event) => findExtent([startPixel, getPixel(event)]);
  svg.onpointerdown = (event) => {
    startPixel = getPixel(event);
    svg.setPointerCapture(event.pointerId);
  };
  svg.onpointercancel = () => (startPixel = null);
  svg.onpointermove = (event) => startPixel === null || showCursor(svg, ...getDragRange(event));
  svg.onpointerup = (event) => {
    if (startPixel === null) return;
    const pixels = getDragRange(event);
    const times = pixels.map(createTimeScale(getView()).toValue);
    startPixel = null;
    if (pixels[1] - pixels[0] < MIN_DRAG_PIXELS) return selectStep(findStep(times[0]));
    settings.zoom = times;
    showRange();
  };
}

function createPanel(container, { offset, values, ...properties }) {
  const series = { ...properties, values: Float64Array.from(decodeArray(values, Float32Array), (value) => value + offset) };
  const [figure, caption, name, output] = ["figure", "figcaption", "b", "output"].map((tag) => document.createElement(tag));
  name.textContent = series.name;
  caption.append(name, output);
  container.appendChild(figure).append(caption);
  const svg = appendSvgElement(figure, "svg", { class: "series", viewBox: "0 0 540 128", role: "img", "aria-label": series.name });
  addPointerHandlers(svg);
  return { svg, output, series };
}

function initializePlots() {
  for (const group of report.groups) {
    panels.push(...group.series.map((series) => createPanel(getElement(`${group.id}-plots`), series)));
  }
  ["x-objective", "y-objective"].forEach((id, axis) => {
    setOptions(id, report.objectives, Math.min(settings.objectives[axis], report.objectives.length - 1));
    getElement(id).oninput = ({ target }) => {
      settings.objectives[axis] = Number(target.value);
      showSelection();
    };
  });
  getElement("step").oninput = ({ target }) => selectStep(Number(target.value));
  getElement("range").onchange = ({ target }) => {
    Object.assign(settings, { zoom: null, length: RANGE_LENGTHS[target.value - 1] ?? null });
    showRange();
  };
  showRange();
}

function reloadWhenIdle() {
  const isMenuOpen = CSS.supports("selector(:open)") && document.querySelector("select:open");
  if (isMenuOpen || performance.now() - lastInputTime < 1000) return;
  history.replaceState(settings, "");
  location.reload();
}

if (report.stepCount) initializePlots();
if (report.reloadSeconds) {
  const recordInput = (event) => event.buttons === 0 || (lastInputTime = performance.now());
  for (const type of ["pointerdown", "pointermove", "keydown"]) addEventListener(type, recordInput);
  // performance.now() is this page's load time. A large page must not spend most of its time loading.
  setInterval(reloadWhenIdle, Math.max(1000 * report.reloadSeconds, 5 * performance.now()));
}
