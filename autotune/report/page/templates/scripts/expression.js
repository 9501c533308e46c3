// Reads a rule or a constraint, in the language of a study file, into a function of a row.
// The page's security policy allows no eval, and a trial's values must never become code.

const TOKEN = /^(?:((?:\d[\d_]*\.?\d*|\.\d+)(?:e[-+]?\d+)?)(?:\s*([mµun]?s)\b)?|("(?:\\.|[^"\\])*"|'[^']*')|([\p{L}_][\p{L}\d_.]*|\*\*|\/\/|<<|>>|[<>=!]=|\S))/u;
const FUNCTIONS = new Map(["min", "max", "abs", "ceil", "floor", "log2"].map((name) => [name, Math[name]]));
const equal = (a, b) => (typeof a === "string" || typeof b === "string" ? a === b : +a === +b);
const COMPARISONS = new Map(Object.entries({
  "==": equal,
  "!=": (a, b) => !equal(a, b),
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  in: (a, items) => items.some?.((item) => equal(a, item)),
  "not in": (a, items) => !items.some?.((item) => equal(a, item)),
}));
// From the loosest binding to the tightest. Division and remainders round down, as in Python.
const ARITHMETIC = [
  { "|": (a, b) => a | b },
  { "&": (a, b) => a & b },
  { "<<": (a, b) => a * 2 ** b, ">>": (a, b) => Math.floor(a / 2 ** b) },
  { "+": (a, b) => a + b, "-": (a, b) => a - b },
  {
    "*": (a, b) => a * b,
    "/": (a, b) => a / b,
    "//": (a, b) => Math.floor(a / b),
    "%": (a, b) => a - b * Math.floor(a / b),
  },
].map((level) => new Map(Object.entries(level)));

/** A token is a symbol or a name as text, or else a literal as { value }. */
function tokensOf(text, names) {
  // A metric may have a name such as GB/s, which would otherwise read as arithmetic.
  const unusual = names.filter((name) => /^\w.*\W/.test(name)), tokens = [];
  for (let rest = text.trim(); rest; rest = rest.trim()) {
    const name = unusual.find((one) => rest.startsWith(one));
    const [whole, number, unit, quoted, symbol] = name ? [name, , , , name] : rest.match(TOKEN);
    rest = rest.slice(whole.length);
    if (number) {
      const [size] = TIME_UNITS.find(([, name]) => name === unit?.replace("u", "µ")) ?? [1];
      tokens.push({ value: +(number.replaceAll("_", "") * size).toPrecision(15) });
    } else if (quoted) {
      tokens.push({ value: quoted[0] === '"' ? JSON.parse(quoted) : quoted.slice(1, -1) });
    } else if (symbol === "in" && tokens.at(-1) === "not") {
      tokens[tokens.length - 1] = "not in";
    } else {
      tokens.push(/^(true|false)$/i.test(symbol) ? { value: /^t/i.test(symbol) } : symbol);
    }
  }
  return tokens;
}

/** Throws a SyntaxError for what is no expression. `named` gives a name's function of a row. */
function parseExpression(text, named, names) {
  const tokens = tokensOf(text, names);
  const take = (symbol) => tokens[0] === symbol && tokens.shift();
  const fail = () => { throw new SyntaxError(text); };
  // A trial that lacks a value, such as an inactive parameter, fits no test that needs it.
  const apply = (operate, ...operands) => (row) => {
    const values = operands.map((operand) => operand(row));
    return values.includes(null) ? null : operate(...values);
  };

  function choice() {
    const first = either();
    if (!take("if")) return first;
    const test = either(), second = take("else") ? choice() : fail();
    return (row) => (test(row) ? first(row) : second(row));
  }

  function either() {
    const first = both();
    if (!take("or")) return first;
    const second = either();
    return (row) => first(row) || second(row);
  }

  function both() {
    const first = negation();
    if (!take("and")) return first;
    const second = both();
    return (row) => first(row) && second(row);
  }

  function negation() {
    if (!take("not")) return comparison();
    const inner = negation();
    return (row) => !inner(row);
  }

  function comparison() {
    const links = [];
    let left = arithmetic(0);
    while (COMPARISONS.has(tokens[0])) {
      links.push(apply(COMPARISONS.get(tokens.shift()), left, (left = arithmetic(0))));
    }
    return links.length ? (row) => links.every((link) => link(row)) : left;
  }

  function arithmetic(level) {
    if (level === ARITHMETIC.length) return power();
    let left = arithmetic(level + 1);
    while (ARITHMETIC[level].has(tokens[0])) {
      left = apply(ARITHMETIC[level].get(tokens.shift()), left, arithmetic(level + 1));
    }
    return left;
  }

  function power() {
    if (take("-")) return apply((value) => -value, power());
    const base = atom();
    return take("**") ? apply(Math.pow, base, power()) : base;
  }

  function items(closing) {
    const found = [];
    while (!take(closing)) {
      found.push(choice());
      if (!take(",") && tokens[0] !== closing) fail();
    }
    return found;
  }

  function atom() {
    const token = tokens.shift() ?? fail();
    if (typeof token === "object") return () => token.value;
    if (token === "[") return apply(Array.of.bind(Array), ...items("]"));
    if (token === "(") {
      const inner = items(")");
      return inner.length === 1 ? inner[0] : apply(Array.of.bind(Array), ...inner);
    }
    if (FUNCTIONS.has(token) && take("(")) return apply(FUNCTIONS.get(token), ...items(")"));
    return named(token) ?? fail();
  }

  const whole = choice();
  return tokens.length ? fail() : whole;
}
