"use strict";

const PAGE_ROWS = 25;
const TIME_UNITS = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]];
const byId = (id) => document.getElementById(id);

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function figure(number) {
  return Math.abs(number) >= 999.95 ? Math.round(number).toLocaleString("en") : number.toPrecision(4);
}

/** What a row sorts by, or null where it has no value. */
function keyOf(column, row) {
  if (column.numbers) return column.numbers[row];
  return column.codes[row] < 0 ? null : column.codes[row];
}

function textOf(column, row) {
  const key = keyOf(column, row);
  if (key === null) return "";
  if (column.labels) return column.labels[key];
  if (column.kind !== "time") return Number.isInteger(key) ? key.toLocaleString("en") : figure(key);
  const [size, unit] = TIME_UNITS.find(([least]) => key >= least) ?? TIME_UNITS.at(-1);
  return `${figure(key / size)} ${unit}`;
}

/** Tests each label once and not each row, which keeps typing smooth at 100,000 rows. */
function matcher(columns, word) {
  const coded = columns.filter((column) => column.labels);
  const [name, ...rest] = word.split("=");
  const named = rest.length ? coded.filter((column) => column.name.toLowerCase() === name) : [];
  const isStatus = coded.some((column) => column.kind === "status" && column.labels.includes(word));
  const searched = named.length ? named : coded.filter((c) => !isStatus || c.kind === "status");
  const fits = (label) => (named.length ? label === rest.join("=") : label.includes(word));
  const hits = searched.map((column) => column.labels.map((label) => fits(label.toLowerCase())));
  return (row) => searched.some((column, index) => hits[index][column.codes[row]]);
}

function showTrials(columns) {
  const table = byId("table");
  const all = Array.from(columns[0].numbers.keys());
  const reasons = columns.find((column) => column.kind === "reason");
  const shown = columns.filter((column) => column !== reasons);
  let sorted = columns[0], direction = 1, start = 0, rows = all;

  function select() {
    const words = byId("filter").value.toLowerCase().split(/\s+|,(?=\w+=)/).filter(Boolean);
    const tests = words.map((word) => matcher(columns, word));
    rows = all.filter((row) => tests.every((test) => test(row))).sort((first, second) => {
      const a = keyOf(sorted, first), b = keyOf(sorted, second);
      return a === null || b === null ? (a === null) - (b === null) : direction * (a - b);
    });
    draw(0);
  }

  function cellOf(column, row) {
    const text = textOf(column, row);
    if (column.kind !== "status") return element("td", column.kind, text);
    const cell = element("td", "status", "");
    cell.append(element("span", `tag ${text}`, text));
    return cell;
  }

  /** A reason gets a line of its own, since beside many parameters it would be out of sight. */
  function linesOf(row) {
    const line = element("tr", "trial", "");
    line.append(...shown.map((column) => cellOf(column, row)));
    if (!reasons || keyOf(reasons, row) === null) return [line];
    const why = element("tr", "why", "");
    const text = element("td", "reason", textOf(reasons, row));
    why.append(element("td", "", ""), Object.assign(text, { colSpan: shown.length - 1 }));
    return [line, why];
  }

  function draw(from) {
    start = from;
    const page = rows.slice(start, start + PAGE_ROWS);
    table.tBodies[0].replaceChildren(...page.flatMap(linesOf));
    const [first, last, count] = [start + 1, start + page.length, rows.length].map((n) => n.toLocaleString("en"));
    byId("shown").textContent = rows.length ? `${first}–${last} of ${count}` : "no trial fits";
    byId("previous").disabled = start === 0;
    byId("next").disabled = start + PAGE_ROWS >= rows.length;
    shown.forEach((column, index) => {
      const order = column !== sorted ? "none" : direction > 0 ? "ascending" : "descending";
      table.tHead.rows[0].cells[index].setAttribute("aria-sort", order);
    });
  }

  for (const column of shown) {
    const heading = element("th", column.kind, "");
    heading.append(element("button", "", column.name));
    heading.onclick = () => {
      direction = column === sorted ? -direction : 1;
      sorted = column;
      select();
    };
    table.tHead.rows[0].append(heading);
  }
  byId("filter").oninput = select;
  byId("previous").onclick = () => draw(start - PAGE_ROWS);
  byId("next").onclick = () => draw(start + PAGE_ROWS);
  draw(0);
}

async function copyLine() {
  getSelection().selectAllChildren(byId("line"));
  try {
    await navigator.clipboard.writeText(byId("line").textContent);
    byId("copy").textContent = "Copied";
  } catch {
    byId("copy").textContent = "Selected"; // a page served over plain HTTP has no clipboard
  }
}

if (byId("copy")) byId("copy").onclick = copyLine;
if (byId("columns")) showTrials(JSON.parse(byId("columns").textContent));
