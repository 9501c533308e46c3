// A table that is too wide for a phone or for paper gets another layout, so that nothing is cut off.

const PAPER_WIDTH = 660;
const DESKTOP_WIDTH = 900;
let isPrinting = false;

function fitTable(table) {
  const layout = table.dataset.narrow ?? "stacked";
  table.classList.remove(layout);
  const headings = [...(table.tHead?.rows[0]?.cells ?? [])].map((cell) => cell.textContent);
  for (const row of layout === "stacked" ? table.tBodies[0].rows : []) {
    for (const cell of row.cells) if (cell.colSpan === 1) cell.dataset.label = headings[cell.cellIndex] ?? "";
  }
  // The page still has the screen's layout when printing starts, so the room on paper is assumed.
  const frame = table.parentElement, onPaper = isPrinting || matchMedia("print").matches;
  if (onPaper) frame.style.maxWidth = `${PAPER_WIDTH}px`;
  const overflows = frame.scrollWidth > frame.clientWidth + 1;
  frame.style.maxWidth = "";
  // On a desktop, columns that scroll sideways are easier to compare than a stack.
  table.classList.toggle(layout, overflows && (onPaper || innerWidth < DESKTOP_WIDTH || layout !== "stacked"));
}

function fitTables() {
  for (const table of document.querySelectorAll(".scroll > table")) fitTable(table);
}

function keepTablesFitted() {
  let width = innerWidth, closed = [];
  addEventListener("resize", () => width !== innerWidth && ((width = innerWidth), fitTables()));
  matchMedia("print").addEventListener("change", fitTables);
  for (const details of document.querySelectorAll("details")) details.addEventListener("toggle", fitTables);
  addEventListener("beforeprint", () => {
    isPrinting = true;
    closed = [...document.querySelectorAll("details:not([open])")];
    for (const details of closed) details.open = true;
    fitTables();
  });
  addEventListener("afterprint", () => {
    isPrinting = false;
    for (const details of closed) details.open = false;
    fitTables();
  });
  fitTables();
}
