// The table of trials, of which one page is drawn at a time.

const PAGE_ROWS = 25;
const PRINTED_ROWS = 50;
const TAGGED_MARKS = ["winner", "leader", "tied", "undecided", "front", "baseline", "excluded"];

/** Returns a function that sets the filter. */
function showTrials(data, lines) {
  const table = byId("table"), testOf = filterOf(data, lines);
  const reasons = data.columns.find((column) => column.kind === "reason");
  const isShared = (column) => column.labels?.length === 1 && !column.codes.includes(-1);
  const shared = data.columns.filter((column) => column.kind === "parameter" && isShared(column));
  const hasValues = (column) => !column.numbers || column.numbers.some((number) => number !== null);
  const shown = data.columns.filter((column) => column.kind === "status" || (
    !["reason", "hidden"].includes(column.kind) && !isShared(column) && hasValues(column)
  ));
  const tagsOf = (row) => TAGGED_MARKS.filter((name) => data.marks.get(name)?.has(row));
  let sorted = null, direction = 1, start = 0, rows = data.rows;

  function select() {
    rows = data.rows.filter(testOf(byId("filter").value));
    if (sorted) rows.sort((first, second) => {
      const a = keyOf(sorted, first), b = keyOf(sorted, second);
      return a === null || b === null ? (a === null) - (b === null) : direction * (a - b);
    });
    draw(0);
  }

  function cellOf(column, row) {
    const text = textOf(column, row);
    if (column.kind !== "status") return element("td", column.kind, text);
    const cell = element("td", "status");
    cell.append(...[text, ...tagsOf(row)].map((name) => element("span", `tag ${name}`, name)));
    return cell;
  }

  /** A reason gets a line of its own, since beside many parameters it would be out of sight. */
  function linesOf(row) {
    const line = element("tr", ["trial", ...tagsOf(row).map((name) => `is-${name}`)].join(" "));
    line.append(...shown.map((column) => cellOf(column, row)));
    if (keyOf(reasons, row) === null) return [line];
    const why = element("tr", "why");
    const text = element("td", "reason", textOf(reasons, row));
    why.append(element("td"), Object.assign(text, { colSpan: Math.max(shown.length - 1, 1) }));
    return [line, why];
  }

  /** On paper nobody can turn the page, so the winner and the baseline are always among the rows. */
  function printedRows() {
    const own = rows.filter((row, place) => place < PRINTED_ROWS || tagsOf(row).some((name) => name !== "excluded"));
    return own.slice(0, 2 * PRINTED_ROWS);
  }

  function draw(from, page = rows.slice(from, from + PAGE_ROWS)) {
    start = from;
    table.tBodies[0].replaceChildren(...page.flatMap(linesOf));
    const range = isPrinting ? count(page.length) : `${count(start + 1)}–${count(start + page.length)}`;
    byId("shown").textContent = rows.length ? `${range} of ${count(rows.length)}` : "no trial fits";
    byId("previous").disabled = start === 0;
    byId("next").disabled = start + PAGE_ROWS >= rows.length;
    shown.forEach((column, index) => {
      const order = column !== sorted ? "none" : direction > 0 ? "ascending" : "descending";
      table.tHead.rows[0].cells[index].setAttribute("aria-sort", order);
    });
    fitTable(table);
  }

  for (const column of shown) {
    const heading = element("th", column.kind);
    heading.append(element("button", "", column.title ?? column.name));
    heading.onclick = () => {
      direction = column === sorted ? -direction : 1;
      sorted = column;
      select();
    };
    table.tHead.rows[0].append(heading);
  }
  const marks = [...data.marks].filter(([name, own]) => own.size && name !== "behind").map(([name]) => name);
  const outcomes = [["passed", data.hasPassed], ["rejected", data.isRejected]].filter(([, test]) => data.rows.some(test));
  const quick = [...marks, ...outcomes.map(([name]) => name)].map((name) => linkToTrials(name, name, `tag ${name}`));
  byId("quick").append(linkToTrials("", "all", "tag"), ...quick);
  if (shared.length) {
    const values = shared.map((column) => `${column.name}=${column.labels[0]}`).join(" ");
    byId("shared").append("Every trial has ", element("code", "", values));
  }
  byId("filter").oninput = select;
  byId("previous").onclick = () => draw(start - PAGE_ROWS);
  byId("next").onclick = () => draw(start + PAGE_ROWS);
  addEventListener("beforeprint", () => draw(start, printedRows()));
  addEventListener("afterprint", () => draw(start));
  select();
  return (text) => {
    byId("filter").value = spaced(text); // The field would drop a line break.
    select();
  };
}
