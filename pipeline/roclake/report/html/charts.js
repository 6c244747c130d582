// Draws the charts in the colours of the page's light or dark theme.
"use strict";

function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function chartTemplate() {
  const axis = { gridcolor: themeColour("well"), zerolinecolor: themeColour("line"), automargin: true };
  return {
    layout: {
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: themeColour("ink") },
      paper_bgcolor: themeColour("paper"),
      plot_bgcolor: themeColour("paper"),
      margin: { l: 50, r: 10, t: 10, b: 40 },
      colorway: ["#3b82f6", "#d97706", "#0d9488", "#a855f7", "#ef4444", "#7c8aa0", "#65a30d", "#ec4899"],
      hoverlabel: { namelength: -1 },
      xaxis: axis,
      yaxis: axis,
    },
  };
}

function drawChart(chart) {
  const { data, layout } = JSON.parse(chart.firstElementChild.textContent);
  chart.replaceChildren();
  // Plotly would take a swipe for a zoom, and the page would not scroll. A tap still shows values.
  chart.addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true, passive: true });
  const settings = { displayModeBar: false, responsive: true };
  return Plotly.newPlot(chart, data, { ...layout, template: chartTemplate() }, settings);
}

function drawCharts() {
  const charts = [...document.querySelectorAll(".chart")];
  matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", () => {
    for (const chart of charts) Plotly.relayout(chart, { template: chartTemplate() });
  });
  return Promise.all(charts.map(drawChart));
}
