// The best result for each pair of values of two parameters, from the same columns as the table.

function showHeatMap(data) {
  const { axes, pair, ruledOut, maximize } = data.heat;
  const trials = data.rows.filter((row) => !data.marks.get("excluded").has(row));
  const objective = data.columns.find((column) => column.numbers && column.name === data.heat.objective);
  const isBetter = (a, b) => b === null || (maximize ? a > b : a < b);
  const selects = [byId("rows"), byId("columns")];

  /** Gives a row's level on the axis, or undefined if the trial does not have the parameter. */
  function levelsOn(axis) {
    const column = data.columns.find((one) => one.kind === "parameter" && one.name === axis.name);
    const levels = new Map(axis.groups.flatMap((group, level) => group.map((label) => [label, level])));
    const byCode = column.labels.map((label) => levels.get(label));
    return (row) => byCode[column.codes[row]];
  }

  function cellsOf(down, across) {
    const cells = down.labels.map(() => across.labels.map(() => ({ tried: 0, rejected: 0, best: null, classes: [] })));
    const [rowLevel, columnLevel] = [down, across].map(levelsOn);
    const cellOf = (row) => cells[rowLevel(row)]?.[columnLevel(row)];
    for (const row of trials) {
      const cell = cellOf(row), result = data.hasPassed(row) ? objective.numbers[row] : null;
      if (!cell) continue;
      cell.tried += 1;
      cell.rejected += data.isRejected(row);
      if (result !== null && isBetter(result, cell.best)) cell.best = result;
    }
    for (const row of data.marks.get(data.best)) cellOf(row)?.classes.push("holds-best");
    for (const row of data.marks.get("baseline")) cellOf(row)?.classes.push("holds-baseline");
    for (const { names, cells: places } of ruledOut) {
      const order = [down.name, across.name].map((name) => names.indexOf(name));
      if (order.includes(-1)) continue;
      for (const place of places) cells[place[order[0]]][place[order[1]]].isRuledOut = true;
    }
    return cells;
  }

  function drawCell(cell, filter, best, worst) {
    const drawn = element("td", cell.classes.join(" "));
    if (!cell.tried) {
      drawn.classList.toggle("excluded", cell.isRuledOut === true);
      return Object.assign(drawn, { title: `${filter}: ${cell.isRuledOut ? "ruled out by a constraint" : "not tried"}` });
    }
    const isAllRejected = cell.rejected === cell.tried;
    let text = isAllRejected ? "rejected" : "no result";
    if (cell.rejected) drawn.classList.add(isAllRejected ? "all-rejected" : "some-rejected");
    if (cell.best !== null) {
      const behind = Math.log(cell.best / best) / Math.log(worst / best) || 0;
      drawn.classList.add("timed");
      drawn.classList.toggle("deep", behind < 0.4);
      drawn.style.setProperty("--behind", `${Math.round(100 * behind)}%`);
      text = numberText(cell.best, objective.kind);
    }
    drawn.title = `${filter}: ${text}; ${count(cell.tried)} tried, ${count(cell.rejected)} rejected`;
    drawn.append(linkToTrials(filter, text));
    return drawn;
  }

  function draw() {
    const [down, across] = selects.map((select) => axes[select.selectedIndex]);
    const cells = cellsOf(down, across), table = byId("heat");
    const results = cells.flat().map((cell) => cell.best).filter((best) => best !== null);
    results.sort((a, b) => (maximize ? b - a : a - b));
    const ends = [results[0], results.at(-1)];
    byId("ramp").hidden = !results.length;
    byId("ramp").querySelectorAll("span").forEach((span, end) => {
      span.textContent = results.length ? numberText(ends[end], objective.kind) : "";
    });
    table.replaceChildren();
    const head = table.createTHead(), body = table.createTBody();
    head.insertRow().append(element("td"), Object.assign(element("th", "name", across.name), { colSpan: across.labels.length }));
    head.insertRow().append(element("th", "name", down.name), ...across.labels.map((label) => element("th", "level", label)));
    cells.forEach((row, level) => {
      const filterOf = (column) => `${down.name}=${down.labels[level]} ${across.name}=${across.labels[column]}`;
      const drawn = row.map((cell, column) => drawCell(cell, filterOf(column), ...ends));
      body.insertRow().append(element("th", "", down.labels[level]), ...drawn);
    });
    table.classList.toggle("dense", across.labels.length > 10);
    fitTable(table);
  }

  // The parameter with more values runs down the page, where there is more room.
  const first = pair.map((name) => axes.findIndex((axis) => axis.name === name));
  const chosen = first.sort((a, b) => axes[b].labels.length - axes[a].labels.length);
  selects.forEach((select, side) => {
    select.append(...axes.map((axis) => new Option(axis.name)));
    select.selectedIndex = chosen[side];
    select.onchange = () => {
      // Choosing the other side's parameter swaps the two.
      if (select.selectedIndex === chosen[1 - side]) selects[1 - side].selectedIndex = chosen[side];
      selects.forEach((one, own) => (chosen[own] = one.selectedIndex));
      draw();
    };
  });
  draw();
}
