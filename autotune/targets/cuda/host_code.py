"""Takes the host's code out of a source, since NVRTC compiles device code only.

A declaration goes if no device code names it. A host function that device code does name stays,
and calls a function that does not exist. A kernel that needs it then fails to build, and cannot
silently call another overload. Directives and line breaks stay, so that lines keep their numbers.
"""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

MISSING_FUNCTION = "autotune_host_code"

_DIRECTIVE = r"^[ \t]*#(?:\\\n|/\*.*?\*/|[^\n])*"
_TOKEN = re.compile(
    rf"(?P<skipped>//[^\n]*|/\*.*?\*/|{_DIRECTIVE})"
    r"""|R"(?P<end>\w*)\(.*?\)(?P=end)"|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|\d[\w.']*"""
    r"|operator\s*[^\w\s(]+|\w+|::|->|\S",
    re.DOTALL | re.MULTILINE,
)
_DEFINITION = re.compile(r"#[ \t]*define[ \t]+(\w+)((?:\\\n|[^\n])*)")
_ON_DEVICE = frozenset({"__global__", "__device__", "__constant__", "__shared__", "__managed__"})

# These match a declaration's outline: its outermost tokens, with a space after each.
_TEMPLATE = re.compile(r"^template < .*?> (?=[A-Za-z_])(?!\w+ [,>=])")
_SCOPE = re.compile(r'(^|\) )((inline )?namespace [\w: ]*|extern "\S+" )$')
_FUNCTION = re.compile(r"\( \) ((const|noexcept|override|final|&) )*(-> .*)?$")
_CLASS = re.compile(r"(typedef )?(struct|class|union) (\w+ \( \) )?(?!.*\( \) )")
_SPECIALISATION = re.compile(r"(struct|class|union) [\w: ]*?(?<!: )(?:\w+ :: )*\w+ < ")
_DECLARED = re.compile(r"\b(?!__)(\w+) (?=[({\[=;,]|final )")
_CALLED = re.compile(r"(?:(\w+) (?:< [^()]*> )?:: (?:~ )?)?\b(?!__|decltype|noexcept)(\w+) \( \)")

Token = re.Match[str]


@dataclass(frozen=True)
class _Declaration:
    tokens: Sequence[Token]
    outline: str
    body: Sequence[Token]
    """What stands between the braces of a function or a class."""
    is_function: bool

    @cached_property
    def head(self) -> set[str]:
        start = self.body[0].start() if self.body else self.tokens[-1].end()
        return {token[0] for token in self.tokens if token.start() < start}

    @cached_property
    def names(self) -> set[str]:
        """The names by which device code could need it. A host variable has none."""
        if "enum" in self.head:
            return {token[0] for token in self.tokens if token[0].isidentifier()} - {"enum", "int"}
        if "typedef" in self.head and not self.body:  # A function pointer's name is in parentheses.
            inner = [after[0] for token, after in pairwise(self.tokens) if token[0] == "*"]
            return {*_DECLARED.findall(self.outline), *inner}
        if self.is_function:  # A method that is defined outside its class goes with that class.
            return {owner or name for owner, name in _CALLED.findall(self.outline)}
        if self.head & {"const", "constexpr", "using", "struct", "class", "union", "template"}:
            return set(_DECLARED.findall(re.sub(r" : .*? \{", " {", self.outline)))
        return set()


