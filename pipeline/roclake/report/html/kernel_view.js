// Draws the view of one kernel. Recorded text is only put into textContent.
"use strict";

const METRICS_PAGE = 20;
const TEXT_CLASSES = { plain: "note", strong: "strong", detail: "detail", alert: "alert" };
const WIDE_TOPICS = ["verdict", "hot_instructions", "channels"];
let embeddedViews;

function parent(name, className, ...children) {
  const made = element(name, className, "");
  made.append(...children);
  return made;
}

// A wide table scrolls by itself, and the keyboard can reach it to scroll it.
function scrolling(table) {
  return Object.assign(parent("div", "scroll", table), { tabIndex: 0 });
}

function barCell(percent) {
  if (percent === null) return element("td", "meter", "");
  const fill = element("i", "", "");
  fill.style.width = `${percent}%`;
  return parent("td", "meter", parent("div", "track", fill));
}

function valueCell([text, symbols, metric, shade], glossary) {
  const cell = element("td", "number", text);
  if (symbols) cell.append(element("b", "qualifier", symbols));
  if (metric) cell.title = [metric, glossary[metric]?.[2]].filter(Boolean).join(": ");
  if (shade !== undefined) cell.style.setProperty("--shade", `${shade * 70}%`);
  return cell;
}

function panelTable({ style, headings, rows }, glossary) {
  const hasBars = rows.some((row) => row.bar !== null);
  const hasRemarks = rows.some((row) => row.remark);
  const table = element("table", style, "");
  if (headings.length) {
    const cells = headings.map((text, at) => element("th", at ? "number" : "", text));
    if (hasBars) cells.splice(2, 0, element("th", "meter", ""));
    table.createTHead().insertRow().append(...cells);
  }
  const body = table.createTBody();
  for (const row of rows) {
    const cells = row.cells.map((cell) => valueCell(cell, glossary));
    if (hasBars) cells.splice(1, 0, barCell(row.bar));
    if (hasRemarks) cells.push(element("td", cells.length ? "remark quiet" : "remark", row.remark));
    body.append(parent("tr", row.detail ? "part" : "", element("td", "label", row.label), ...cells));
  }
  return scrolling(table);
}

function panelCard([topic, title, blocks], glossary) {
  const parts = blocks.map((block) => {
    if (block.rows) return panelTable(block, glossary);
    if (block.style === "command") return parent("p", "note", element("code", "", block.text));
    return element("p", TEXT_CLASSES[block.style], block.text);
  });
  return parent("div", WIDE_TOPICS.includes(topic) ? "card whole" : "card", element("h3", "", title), ...parts);
}

function metricEntry([name, [topic, unit, meaning, formula, reason]], value) {
  const [text, basis, span] = value ?? ["no value"];
  const facts = [topic, unit && `unit: ${unit}`, basis && `basis: ${basis}`, span && `launches: ${span}`];
  const lacking = value ? "" : reason || "This kernel lacks its inputs.";
  return parent(
    "li",
    "",
    parent("div", "heading", element("b", "kernel", name), element("b", value ? "" : "quiet", text)),
    ...[meaning, lacking].filter(Boolean).map((sentence) => element("div", "", sentence)),
    element("div", "quiet", facts.filter(Boolean).join(" \u00b7 ")),
    ...(formula ? [element("code", "", formula)] : []),
  );
}

function metricSearch(values, glossary) {
  const valueOf = (name) => (Object.hasOwn(values, name) ? values[name] : undefined);
  const entries = Object.entries(glossary);
  const answered = entries.filter(([name]) => valueOf(name));
  const search = Object.assign(element("input", "", ""), {
    type: "search",
    placeholder: "Name, meaning or counter",
    ariaLabel: "Search this kernel's metrics",
  });
  const topics = [...new Set(answered.map(([, [topic]]) => topic))].sort();
  const topic = parent("select", "", new Option("All topics", ""), ...topics.map((each) => new Option(each)));
  topic.ariaLabel = "Topic";
  const [list, count, more] = [element("ul", "", ""), element("span", "", ""), element("button", "", "Show more")];
  let pages = 0;

  function show() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const fits = (text) => words.every((word) => text.toLowerCase().includes(word));
    // A search also finds what the run cannot answer, and lists it last.
    const order = ([name]) => 2 * !valueOf(name) + !fits(name);
    const matching = (words.length ? entries : answered)
      .filter(([name, facts]) => (!topic.value || facts[0] === topic.value) && fits([name, ...facts.slice(0, 4)].join(" ")))
      .sort((one, other) => order(one) - order(other));
    const limit = METRICS_PAGE * (words.length || topic.value ? pages || 1 : pages);
    list.replaceChildren(...matching.slice(0, limit).map((entry) => metricEntry(entry, valueOf(entry[0]))));
    count.textContent = `Showing ${list.children.length} of ${matching.length}. `;
    more.hidden = matching.length <= limit;
  }

  for (const control of [search, topic]) control.addEventListener("input", show);
  more.addEventListener("click", () => {
    pages = Math.max(1, (4 * list.children.length) / METRICS_PAGE);
    show();
  });
  show();
  const title = element("h3", "", `Search all ${answered.length} values, with their meanings and formulas`);
  return parent("div", "card whole metrics", title, search, " ", topic, list, parent("p", "note", count, more));
}

async function kernelView(number) {
  const { views, glossaries, run } = await (embeddedViews ??= decompress("views"));
  const view = views[number - 1];
  if (!view) {
    const why = `To keep this file small, it shows only the first ${views.length} kernels in depth. Run `;
    return parent("div", "view", parent("p", "absent", why, element("code", "", `roclake kernel ${number} --run ${run}`)));
  }
  const glossary = glossaries[view.glossary];
  const cards = view.panels.map((panel) => panelCard(panel, glossary));
  const legend = parent("p", "legend", ...view.legend.map((text) => element("span", "", text)));
  const grid = parent("div", "panels", metricSearch(view.values, glossary), ...cards);
  return parent("div", "view", element("p", "note", view.summary), legend, grid);
}

// The view is a row of its own below the kernel's, and is drawn when it is first opened.
function openWith(details, number) {
  let row;
  details.addEventListener("toggle", async () => {
    const own = details.closest("tr");
    if (!row) {
      row = parent("tr", "opened", Object.assign(element("td", "", ""), { colSpan: own.cells.length }));
      own.after(row);
      row.cells[0].append(await kernelView(number));
    }
    row.hidden = !details.open;
  });
}
