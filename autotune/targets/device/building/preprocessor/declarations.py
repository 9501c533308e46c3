"""Splits preprocessed code into its declarations, and finds those that a kernel needs."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from autotune.targets.device.building.preprocessor.lines import Tokens, UnclearSourceError
from autotune.targets.device.building.preprocessor.macros import CLOSE, OPEN

_DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_MARKS = frozenset([*_DEPTHS, ";", ",", "=", "__attribute__"])
_KEYWORDS = frozenset(["__attribute__", "struct", "union", "kernel", "__kernel", "inline", "void"])


@dataclass(frozen=True)
class Declaration:
    tokens: Tokens
    names: frozenset[str]
    """Empty if it may matter without being named, or if its names are not clear."""


def needed(declared: Sequence[Declaration], kernels: Collection[str]) -> list[Declaration]:
    by_name: dict[str, list[int]] = {}
    for position, declaration in enumerate(declared):
        for name in declaration.names:
            by_name.setdefault(name, []).append(position)
    if not by_name.keys() >= set(kernels):
        return list(declared)
    pending = [position for position, own in enumerate(declared) if not own.names]
    pending += [position for kernel in kernels for position in by_name.pop(kernel, ())]
    reached = set()
    while pending:
        reached.add(position := pending.pop())
        for name in by_name.keys() & declared[position].tokens:
            pending += by_name.pop(name)
    return [declared[position] for position in sorted(reached)]


def declarations(code: Sequence[str]) -> Iterator[Declaration]:
    """Raises `UnclearSourceError` if the brackets do not match, as undecided branches can cause."""
    start = depth = 0
    names: set[str] = set()
    is_function = initialising = False
    for position, token in [(at, token) for at, token in enumerate(code) if token in _MARKS]:
        if depth == 0:
            before = code[position - 1]
            if before.isidentifier() and not initialising:
                names.add(before)
            initialising = token == "=" or (initialising and token != ",")
            is_function = token == "{" and before == ")" and not initialising
            is_function &= not {"struct", "union", "enum"} & names
        depth += _DEPTHS.get(token, 0)
        if depth < 0:
            raise UnclearSourceError("a bracket is closed that was not opened")
        if depth == 0 and (token == ";" or is_function):
            tokens = tuple(code[start : position + 1])
            clear = _has_clear_names(tokens, is_function)
            yield Declaration(tokens, frozenset(names - _KEYWORDS if clear else ()))
            start, names, initialising = position + 1, set(), False
    if depth:
        raise UnclearSourceError("a bracket is not closed")
    yield Declaration(tuple(code[start:]), frozenset())


def _has_clear_names(tokens: Tokens, is_function: bool) -> bool:
    head = tokens[: tokens.index("{")] if "{" in tokens else tokens
    pairs = set(pairwise(head))
    if is_function:
        return head[-1:] == (")",) and (CLOSE, "(") not in pairs and "_Pragma" not in head
    is_plain = head == tokens or not {"struct", "union", "="}.isdisjoint(head)
    is_nested = tokens.count("struct") + tokens.count("union") > 1 or ("(", "*") in pairs
    return is_plain and not is_nested and {"#", "enum", "_Pragma", OPEN, CLOSE}.isdisjoint(tokens)
