"""Points out a macro such as `0.5`, which C reads as a double, in a kernel that works on floats.

The macro is not rewritten, because the user's own build with the exported value would then differ
from what was measured.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.options import defined_macros

_DOUBLE = re.compile(r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)")
_MARK = "0.918273645"
"""With a number after it, this stands for one macro's value, to show where that ends up."""
_OPERATORS = frozenset(["+", "-", "*", "/", "<", ">", "<=", ">=", "==", "!=", "?", ":"])


def double_macros(compilation: Compilation) -> dict[str, str]:
    if "-cl-single-precision-constant" in compilation.options:
        return {}
    macros = defined_macros(compilation.options) | dict(compilation.macros)
    return {name: value for name, value in macros.items() if _DOUBLE.fullmatch(value)}


def remedy(name: str, value: str) -> str:
    return (
        f"{name} is {value}, which C reads as a double; write `(float){name}` in the kernel, or "
        f'give it text such as "{value}f"'
    )


def marked(compilation: Compilation) -> tuple[Compilation, dict[str, str]]:
    """The compilation with a literal of its own for each such macro, and those by their macros."""
    marks = {name: f"{_MARK}{number}" for number, name in enumerate(double_macros(compilation))}
    macros = dict(compilation.macros) | marks
    return replace(compilation, macros=tuple(macros.items())), marks


def computed_with(code: Sequence[str], declared: frozenset[str]) -> Iterator[str]:
    """The marks in preprocessed code that take part in arithmetic, or go to a built-in function.

    A constant that is cast, assigned or passed to one of the `declared` functions is converted.
    """
    if any(re.fullmatch(r"double\d*", token) for token in set(code)):
        return  # The kernel's author wants doubles.
    padded = [";", ";", ";", *code, ";", ";"]
    for position, token in enumerate(padded):
        if token.startswith(_MARK) and _stays_double(padded, position, declared):
            yield token


def _stays_double(code: Sequence[str], position: int, declared: frozenset[str]) -> bool:
    start, end = _constant_around(code, position)
    before, after = code[start - 1], code[end]
    if before == ")" and code[start - 3] == "(":
        return False
    if before in _OPERATORS or after in _OPERATORS:
        return True
    if before == "=":
        return code[start - 2] in ("+", "-", "*", "/")
    function = _caller(code, start)
    is_type = re.fullmatch(r"(make_)?(float|half|u?int|u?long)\d*|__\w+|\w+f", function)
    return function.isidentifier() and function not in {*declared, "return"} and not is_type


def _constant_around(code: Sequence[str], position: int) -> tuple[int, int]:
    """Takes in the signs, the numbers and the parentheses that a compiler folds with a literal."""
    start, end = position, position + 1
    while True:
        is_call = code[start - 2].isidentifier() and code[start - 2] != "return"
        if (code[start - 1], code[end]) == ("(", ")") and not is_call:
            start, end = start - 1, end + 1
        elif code[start - 1] in ("+", "-") and (
            code[start - 2] in {*_OPERATORS, "(", "=", ",", "{", "return"}
            or (code[start - 2] == ")" and re.fullmatch(r"float|half", code[start - 3]))
        ):
            start -= 1
        elif code[start - 1] in _OPERATORS and code[start - 2][0].isdigit():
            start -= 2
        elif code[end] in _OPERATORS and code[end + 1][0].isdigit() and code[start - 1] != ")":
            end += 2
        else:
            return start, end


def _caller(code: Sequence[str], position: int) -> str:
    """What stands before the innermost parentheses around a place."""
    depth = 0
    for place in range(position - 1, 0, -1):
        depth += (code[place] == ")") - (code[place] == "(")
        if depth < 0 or code[place] in (";", "{"):
            return code[place - 1] if depth < 0 else ""
    return ""
