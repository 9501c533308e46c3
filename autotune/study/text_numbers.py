"""Text that spells a number, such as "128", and the comparisons in which that misleads."""

import ast
import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from autotune.errors import StudyError
from autotune.model import Value, spell

_EQUALITIES = (ast.Eq, ast.NotEq, ast.In, ast.NotIn)
_INTEGER = re.compile(r"[-+]?\d{1,300}", re.ASCII)
_FLOAT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)


def unquoted(value: Value) -> Value:
    """The number or boolean that a text spells. Any other value is returned as it is."""
    spelled = _spelled(value) if isinstance(value, str) else None
    return value if spelled is None else spelled


@lru_cache(maxsize=4096)
def _spelled(text: str) -> bool | int | float | None:
    text = text.strip().lower()
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    return {"true": True, "false": False}.get(text)


def without_quotes(values: Iterable[Value]) -> dict[Value, Value]:
    """Maps each text among one parameter's values to the number that it spells.

    It is empty if the spelling seems to matter, as with "007", "+1", or "1.1" beside "1.10".
    """
    texts = {value for value in values if isinstance(value, str)}
    numbers: dict[Value, Value] = {t: unquoted(t) for t in texts if unquoted(t) is not t}
    is_padded = any(re.match(r"0\d|\+", str(text)) for text in numbers)
    return {} if is_padded or len(set(numbers.values())) < len(numbers) else numbers


def refuse_quoted(expression: str, ours: Iterable[Value], theirs: Iterable[Value]) -> None:
    """Refuses a test of equality that fails only because one side is in quotes."""
    left, right = set(ours), set(theirs)
    for texts, others in ((left, right), (right, left)):
        unmatched = others - texts
        for text in sorted(value for value in texts - others if isinstance(value, str)):
            number = unquoted(text)
            if number is not text and number in unmatched:
                kind = "boolean" if isinstance(number, bool) else "number"
                raise StudyError(
                    f'`{expression}` compares the text "{text}" with the {kind} {spell(number)}, '
                    "and the two are never equal; write both with quotes, or both without"
                )


def refuse_misleading_text(node: ast.Compare | ast.Call, columns: Sequence[Sequence[Any]]) -> None:
    """Looks at each row of a comparison's operands, or of a function's arguments."""
    kinds = set(map(type, chain(*columns)))
    if str not in kinds and not (tuple in kinds and str in map(type, chain(*columns[-1]))):
        return
    distinct = set(chain(*columns))
    items = distinct.union(*(one for one in distinct if isinstance(one, tuple)))
    if all(unquoted(item) is item for item in items):
        return
    text = ast.unparse(node)
    is_order = isinstance(node, ast.Call) or not isinstance(node.ops[0], _EQUALITIES)
    for row in dict.fromkeys(zip(*columns, strict=True)):
        if is_order:
            _refuse_order_of_text(text, row)
        else:
            refuse_quoted(text, row[:1], row[1] if isinstance(row[1], tuple) else row[1:])


def _refuse_order_of_text(expression: str, values: Sequence[Value]) -> None:
    """Text is ordered letter by letter, which puts "128" before "64"."""
    texts = sorted(v for v in values if isinstance(v, str) and unquoted(v) is not v)
    if len(texts) > 1 and texts != (by_size := sorted(texts, key=unquoted)):
        raise StudyError(
            f'`{expression}` orders text, in which "{texts[0]}" comes before "{by_size[0]}"; '
            "write numbers without quotes"
        )
