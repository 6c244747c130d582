// Marks the ceilings of the chosen kernel, and places the points' labels where they cover nothing.
"use strict";

const LABEL_HEIGHT = 14;
const POINT_RADIUS = 7;
const LEGEND_ROW = 19;
// Each of Plotly's text positions, with the side of the point that it is on.
const LABEL_SIDES = Object.entries({
  "bottom center": [0, 1], "middle right": [1, 0], "middle left": [-1, 0], "top center": [0, -1],
  "bottom right": [1, 1], "bottom left": [-1, 1], "top right": [1, -1], "top left": [-1, -1],
});

function overlap(one, other) {
  return Math.abs(one.x - other.x) < (one.width + other.width) / 2 && Math.abs(one.y - other.y) < (one.height + other.height) / 2;
}

// A label is the kernel's number and name if they fit, else its number, else nothing.
function placeLabels(chart, trace, chosen) {
  const { width, height } = chart.querySelector(".nsewdrag").getBoundingClientRect();
  const scale = (value, [low, high]) => (Math.log10(value) - low) / (high - low);
  const points = trace.x.map((x, at) => ({
    x: width * scale(x, chart.layout.xaxis.range),
    y: height * (1 - scale(trace.y[at], chart.layout.yaxis.range)),
    width: 2 * POINT_RADIUS - 2,
    height: 2 * POINT_RADIUS - 2,
  }));
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = `${trace.textfont.size}px ${getComputedStyle(document.body).fontFamily}`;
  const text = points.map(() => "");
  const textposition = points.map(() => LABEL_SIDES[0][0]);
  const boxes = points.map(() => null);

  function place(at, label) {
    const size = { width: ruler.measureText(label).width + 4, height: LABEL_HEIGHT + 2 };
    const others = [...points, ...boxes].filter((box, n) => box && n % points.length !== at);
    for (const [position, [right, down]] of LABEL_SIDES) {
      const x = points[at].x + right * (POINT_RADIUS + size.width / 2);
      const y = points[at].y + down * (POINT_RADIUS + size.height / 2);
      const isInside = Math.min(x, width - x) >= size.width / 2 && Math.min(y, height - y) >= size.height / 2;
      if (isInside && !others.some((other) => overlap({ x, y, ...size }, other))) {
        [text[at], textposition[at], boxes[at]] = [label, position, { x, y, ...size }];
        return;
      }
    }
  }

  const order = [...points.keys()].sort((a, b) => (trace.ids[b] === chosen) - (trace.ids[a] === chosen));
  for (const length of [0, 1]) for (const at of order) place(at, trace.customdata[at][length]);
  return { text, textposition };
}

async function startRoofline(box) {
  const chart = box.querySelector(".chart");
  const checked = (within) => box.querySelector(`${within} :checked`);
  const fullHeight = chart.layout.height;

  function relabel() {
    const shown = chart.data.find((trace) => trace.ids && trace.visible);
    Object.assign(shown, placeLabels(chart, shown, checked("table").value));
    return Plotly.redraw(chart);
  }

  // On a narrow screen, the legend goes below the chart.
  function fit() {
    const rows = chart.data.filter((trace) => !trace.ids).length + 2;
    const isNarrow = box.clientWidth < 700;
    const height = isNarrow ? 340 + rows * LEGEND_ROW : fullHeight;
    chart.style.height = `${height}px`;
    const below = { x: 0, y: -0.25, yanchor: "top", maxheight: height, font: { size: 11 } };
    const legend = { title: chart.layout.legend.title, ...(isNarrow && below) };
    return Plotly.relayout(chart, { height, width: box.clientWidth, legend });
  }

  function mark() {
    const [level, kernel] = [checked(".levels").value, checked("table")];
    const marked = [level, ...JSON.parse(kernel.dataset.ceilings)];
    for (const trace of chart.data) {
      if (trace.ids) {
        trace.visible = trace.meta === level;
        trace.marker.size = trace.ids.map((id) => (id === kernel.value ? 13 : 9));
      } else {
        const applies = trace.meta.some((name) => marked.includes(name));
        [trace.opacity, trace.line.width] = applies ? [1, 3] : [0.6, 1.2];
      }
    }
    return relabel();
  }

  function choose(kernel) {
    kernel.checked = true;
    for (const level of box.querySelectorAll(".levels input")) level.checked ||= level.value === kernel.dataset.level;
    return mark();
  }

  await fit();
  addEventListener("resize", fit);
  if (!checked("table")) return;
  box.addEventListener("change", ({ target }) => (target.closest("table") ? choose(target) : mark()));
  chart.on("plotly_click", ({ points: [{ id }] }) => {
    box.querySelector(`table input[value="${id}"]`).checked = true;
    mark();
  });
  chart.on("plotly_relayout", relabel);
  await choose(checked("table"));
}

function startRooflines() {
  return Promise.all([...document.querySelectorAll(".roofline")].map(startRoofline));
}
