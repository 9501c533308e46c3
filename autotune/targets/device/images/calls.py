"""Follows an image through a source's own functions and macros, to the built-in functions."""

import re
from collections.abc import Iterator
from functools import lru_cache

from autotune.targets.device.building.text import code

_CALL = re.compile(r"\b(\w+)\s*(?:<\s*([\w\s,:]*?)\s*>\s*)?\(")
_MACRO = re.compile(r"#[ \t]*define[ \t]+(\w+)(?:\(([^)]*)\))?(.*)")
_OPENING_BRACE = re.compile(r"\s*\{")

Definition = tuple[list[str], str]
"""The names of the parameters of a function or a macro, and its body."""


@lru_cache(maxsize=256)
def functions_given(
    source: str, kernel: str, parameter: str, built_in: re.Pattern[str]
) -> frozenset[str]:
    """The `built_in` functions that the parameter reaches, each with its template arguments."""
    functions, macros = _definitions(source)
    found: set[str] = set()
    pending = [(body, parameter) for _, body in functions.get(kernel, ())]
    seen = set()
    while pending:
        if (visit := pending.pop()) in seen:
            continue
        seen.add(visit)
        body, image = visit
        for word in macros.keys() & set(re.findall(r"\w+", body)):
            pending += [(text, image) for names, text in macros[word] if image not in names]
        for callee, position in _calls_with(body, image):
            if built_in.fullmatch(callee):
                found.add(callee)
            name = callee.partition("<")[0]
            for names, text in (*functions.get(name, ()), *macros.get(name, ())):
                if built_in.fullmatch(text.strip()):
                    found.add(text.strip())
                pending += [(text, inner) for inner in names[position : position + 1]]
    return frozenset(found)


@lru_cache(maxsize=16)
def _definitions(source: str) -> tuple[dict[str, list[Definition]], dict[str, list[Definition]]]:
    """The functions and the macros, each with all of its definitions."""
    text = code(re.sub(r"\\\r?\n", " ", source))
    functions: dict[str, list[Definition]] = {}
    macros: dict[str, list[Definition]] = {}
    for name, parameters, body in _MACRO.findall(text):
        macros.setdefault(name, []).append((re.findall(r"\w+", parameters), body))
    position = 0
    while call := _CALL.search(text, position):
        parameters, position = _bracketed(text, call.end()), call.end()
        brace = _OPENING_BRACE.match(text, call.end() + len(",".join(parameters)) + 1)
        if brace and call[1] not in ("if", "for", "while", "switch"):
            names = ["".join(re.findall(r"\w+", one)[-1:]) for one in parameters]
            body = ",".join(_bracketed(text, brace.end()))
            functions.setdefault(call[1], []).append((names, body))
    return functions, macros


def _calls_with(body: str, name: str) -> Iterator[tuple[str, int]]:
    """Each function that is given the name as a whole argument, and the argument's position."""
    for call in _CALL.finditer(body):
        arguments = [one.strip("() \t\r\n") for one in _bracketed(body, call.end())]
        callee = f"{call[1]}<{call[2]}>" if call[2] else call[1]
        yield from ((callee, position) for position, one in enumerate(arguments) if one == name)


def _bracketed(text: str, start: int) -> list[str]:
    """The text from just inside a bracket up to its partner, split at its own commas."""
    parts, depth = [], 0
    for mark in re.compile(r"[(){},]").finditer(text, start):
        depth += (mark[0] in "({") - (mark[0] in ")}")
        if depth < 0 or (depth == 0 and mark[0] == ","):
            parts.append(text[start : mark.start()])
            start = mark.end()
        if depth < 0:
            break
    return parts
