"""Extracts the result that a `[[command.expect]]` names from a run, and compares two results.

A result is bytes, so that the reference's can be stored and need not be made again the next night.
"""

import hashlib
import io
import re
import zipfile
from collections.abc import Mapping
from decimal import Decimal
from itertools import islice, zip_longest
from pathlib import Path

from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.command import output
from autotune.targets.command.table import ExpectTable, TimeTable

MAX_BYTES = 128 * 2**20
MAX_QUOTED_BYTES = 2**20
_DIGEST = b"\0sha256 "
_NUMBER = re.compile(
    r"([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,4})?|\b(?:nan|inf(?:inity)?)\b))", re.I
)


def extract(table: ExpectTable, path: Path, clock: TimeTable | None) -> bytes:
    """The pattern's matches, one to a line; else the content, or the digest of a large one.

    The time that the program prints, which `clock` finds, is never the same twice and is left out.
    """
    if table.pattern:
        found = list(islice(output.matches(table.pattern, path), output.MAX_MATCHES + 1))
        if not found:
            raise output.unmatched(table.pattern, table.origin)
        if len(found) > output.MAX_MATCHES:
            many = f"the pattern '{table.pattern.pattern}' matches {output.MAX_MATCHES:,} times"
            raise Rejection(Status.WRONG, f"{many} and more in {table.origin}")
        return "\n".join(text.strip().replace("\n", " ") for text in found).encode()
    size = path.stat().st_size
    if not (table.numeric or table.compare) and size > MAX_QUOTED_BYTES:
        with path.open("rb") as file:
            return _DIGEST + hashlib.file_digest(file, "sha256").digest()
    if size > MAX_BYTES:
        limit = f"only an exact comparison takes more than {MAX_BYTES:,}"
        raise Rejection(Status.WRONG, f"{table.origin} has {size:,} bytes; {limit}")
    if clock and clock.origin == table.origin and not (table.compare or table.dtype):
        text = path.read_bytes().decode(errors="surrogateescape")
        return clock.pattern.sub("(time)", text).encode(errors="surrogateescape")
    return path.read_bytes()


def difference(table: ExpectTable, got: bytes, expected: bytes, *, as_numbers: bool) -> str | None:
    """Where and by how much they differ, or None if they agree."""
    if got == expected:
        return None
    where = f"'{table.pattern.pattern}' in {table.origin}" if table.pattern else table.origin
    if as_numbers:
        return _numeric_difference(table, where, got, expected)
    if not (got.startswith(_DIGEST) or expected.startswith(_DIGEST)):
        pairs = zip_longest(got.split(b"\n"), expected.split(b"\n"))
        number, (ours, theirs) = next((n, p) for n, p in enumerate(pairs, 1) if p[0] != p[1])
        place = (
            f", {'match' if table.pattern else 'line'} {number}" if b"\n" in got + expected else ""
        )
        return f"{where}{place} is {_quote(ours)}, expected {_quote(theirs)}"
    return f"{where} differs from the expected content"


def pack(results: Mapping[int, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for index, content in results.items():
            archive.writestr(str(index), content)
    return packed.getvalue()


def unpack(packed: bytes) -> dict[int, bytes]:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        return {int(name): archive.read(name) for name in archive.namelist()}


def _quote(line: bytes | None) -> str:
    return "missing" if line is None else repr(line[:80].decode(errors="replace"))


def _numeric_difference(table: ExpectTable, where: str, got: bytes, expected: bytes) -> str | None:
    # numpy is imported late, because a program's peak memory reads as at least its worker's.
    import numpy as np

    from autotune.targets.device.tolerance import Tolerance, describe

    if table.dtype:
        if len(got) != len(expected) or len(got) % np.dtype(table.dtype).itemsize:
            return f"{where} has {len(got):,} bytes of {table.dtype}, expected {len(expected):,}"
        ours, theirs = (np.frombuffer(content, table.dtype) for content in (got, expected))
        tolerance = Tolerance.fit(theirs, table.rtol, table.atol)
    else:
        pieces = [_NUMBER.split(text.decode("utf-8-sig", "replace")) for text in (got, expected)]
        if len(pieces[0]) != len(pieces[1]):
            counts = [len(split) // 2 for split in pieces]
            return f"{where} has {counts[0]:,} numbers, expected {counts[1]:,}"
        for a, b in zip(pieces[0][::2], pieces[1][::2], strict=True):
            if a.split() != b.split():
                return f"{where} has the text {a.strip()[:80]!r}, expected {b.strip()[:80]!r}"
        if not (table.rtol or table.atol):  # A double would round a 64-bit checksum.
            for a, b in zip(pieces[0][1::2], pieces[1][1::2], strict=True):
                if Decimal(a) != Decimal(b) and not (Decimal(a).is_nan() and Decimal(b).is_nan()):
                    return f"{where} has {a[:80]}, expected {b[:80]}"
            return None
        ours, theirs = (np.array(split[1::2], dtype=np.float64) for split in pieces)
        tolerance = Tolerance(table.rtol or 0.0, table.atol or 0.0)
    failed = tolerance.exceeded(ours, theirs)
    return f"{where}: {describe('number', ours, theirs, failed)}" if failed.any() else None
