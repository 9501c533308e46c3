"""What the audit needs to know of a check that reads a JSON path."""

import difflib
import math
from contextlib import suppress

from autotune.formats.json_text import Json, dumps, is_number, leaves, shown
from autotune.formats.numbers import NumberError, read_number
from autotune.targets.command.beside_time import MASK
from autotune.targets.command.json_comparison import values_of
from autotune.targets.command.json_output import JsonOutput
from autotune.targets.command.json_path import JsonPath
from autotune.targets.command.output_tables import ExpectTable
from autotune.targets.command.spoiling import RESIDUAL

MAX_NUMBERS = 1000
SIMILAR = 0.8


def no_answer(
    table: ExpectTable, path: JsonPath, right: bytes, output: JsonOutput
) -> tuple[str, str] | None:
    """The broken result that this check would pass, and the cause, if the path holds no answer."""
    values = values_of(right)
    found = [item for _, item in leaves(values)]
    if lacking := _lacking_key(path, output, gives_null=None in found and table.equals is None):
        return lacking
    if table.equals is not None or any(item not in (None, "", MASK) for item in found):
        return None
    if MASK in found:
        return "a run that prints only its time", "Let the path pick the answer."
    if RESIDUAL.search(path.text):  # A list of errors is meant to be empty.
        return None
    cause = (
        "The expected value is empty, so there is nothing to compare. Let the path pick the "
        "answer, or give `equals` if it must be empty."
    )
    return f"any run in which it is {shown(values[-1])}", cause


def _lacking_key(path: JsonPath, output: JsonOutput, *, gives_null: bool) -> tuple[str, str] | None:
    """A filter or a list of keys has a value even if one of its keys is misspelled."""
    known = _keys_in(output.documents)
    for key in sorted(path.keys - known):
        nearest = difflib.get_close_matches(key, known, n=1, cutoff=SIMILAR)
        is_text = any(item == key for _, item in leaves(output.documents))
        if nearest or is_text or gives_null:
            advice = f"Did you mean `{nearest[0]}`?" if nearest else "Correct the path."
            advice = f"Text goes in single quotes: '{key}'." if is_text else advice
            return "any value of a key that it misses", f"The output has no key `{key}`. {advice}"
    return None


def _keys_in(value: Json) -> set[str]:
    if isinstance(value, dict):
        return set(value).union(*map(_keys_in, value.values()))
    return set().union(*map(_keys_in, value)) if isinstance(value, list) else set()


def numbers_in(right: bytes) -> str:
    """An even sample of a result's numbers, as a JSON list that can be spoiled as text."""
    numbers = []
    for _, item in leaves(values_of(right)):
        with suppress(NumberError):
            number = float(read_number(item)) if isinstance(item, str) else item
            if is_number(number) and abs(number) < math.inf:
                numbers.append(number)
    return dumps(numbers[:: len(numbers) // MAX_NUMBERS + 1])
