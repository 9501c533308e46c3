"""What can be told from a kernel's C source without compiling it."""

import re
from functools import cache

from autotune.targets.device.preprocessor.lines import has_includes

_NOT_CODE = re.compile(r"""'(?:\\.|[^'\\\n])'|"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?\*/""", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)


@cache
def code(source: str) -> str:
    """The source without comments and literals."""
    return _NOT_CODE.sub(" ", source)


@cache
def words(source: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", code(source)))


@cache
def macro_names(source: str) -> frozenset[str]:
    return frozenset(re.findall(r"#\s*define\s+(\w+)", code(source)))


def declares_variable(source: str, name: str) -> bool:
    scalar = r"\b(?:u?(?:char|short|int|long)|half|float|double|bool|size_t)\d*"
    return bool(re.search(rf"{scalar}[\s*]+{name}\s*[,;=)\[]", code(source)))


@cache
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


@cache
def file_scope_names(source: str) -> frozenset[str]:
    """The functions, types and constants that the source appears to declare outside any braces."""
    tokens = re.findall(r"\w+|\S", _DIRECTIVE.sub(" ", code(source)))
    found, depth, enumerating, initialising = set(), 0, False, False
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        depth += (token in "({[") - (token in ")}]")
        if depth == 0:
            enumerating = token == "enum" or (enumerating and token not in ";)")
            initialising = token == "=" or (initialising and token not in ";,")
        declared = depth == 0 and not initialising and after in ("(", "[", "{", "=", ";", ",")
        member = depth == 1 and enumerating and before in ("{", ",")
        if (declared or member) and token.isidentifier():
            found.add(token)
    keywords = {"__attribute__", "__attribute", "struct", "union", "enum"}
    return frozenset(found - keywords - macro_names(source))
