"""Extracts the result that a `[[command.expect]]` names from a run, and stores the right one."""

import hashlib
import io
import json
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from autotune.formats.json_text import dumps
from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.command import beside_time, output
from autotune.targets.command.captures import scale_after, widen
from autotune.targets.command.json_figures import WithoutTime, may_hold_time
from autotune.targets.command.json_output import JsonOutput, NothingFoundError
from autotune.targets.command.json_path import JsonPath
from autotune.targets.command.output_tables import ExpectTable, TimeTable

MAX_BYTES = 128 * 2**20
MAX_QUOTED_BYTES = 2**20
DIGEST = b"\0sha256 "

Reading = Literal["whole", "leading", "matched"]
READINGS: tuple[Reading, ...] = ("whole", "leading", "matched")
"""How much of a number that the pattern cuts is compared, the strictest first."""


@dataclass(frozen=True)
class Result:
    matched: bytes
    """A line for each match of the pattern or the path; else the content, or its digest."""
    whole: bytes
    """The same with every number in its full length."""
    leading: bytes
    """The same with each number's sign and size, but only the digits that the pattern takes."""
    fields: beside_time.Fields | None = ()
    """What the time's pattern hides. It is None if version 0.1.0 stored only `matched`."""

    @classmethod
    def of(cls, content: bytes, fields: beside_time.Fields | None = ()) -> Self:
        return cls(content, content, content, fields)

    def read(self, reading: Reading) -> bytes:
        return {"whole": self.whole, "leading": self.leading, "matched": self.matched}[reading]


def extract(table: ExpectTable, path: Path, clock: TimeTable | None) -> Result:
    """The time that the program prints, which `clock` finds, is never the same and is left out."""
    if table.pattern:
        return _matches(table, table.pattern, path)
    clock = clock if clock and clock.origin == table.origin else None
    if table.path:
        return _selected(table.path, JsonOutput.read(path, table.origin), clock)
    if clock and clock.path and not (table.compare or table.dtype):
        text = WithoutTime(JsonOutput.read(path, table.origin), clock.path).text()
        return Result.of(text.encode(errors="replace"))
    size = path.stat().st_size
    if not (table.numeric or table.compare) and size > MAX_QUOTED_BYTES:
        with path.open("rb") as file:
            return Result.of(DIGEST + hashlib.file_digest(file, "sha256").digest())
    if size > MAX_BYTES:
        limit = f"only an exact comparison takes more than {MAX_BYTES:,}"
        raise Rejection(Status.WRONG, f"{table.origin} has {size:,} bytes; {limit}")
    if clock and clock.pattern and not (table.compare or table.dtype):
        return _masked(path.read_bytes(), clock.pattern)
    return Result.of(path.read_bytes())


def given(table: ExpectTable, path: Path, clock: TimeTable | None) -> Result:
    """Reads a `same_as` file. For a JSON path, it holds a whole output or only the value."""
    if not table.path:
        return extract(table, path, clock)
    content = JsonOutput.read(path, path.name)
    clock = clock if clock and clock.origin == table.origin else None
    try:
        return _selected(table.path, content, clock)
    except NothingFoundError:
        if len(content.documents) != 1:
            raise
        return Result.of(dumps(content.documents[0]).encode())


def _selected(path: JsonPath, content: JsonOutput, clock: TimeTable | None) -> Result:
    values = content.find(path)
    if clock and clock.path and may_hold_time(content, clock.path, values):
        timeless = WithoutTime(content, clock.path)
        return Result.of("\n".join(map(timeless.dumps, timeless.output.find(path))).encode())
    return Result.of("\n".join(map(dumps, values)).encode())


def _masked(content: bytes, clock: re.Pattern[str]) -> Result:
    text = content.decode(errors="surrogateescape")
    rest, fields = beside_time.split(clock, text)
    texts = clock.sub(beside_time.MASK, text), rest, rest
    matched, whole, leading = (text.encode(errors="surrogateescape") for text in texts)
    return Result(matched, whole, leading, fields)


def _matches(table: ExpectTable, pattern: re.Pattern[str], path: Path) -> Result:
    matched: list[str] = []
    whole: list[str] = []
    leading: list[str] = []
    for block in output.blocks(path):
        plain = output.without_colour(block, pattern)
        for match in pattern.finditer(plain):
            if len(whole) == output.MAX_MATCHES:
                many = f"the pattern '{pattern.pattern}' matches {output.MAX_MATCHES:,} times"
                raise Rejection(Status.WRONG, f"{many} and more in {table.origin}")
            spans = output.spans(match)
            groups = [widen(match, *span) for span in spans]
            scale = scale_after(match, spans[-1][1]) if spans and table.equals is None else ""
            whole.append(" ".join(group[0] for group in groups) + scale)
            leading.append(" ".join(group[1] for group in groups) + scale)
            if plain is block:
                matched.append(output.captured(match))
        if plain is not block:
            matched += map(output.captured, pattern.finditer(block))
    if not whole:
        raise output.unmatched(pattern, table.origin)
    return Result(_lines(matched or whole), _lines(whole), _lines(leading))


def _lines(texts: list[str]) -> bytes:
    return "\n".join(text.strip().replace("\n", " ") for text in texts).encode()


@dataclass
class Standard:
    """What is right on one input. It is stored, so that the next night need not make it again."""

    results: dict[int, Result] = field(default_factory=dict)
    """The reference's results. These and the next two go by the index of their table."""
    readings: dict[int, Reading] = field(default_factory=dict)
    ignored: dict[int, list[str]] = field(default_factory=dict)
    """The fields beside the time that are not compared."""
    usual: dict[str, str] = field(default_factory=dict)
    """How the first run printed its time and its measures."""

    @property
    def is_of_first_release(self) -> bool:
        return bool(self.results) and all(r.fields is None for r in self.results.values())

    def notes(self) -> str:
        """All but the results' own bytes, as JSON."""
        fields = {index: result.fields for index, result in self.results.items()}
        notes = {"fields": fields, "readings": self.readings, "ignored": self.ignored}
        return json.dumps(notes | {"usual": self.usual})

    def pack(self) -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for index, result in self.results.items():
                archive.writestr(str(index), result.matched)
                for reading in READINGS:
                    if result.read(reading) != result.matched:
                        archive.writestr(f"{index}.{reading}", result.read(reading))
            archive.writestr("notes", self.notes())
        return packed.getvalue()

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        notes = json.loads(files.get("notes", "{}"))
        fields, readings, ignored = (
            {int(index): note for index, note in notes.get(kind, {}).items()}
            for kind in ("fields", "readings", "ignored")
        )
        results = {
            int(name): Result(
                content,
                files.get(f"{name}.whole", content),
                files.get(f"{name}.leading", content),
                fields.get(int(name)),
            )
            for name, content in files.items()
            if name.isdigit()
        }
        return cls(results, readings, ignored, notes.get("usual", {}))
