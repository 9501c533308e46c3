"""Removes from a function the simplest things that every compiler removes too."""

from collections import Counter

from autotune.targets.device.building.preprocessor.conditions import evaluate
from autotune.targets.device.building.preprocessor.lines import Tokens

_SCALARS = frozenset(["bool", "int", "uint", "unsigned", "long", "ulong", "size_t", "float"])
_ARITHMETIC = frozenset("+-*/%()")


def folded(tokens: Tokens) -> Tokens:
    """Decides each `if` on constants, and drops each constant that is declared and never used."""
    uses = Counter(tokens)
    result: list[str] = []
    position = 0
    while position < len(tokens):
        token = tokens[position]
        result.append(token)
        position += 1
        if token == "if" and tokens[position : position + 1] == ("(",):
            end = _after_parentheses(tokens, position)
            holds = evaluate(tokens[position:end], lambda _: True)
            if isinstance(holds, bool) and not any(map(str.isidentifier, tokens[position:end])):
                result.append(f"({holds})")
                position = end
        elif token == "=" and _declares_local(result) and uses[result[-2]] == 1:
            end = tokens.index(";", position) if ";" in tokens[position:] else position
            if all(part[0].isdigit() or part in _ARITHMETIC for part in tokens[position:end]):
                position = end
    return tuple(result)


def _after_parentheses(tokens: Tokens, start: int) -> int:
    depth = 0
    for position in range(start, len(tokens)):
        depth += (tokens[position] == "(") - (tokens[position] == ")")
        if depth == 0:
            return position + 1
    return len(tokens)


def _declares_local(tokens: list[str]) -> bool:
    """Whether these end like `int name =`, inside a function's body."""
    return len(tokens) > 3 and tokens[-3] in _SCALARS and "{" in tokens
