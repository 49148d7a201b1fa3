// Scales, axes and markers for the reports' SVG plots.
// User-defined names are inserted only as text nodes, never as HTML.
const getElement = (id) => document.getElementById(id);

function appendSvgElement(parent, tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function setOptions(selectId, labels, selectedIndex) {
  const options = labels.map((label, i) => new Option(label, i, false, i === selectedIndex));
  getElement(selectId).replaceChildren(...options);
}

// Returns the minimum and maximum of the finite values, or [0, 0] if there are none.
function findExtent(values) {
  let [minimum, maximum] = [Infinity, -Infinity];
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    minimum = Math.min(minimum, value);
    maximum = Math.max(maximum, value);
  }
  return minimum <= maximum ? [minimum, maximum] : [0, 0];
}

function formatNumber(value, digits = 6) {
  const rounded = Number(value.toPrecision(digits));
  const isExtreme = rounded !== 0 && (Math.abs(rounded) >= 1e10 || Math.abs(rounded) < 1e-4);
  return isExtreme ? rounded.toExponential() : String(rounded);
}

function createScale(lower, upper, startPixel, endPixel, { maxTicks = 8, minStep = 0 } = {}) {
  // The tick step is 1, 2 or 5 times a power of ten.
  const rawStep = Math.max((upper - lower) / maxTicks, minStep);
  const magnitude = 10 ** Math.floor(Math.log10(rawStep));
  const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= rawStep);
  const ticks = Array.from({ length: maxTicks + 1 }, (_, i) => (Math.ceil(lower / step) + i) * step);
  return {
    startPixel,
    endPixel,
    ticks: ticks.filter((tick) => tick <= upper),
    formatTick: (tick) => formatNumber(tick, 12),
    contains: (value) => lower <= value && value <= upper,
    toPixel: (value) => startPixel + ((value - lower) / (upper - lower)) * (endPixel - startPixel),
    toValue: (pixel) => lower + ((pixel - startPixel) / (endPixel - startPixel)) * (upper - lower),
  };
}

function drawAxes(svg, xScale, yScale, xLabel = "", yLabel = "") {
  const [left, right, bottom, top] = [xScale.startPixel, xScale.endPixel, yScale.startPixel, yScale.endPixel];
  const drawText = (text, attributes) => appendSvgElement(svg, "text", { "text-anchor": "middle", ...attributes }, text);
  appendSvgElement(svg, "path", { d: `M${left} ${top}V${bottom}H${right}`, fill: "none", stroke: "#555" });
  for (const tick of xScale.ticks) {
    drawText(xScale.formatTick(tick), { x: xScale.toPixel(tick), y: bottom + 18 });
  }
  for (const tick of yScale.ticks) {
    drawText(yScale.formatTick(tick), { x: left - 6, y: yScale.toPixel(tick) + 5, "text-anchor": "end" });
  }
  drawText(xLabel, { x: (left + right) / 2, y: bottom + 42 });
  drawText(yLabel, { transform: `translate(14 ${bottom / 2}) rotate(-90)` });
}

function drawMarkers(svg, points, xScale, yScale, color, size) {
  // Zero-length segments with round caps draw all the markers as one path.
  return appendSvgElement(svg, "path", {
    d: points.map(([x, y]) => `M${xScale.toPixel(x)} ${yScale.toPixel(y)}h0`).join(""),
    class: "points",
    stroke: color,
    "stroke-width": size,
    "stroke-linecap": "round",
  });
}
