// Turns what is typed or pasted into the filter into a test of a row.
// Labels are tested once each and not once a row, which keeps typing smooth at 100,000 rows.

const SEPARATORS = /^[\s,;]+/;
const VALUE_END = /^(['"]?)([\s,;]|[.:)](\s|$)|$)/;
const ASSIGNMENT = /^(['"]?)(?:-D ?)?([^\s=,;'"]+)(?: = |=(?!=))/;
const lower = (text) => text.toLowerCase();
/** A browser shows a line break or several spaces as one space, and that is what a reader copies. */
const spaced = (text) => text.replace(/\s+/g, " ");
const squeezed = (text) => spaced(text.trim());
const among = (rows) => (row) => rows.has(row);
const any = (tests) => (row) => tests.some((test) => test(row));

/** The terminal shows `WG=64 (was 32)`, and Python `{'WG': 64}`. */
function asAssignments(text) {
  const dict = text.trim().match(/^\{(.*)\}$/)?.[1];
  return dict?.replace(/(['"])(\w+)\1: /g, "$2=") ?? text.replace(/ \(was [^)]*\)/g, "");
}

function labelled(column, fits) {
  const hits = column.labels.map(fits);
  return (row) => hits[column.codes[row]] === true;
}

/** `lines` maps the text of each export to the mark of the trials that it stands for. */
function filterOf(data, lines) {
  const [numbers, status, time] = data.columns;
  const reasons = data.columns.find((column) => column.kind === "reason");
  const marked = (name) => among(data.marks.get(name));
  const groups = new Map([
    ...status.labels.map((label) => [label, labelled(status, (other) => other === label)]),
    ...[...data.marks.keys()].map((name) => [name, marked(name)]),
    ["best", marked(data.best)],
    ["passed", data.hasPassed],
    ["rejected", data.isRejected],
    ...Object.entries(data.kept ?? {}).map(([letter, rows]) => [letter, among(new Set(rows))]),
  ]);
  const groupOf = (word) => groups.get(word) ?? groups.get(lower(word)) ?? groups.get(lower(word).replace(/s$/, ""));
  const holding = (text) => (label) => lower(squeezed(label)).includes(lower(text));
  const inReason = (text) => labelled(reasons, holding(text));

  /** A parameter comes before a column of the page's own that has the same name. */
  function columnsNamed(name) {
    const exact = data.columns.filter((column) => column.name === name);
    const found = exact.length ? exact : data.columns.filter((c) => lower(c.name) === lower(name));
    const parameters = found.filter((column) => column.kind === "parameter");
    return parameters.length ? parameters : found;
  }

  function named(name) {
    const [column] = name === "time_s" ? [time] : columnsNamed(name);
    if (column) return (row) => valueOf(column, row);
    return data.constants.has(name) ? () => data.constants.get(name)[1] : groupOf(name);
  }

  /** Finds the longest label that the text starts with, since a value may hold spaces. */
  function labelAt(labels, text) {
    for (const fold of [(same) => same, lower]) {
      const starts = labels.filter((label) => fold(text).startsWith(fold(label)) && VALUE_END.test(text.slice(label.length)));
      if (starts.length) return starts.reduce((a, b) => (b.length > a.length ? b : a));
    }
  }

  /** Returns the test of one column against the value that the text starts with, and its length. */
  function valueAt(column, text) {
    const word = text.match(/^[^\s,;]*/)[0];
    if (column.numbers) {
      const [shown] = text.match(/^-?[\d,.]*\d(e[-+]\d+)?(\s[mµn]?s\b)?/) ?? [word];
      return [showing(column, shown), shown.length];
    }
    const label = labelAt(column.labels.map(spaced), text);
    if (label !== undefined) return [labelled(column, (other) => spaced(other) === label), label.length];
    if (!word) return [(row) => column.codes[row] < 0, 0];
    const first = column.labels.findIndex((one) => text.startsWith(`${one}–`));
    const rest = first < 0 ? "" : text.slice(column.labels[first].length + 1);
    const last = column.labels.indexOf(labelAt(column.labels, rest));
    if (first < 0 || last < 0) return [labelled(column, (one) => one !== "" && +one === +word), word.length];
    const length = text.length - rest.length + column.labels[last].length;
    return [labelled(column, (_, code) => first <= code && code <= last), length];
  }

  function showing(column, text) {
    const [digits, unit] = text.replaceAll(",", "").split(" ");
    const [size] = TIME_UNITS.find(([, name]) => name === unit) ?? [1];
    const number = +(digits * size).toPrecision(15);
    return (row) => column.numbers[row] === number;
  }

  /** Returns the tests for `name=value` at the start of the text, and its length. */
  function assignmentAt(text) {
    const [start, , name] = text.match(ASSIGNMENT) ?? [];
    const after = start && text.slice(start.length);
    const readings = [];
    for (const rest of start ? new Set([after, after.replace(/^['"]/, "")]) : []) {
      const found = columnsNamed(name).map((column) => valueAt(column, rest));
      const constant = data.constants.has(name) ? labelAt([spaced(data.constants.get(name)[0])], rest) : undefined;
      if (constant !== undefined) found.push([() => true, constant.length]);
      readings.push(...found.map(([test, length]) => [test, text.length - rest.length + length]));
    }
    if (!readings.length) return null;
    const fitting = readings.filter(([test]) => data.rows.some(test));
    const length = Math.max(...(fitting.length ? fitting : readings).map(([, own]) => own));
    return [any(readings.map(([test]) => test)), length + text.slice(length).match(/^['"]?[.:)]?/)[0].length];
  }

  function wordAt(text) {
    const [quantity] = text.match(/^[\d,.]*\d [mµn]?s\b/) ?? [];
    if (quantity) {
      const times = data.columns.filter((column) => column.kind === "time");
      return [any(times.map((column) => showing(column, quantity))), quantity.length];
    }
    const [numbered, digits] = text.match(/^(?:trial )?#(\d[\d,]*)[.:]?/i) ?? [];
    if (numbered) return [showing(numbers, digits), numbered.length];
    const [whole] = text.match(/^(cut off|\S+)/i), word = whole.replace(/[,;:.]$/, "") || whole;
    const group = groupOf(word.replace(/^\((.*)\)$/, "$1").replace(" ", "_"));
    if (group) return [group, whole.length];
    if (/^-?[\d,.]+(e[-+]\d+)?$/.test(word)) {
      const shown = data.columns.filter((column) => column.kind === "number" || column.kind === "parameter");
      const own = (column) => (column.numbers ? showing(column, word) : labelled(column, (label) => label === word));
      return [any(shown.map(own)), whole.length];
    }
    const texts = data.columns.filter((column) => column.labels && column.kind !== "hidden");
    const tests = texts.map((column) => labelled(column, (label) => lower(label).includes(lower(word))));
    const having = texts.filter((column) => column.kind === "parameter" && column.name === word);
    return [any([...tests, ...having.map((column) => labelled(column, () => true))]), whole.length];
  }

  /** A warning gives a configuration and then its reason. */
  function reasonAt(text) {
    const rest = squeezed(text);
    return / \S+ /.test(rest) && reasons.labels.some(holding(rest)) ? [inReason(rest), text.length] : null;
  }

  function expressionAt(text) {
    if (!/[<>]|[=!]=|\bin\s*[[(]|^not\b|\b(and|or)\b/.test(text)) return null;
    try {
      return [parseExpression(text, named, data.columns.map((column) => column.name)), text.length];
    } catch (error) {
      if (error instanceof SyntaxError) return null;
      throw error;
    }
  }

  return (typed) => {
    const whole = squeezed(typed), tests = [];
    if (lines.has(whole)) return marked(lines.get(whole));
    const counted = groupOf(whole.match(/^[\d,]+ (\w+|cut off)$/)?.[1].replace(" ", "_") ?? "");
    if (counted) return counted; // The verdict's counts read like "6 wrong".
    for (let text = asAssignments(spaced(typed)).replace(SEPARATORS, ""); text; text = text.replace(SEPARATORS, "")) {
      const [test, length] = expressionAt(text) ?? assignmentAt(text) ?? reasonAt(text) ?? wordAt(text);
      tests.push(test);
      text = text.slice(length);
    }
    const byParts = (row) => tests.every((test) => test(row));
    // A reason can hold anything, such as numbers and statuses, so it is searched for the whole text too.
    const isPhrase = /\p{L} \S+ \S/u.test(whole) && !ASSIGNMENT.test(whole) && !expressionAt(whole);
    return data.rows.some(byParts) && !isPhrase ? byParts : any([byParts, inReason(whole)]);
  };
}
