"""Decides which words are left out when their placeholders give no text.

An empty value usually means "no switch". It stays as an empty argument where leaving it out would
change what the words around it mean, as in `--prefix {p}`.
"""

import ast
from collections.abc import Iterator, Mapping, Sequence

from autotune.model import Value
from autotune.study.expression import Expression
from autotune.study.schema import Spec
from autotune.study.template import Flag, Template

Domains = Mapping[str, Sequence[Value]]


def domains(spec: Spec) -> Domains:
    """The values that each parameter and each problem value can have."""
    found = {name: list(values) for name, values in spec.parameters.items()}
    for table in (spec.baseline or {}, spec.problem, *spec.checks):
        for name, given in table.items():
            found.setdefault(name, []).extend(
                given.values() if isinstance(given, dict) else [given]
            )
    return found


def mark_command(words: Sequence[Template], domains: Domains) -> Iterator[str]:
    """Marks the optional words. Yields a warning for each that may be an empty argument."""
    is_leading = True
    for index, word in enumerate(words):
        is_leading &= _can_be_empty(word, domains)  # A program's name is never empty.
        before = words[index - 1] if index else None
        if is_leading:
            word.is_optional = True
        else:
            yield from _mark(word, before, words[index + 1 :], domains)


def mark_flags(flags: Sequence[Flag], domains: Domains) -> Iterator[str]:
    words = [word for flag in flags for word in flag.words]
    for index, word in enumerate(words):
        if not word.is_quoted:
            yield from _mark(word, words[index - 1] if index else None, words[index + 1 :], domains)


def _mark(
    word: Template, before: Template | None, after: Sequence[Template], domains: Domains
) -> Iterator[str]:
    if not _can_be_empty(word, domains) or word.text == "{flags}":
        return
    has_option = bool(before and _is_switch(before, domains) and "=" not in before.text)
    # Whatever follows would move up into its place.
    has_follower = bool(after) and not _is_switch(after[0], domains)
    word.is_optional = _is_switch(word, domains) or not (has_option or has_follower)
    if not word.is_optional:
        yield (
            f"Where `{word}` is empty, the command is given an empty argument, because the words "
            "around it would otherwise change their meaning. To leave it out, write it in `flags` "
            f'as {{ text = "…", when = "{word.text.strip("{}")}" }}. If the empty argument is '
            f"meant, write it there in quotes, as '{word}'."
        )


def _can_be_empty(word: Template, domains: Domains) -> bool:
    return bool(word.pieces) and all(
        isinstance(piece, Expression) and "" in _texts(piece.tree, domains) for piece in word.pieces
    )


def _is_switch(word: Template, domains: Domains) -> bool:
    first = word.pieces[0] if word.pieces else ""
    if isinstance(first, str):
        return first.startswith("-") or word.text == "{flags}"
    texts = [text for text in _texts(first.tree, domains) if text != ""]
    return word.text == "{flags}" or any(str(text).startswith("-") for text in texts)


def _texts(node: ast.expr, domains: Domains) -> list[str]:
    """The texts that an expression can start with."""
    match node:
        case ast.Constant(value=str() as text):
            return [text]
        case ast.Name(id=name):
            return [value for value in domains.get(name, ()) if isinstance(value, str)]
        case ast.IfExp(_, body, orelse):
            return [*_texts(body, domains), *_texts(orelse, domains)]
        case ast.BoolOp(values=parts):
            return [text for part in parts for text in _texts(part, domains)]
        case ast.BinOp(left):
            return _texts(left, domains)
    return []
