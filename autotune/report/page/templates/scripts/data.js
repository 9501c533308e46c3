// Reads the columns that table.py packs, and spells their values as the rest of the page does.

const TIME_UNITS = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]];
const byId = (id) => document.getElementById(id);
const count = new Intl.NumberFormat("en").format;

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function linkToTrials(filter, text = filter, className = "") {
  const link = Object.assign(element("a", className, text), { href: "#trials" });
  link.dataset.filter = filter;
  return link;
}

async function unpack(text) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  const status = data.columns[1];
  const isRejected = status.labels.map((label) => !data.notRejected.includes(label));
  return Object.assign(data, {
    rows: Array.from(status.codes.keys()),
    marks: new Map(Object.entries(data.marks).map(([name, rows]) => [name, new Set(rows)])),
    constants: new Map(Object.entries(data.constants)),
    isRejected: (row) => isRejected[status.codes[row]],
    hasPassed: (row) => status.labels[status.codes[row]] === "ok",
  });
}

function figure(number) {
  if (Math.abs(number) >= 999.95) return count(Math.round(number));
  if (Math.abs(number) < 1e-4) return number.toExponential(3).replace(/e-(\d)$/, "e-0$1");
  return number.toPrecision(4);
}

function numberText(number, kind) {
  if (kind !== "time") return Number.isInteger(number) ? count(number) : figure(number);
  const [size, unit] = TIME_UNITS.find(([least]) => number >= 0.99995 * least) ?? TIME_UNITS.at(-1);
  return `${figure(number / size)} ${unit}`;
}

/** What a row sorts by, or null where it has no value. */
function keyOf(column, row) {
  if (column.numbers) return column.numbers[row];
  return column.codes[row] < 0 ? null : column.codes[row];
}

function textOf(column, row) {
  const key = keyOf(column, row);
  if (key === null) return "";
  return column.labels ? column.labels[key] : numberText(key, column.kind);
}

/** What an expression computes with, or null. */
function valueOf(column, row) {
  const key = keyOf(column, row);
  return key === null || column.numbers ? key : (column.values ?? column.labels)[key];
}