@lru_cache(maxsize=256)
def without_host_code(source: str, given: frozenset[str] = frozenset()) -> str:
    """`given` holds the words in the kernels' names and in the macros from outside the source."""
    macros: dict[str, set[str]] = {}
    for name, body in _DEFINITION.findall(source):
        macros.setdefault(name, set()).update(re.findall(r"\w+", body))
    marks = set(_ON_DEVICE)
    while more := {name for name, body in macros.items() if body & marks} - marks:
        marks |= more
    waiting, needed = list(_declarations(list(_code(source)))), set(given)
    replaced: dict[int, str] = {}
    chosen = [one for one in waiting if _always_stays(one, marks, macros.keys())]
    while True:
        for declaration in chosen:
            replaced |= _emptied_functions(declaration, marks)
            needed |= {token[0] for token in declaration.tokens if token.start() not in replaced}
        while more := {word for name in needed & macros.keys() for word in macros[name]} - needed:
            needed |= more
        done = set(map(id, chosen))
        waiting = [one for one in waiting if id(one) not in done]
        if not (chosen := [one for one in waiting if one.names & needed]):
            break
    replaced |= {token.start(): "" for one in waiting for token in one.tokens}

    def rewritten(token: Token) -> str:
        if token.start() not in replaced:
            return token[0]
        return replaced[token.start()] + "\n" * token[0].count("\n")

    return _TOKEN.sub(rewritten, source)


def _code(source: str) -> Iterator[Token]:
    """Where each branch of an `#if` opens the same brace, only the first one is read."""
    depth = 0
    groups: list[tuple[int, bool]] = []  # The depth at each `#if`, and whether it is being read.
    for token in _TOKEN.finditer(source):
        if directive := re.match(r"\s*#\s*(if|el|endif)", token["skipped"] or ""):
            if directive[1] == "if":
                groups.append((depth, True))
            elif groups and directive[1] == "el":
                groups[-1] = (groups[-1][0], depth == groups[-1][0])
            else:
                del groups[-1:]
        elif not token["skipped"] and all(is_read for _, is_read in groups):
            depth += (token[0] == "{") - (token[0] == "}")
            yield token


def _always_stays(declaration: _Declaration, marks: Set[str], macros: Set[str]) -> bool:
    """It is device code, or it can change device code that never names it."""
    outline, head = declaration.outline, declaration.head
    if head & marks or any(token[0] == "__global__" for token in declaration.body):
        return True
    if re.search(r"\boperator\b", outline):
        return not head & {"std", "ostream", "istream", "::"}
    is_macro = outline.partition(" ")[0] in macros and not declaration.is_function
    return is_macro or bool(
        re.match(r"\w+ \( \) |using namespace |namespace ", outline)
        or _SPECIALISATION.match(outline)
    )


def _emptied_functions(declaration: _Declaration, marks: Set[str]) -> dict[int, str]:
    """The new text of tokens, by their positions."""
    if not declaration.is_function:
        members = _declarations(declaration.body)
        return {at: new for one in members for at, new in _emptied_functions(one, marks).items()}
    if declaration.head & {*marks, "constexpr"} or not declaration.body:
        return {}
    emptied = {token.start(): "" for token in declaration.body}
    return emptied | {declaration.body[0].start(): f"{MISSING_FUNCTION}();"}


def _declarations(tokens: Sequence[Token]) -> Iterator[_Declaration]:
    """Namespaces are looked into. What is left open at the end is not listed, and so stays."""
    start = depth = opened = 0
    outline, is_function, is_class = "", False, False
    body: Sequence[Token] = ()
    for position, token in enumerate(tokens):
        text = token[0]
        if depth == 0 and (text == "}" or (text == "{" and _SCOPE.search(outline))):
            start, outline = position + 1, ""
            continue
        if depth == 0 and text == "{":
            plain = _TEMPLATE.sub("", re.sub(r"^((public|private|protected) : )+", "", outline))
            opened, is_class = position, bool(_CLASS.match(plain))
            is_function = bool(_FUNCTION.search(plain)) and not is_class and " = " not in plain
        depth -= text in (")", "]", "}") and depth > 0
        outline += f"{text} " if depth == 0 else ""
        depth += text in ("(", "[", "{")
        if depth == 0 and text == "}" and (is_function or is_class):
            body = tokens[opened + 1 : position]
        if depth == 0 and (text == ";" or (text == "}" and is_function)):
            own = tokens[start : position + 1]
            yield _Declaration(own, _TEMPLATE.sub("", outline), body, is_function)
            start, outline, body, is_function, is_class = position + 1, "", (), False, False
