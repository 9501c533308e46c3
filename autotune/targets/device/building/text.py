"""What can be told from a kernel's C source without compiling it."""

import re
from collections.abc import Iterator
from functools import lru_cache

from autotune.targets.device.building.preprocessor.lines import has_includes, split_lines

_NOT_CODE = re.compile(r"""'(?:\\.|[^'\\\n])'|"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?\*/""", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)


@lru_cache(maxsize=256)
def code(source: str) -> str:
    """The source without comments and literals."""
    return _NOT_CODE.sub(" ", source)


@lru_cache(maxsize=256)
def words(source: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", code(source)))


@lru_cache(maxsize=256)
def macro_names(source: str) -> frozenset[str]:
    return frozenset(re.findall(r"#\s*define\s+(\w+)", code(source)))


def declares_variable(source: str, name: str) -> bool:
    scalar = r"\b(?:u?(?:char|short|int|long)|half|float|double|bool|size_t)\d*"
    return bool(re.search(rf"{scalar}[\s*]+{name}\s*[,;=)\[]", code(source)))


@lru_cache(maxsize=4096)
def may_use(source: str, name: str, given: frozenset[str] = frozenset()) -> bool:
    """In doubt it says yes, since `##` can paste a name together and a header may be unread.

    `given` holds the words that reach the source from outside, as the values of macros.
    """
    known = words(re.sub(r"#[ \t]*pragma[ \t]+unroll\b", "#pragma", source)) | given
    if name in known or has_includes(source) or re.search(r"\w\\\n\w", code(source)):
        return True
    if "_Pragma" in known and re.search(rf'"[^"\n]*\b{name}\b[^"\n]*"', source):
        return True
    cuts = range(1, len(name))
    starts = any(name[:cut] in known for cut in cuts)
    ends = any(name[cut:] in known or name[cut:].isdigit() for cut in cuts)
    return "##" in code(source) and starts and ends


@lru_cache(maxsize=256)
def file_scope_names(source: str) -> frozenset[str]:
    """The functions, types and constants that the source appears to declare outside any braces."""
    return _declarators(source) - macro_names(source)


def declares_through_macros(source: str) -> bool:
    """Whether a macro may name or make a declaration outside any braces."""
    defines = [line for line in split_lines(source) if line.directive == "define"]
    spaces = {"global", "__global", ";"}
    making = {line.subject for line in defines if line.words & spaces}
    outside = {token for _, token, _, depth in _nested_tokens(source) if depth == 0}
    inner = {word for line in defines if line.subject in outside for word in line.words}
    return bool(making & (outside | inner) or _declarators(source) & macro_names(source))


def _nested_tokens(source: str) -> Iterator[tuple[str, str, str, int]]:
    """Each token between its neighbours, with the number of brackets that are open after it."""
    tokens, depth = re.findall(r"\w+|\S", _DIRECTIVE.sub(" ", code(source))), 0
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        depth += (token in "({[") - (token in ")}]")
        yield before, token, after, depth


def _declarators(source: str) -> frozenset[str]:
    found, enumerating, initialising = set(), False, False
    for before, token, after, depth in _nested_tokens(source):
        if depth == 0:
            enumerating = token == "enum" or (enumerating and token not in ";)")
            initialising = token == "=" or (initialising and token not in ";,")
        declared = depth == 0 and not initialising and after in ("(", "[", "{", "=", ";", ",")
        member = depth == 1 and enumerating and before in ("{", ",")
        if (declared or member) and token.isidentifier():
            found.add(token)
    keywords = {"__attribute__", "__attribute", "struct", "union", "enum"}
    return frozenset(found - keywords)
