// Starts the charts and runs the kernel table. Recorded text is only put into textContent.
"use strict";

const PAGE = 25;

function decompress(id) {
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

function element(name, className, text) {
  return Object.assign(document.createElement(name), { className, textContent: text });
}

// An ellipsis, as in a label here or in the terminal, stands for any text.
function fits(wanted, ...names) {
  const pieces = wanted.toLowerCase().split(/\u2026|\.\.\./);
  return names.some((name) => {
    let [text, at] = [name.toLowerCase(), 0];
    return pieces.every((piece) => (at = text.indexOf(piece, at)) >= 0 && (at += piece.length) >= 0);
  });
}

// A row is a list of cells: null, or [sort key, text, qualifier symbols].
// The first two cells hold the kernel's number and its label.
async function kernelTable(table) {
  const [rows, names] = await Promise.all([decompress("rows"), decompress("names")]);
  const headings = [...table.tHead.rows[0].cells];
  const [filter, more, count] = ["filter", "more", "count"].map((id) => document.getElementById(id));
  const fullName = (row) => names[row[0][0] - 1];
  let limit = PAGE;

  function kernelCell(row) {
    const details = element("details", "", "");
    details.append(
      element("summary", "kernel", row[1][1]),
      element("code", "", fullName(row) ?? "The full name is in the kernel_summary table."),
    );
    openWith(details, row[0][0]);
    return details;
  }

  function tableRow(row) {
    const line = element("tr", "", "");
    row.forEach((cell, column) => {
      const box = line.appendChild(element("td", headings[column].className, ""));
      box.append(column === 1 ? kernelCell(row) : cell ? cell[1] : "\u2013");
      if (cell?.[2]) box.append(element("b", "qualifier", cell[2]));
    });
    return line;
  }

  function show() {
    const wanted = filter.value.trim();
    const matching = wanted ? rows.filter((row) => fits(wanted, row[1][1], fullName(row) ?? "")) : rows;
    const visible = matching.slice(0, limit);
    table.tBodies[0].replaceChildren(...visible.map(tableRow));
    count.textContent = `Showing ${visible.length.toLocaleString("en")} of ${matching.length.toLocaleString("en")}.`;
    more.hidden = visible.length === matching.length;
  }

  function sortBy(heading, column) {
    const isAmount = column > 0 && heading.classList.contains("number");
    const before = heading.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : isAmount;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    rows.sort((one, other) => {
      const [a, b] = [one[column], other[column]];
      // A missing value goes last, whichever way the column is sorted.
      if (!a || !b) return !a - !b;
      return ((a[0] > b[0]) - (a[0] < b[0])) * (descending ? -1 : 1);
    });
    show();
  }

  headings.forEach((heading, column) => heading.addEventListener("click", () => sortBy(heading, column)));
  filter.addEventListener("input", show);
  more.addEventListener("click", () => {
    limit *= 4;
    show();
  });
  sortBy(headings[0], 0);
}

const table = document.querySelector("#kernels table");
window.ready = Promise.all([table && kernelTable(table), drawCharts().then(startRooflines)]);
