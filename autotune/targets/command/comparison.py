"""Says where a run's result differs from the expected one."""

from itertools import zip_longest

from autotune.targets.command import json_comparison
from autotune.targets.command.output_tables import ExpectTable
from autotune.targets.command.results import DIGEST
from autotune.targets.command.tolerance import TextTolerance


def subject(table: ExpectTable) -> str:
    if table.path:
        return f"`{table.path.text}` in {table.origin}"
    return f"'{table.pattern.pattern}' in {table.origin}" if table.pattern else table.origin


def difference(table: ExpectTable, got: bytes, expected: bytes) -> str | None:
    """Where and by how much they differ, or None if they agree."""
    if table.path:
        how = None if got == expected else json_comparison.difference(table, got, expected)
        return how and subject(table) + how
    if table.equals is not None:
        got = got.replace(b"\r\n", b"\n").strip()
        if table.pattern:  # Every match must equal the value.
            expected = b"\n".join([expected] * (got.count(b"\n") + 1))
    if got == expected:
        return None
    where = subject(table)
    if table.dtype:
        return _numeric_difference(table, where, got, expected)
    if table.numeric or type(table.equals) in (int, float):
        how = _tolerance(table).difference(_text(got), _text(expected))
        return how and where + how
    if not (got.startswith(DIGEST) or expected.startswith(DIGEST)):
        pairs = zip_longest(got.split(b"\n"), expected.split(b"\n"))
        number, (ours, theirs) = next((n, p) for n, p in enumerate(pairs, 1) if p[0] != p[1])
        place = (
            f", {'match' if table.pattern else 'line'} {number}" if b"\n" in got + expected else ""
        )
        return f"{where}{place} is {_quote(ours)}, expected {_quote(theirs)}"
    return f"{where} differs from the expected content"


def rests_on_commas(table: ExpectTable, got: bytes, expected: bytes) -> bool:
    """Whether a result has passed only because its commas were read as parts of numbers."""
    if got == expected or table.dtype or table.path or not table.numeric or b"," not in expected:
        return False
    return _tolerance(table).differs_as_list(_text(got), _text(expected))


def _tolerance(table: ExpectTable) -> TextTolerance:
    return TextTolerance(table.rtol or 0.0, table.atol or 0.0, is_captured=bool(table.pattern))


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace")


def _quote(line: bytes | None) -> str:
    return "missing" if line is None else repr(line[:80].decode(errors="replace"))


def _numeric_difference(table: ExpectTable, where: str, got: bytes, expected: bytes) -> str | None:
    # numpy is imported late, because a program's peak memory reads as at least its worker's.
    import numpy as np

    from autotune.targets.device.checking.tolerance import Tolerance, describe

    if len(got) != len(expected) or len(got) % np.dtype(table.dtype).itemsize:
        return f"{where} has {len(got):,} bytes of {table.dtype}, expected {len(expected):,}"
    ours, theirs = (np.frombuffer(content, table.dtype) for content in (got, expected))
    tolerance = Tolerance.fit(theirs, table.rtol, table.atol)
    failed = tolerance.exceeded(ours, theirs)
    return f"{where}: {describe('number', ours, theirs, failed)}" if failed.any() else None
