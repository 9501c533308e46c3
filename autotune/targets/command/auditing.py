"""Finds out whether a program's checks can fail, by showing them spoiled results."""

import math
import os
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from autotune.targets.audit import check_warning
from autotune.targets.command import comparison, output, spoiling
from autotune.targets.command.beside_time import MASK
from autotune.targets.command.compare_program import CompareProgram
from autotune.targets.command.folders import remove
from autotune.targets.command.judging import Judge
from autotune.targets.command.results import DIGEST
from autotune.targets.command.workspace import Workspace

COMPARE_S = 5.0
"""A `compare` program that has not passed a spoiled result by then is taken to reject it."""
MAX_SPOILED_BYTES = 2**18
MANY = 8
SAMPLE_ELEMENTS = 100_000

# A program that prints one of these has checked its own result.
_VERDICT = re.compile(
    r"\b(pass|ok|succe|correct|valid|verif|true|yes|match|equal|same|identical|good|right|"
    r"converged|no err)",
    re.I,
)
_PROGRESS = re.compile(r"\b(done|finish|complet|wr[io]t|sav|start|run|process|comput|output)", re.I)
# A figure of this kind is meant to be small, so a tolerance may well exceed it.
_RESIDUAL = re.compile(r"err|resid|diff|delta|deviat|mismatch|\brmse?\b|\bmse\b|fail|wrong", re.I)
_LOG = re.compile(r"err|log|warn|diff", re.I)
_NEXT_NUMBER = re.compile(r"[ \t:=]*[-+]?\.?\d\S*")
_TOO_WIDE = "The tolerance is too wide for numbers of this size; lower `rtol` or `atol`."


@dataclass(frozen=True)
class Auditor:
    """Looks at a run that has just passed, while its folder is still there."""

    workspace: Workspace
    input: int
    folder: Path

    def warnings(self, judges: Sequence[Judge]) -> list[str]:
        """An output without an answer does no harm beside another check that has one."""
        if self.input:  # The answer to an awkward input may rightly be empty, zero or NaN.
            return [w for judge in judges if (w := self._loose(judge))]
        vacant = [self._vacant(judge) for judge in judges]
        found = []
        for judge, warning in zip(judges, vacant, strict=True):
            origin = judge.table.origin
            is_answer = judge.table.pattern or (origin != "stdout" and not _LOG.search(origin))
            if warning and (is_answer or all(vacant)):
                found.append(warning)
            elif not warning and (fault := self._faulty(judge)):
                found.append(fault)
        return found

    def _faulty(self, judge: Judge) -> str | None:
        if judge.table.compare:
            return self._lax_program(judge)
        return self._degenerate(judge) or self._loose(judge)

    def _warning(self, judge: Judge, how: str, spoiled: bytes, cause: str) -> str | None:
        def accepts(content: bytes) -> bool:
            return not comparison.difference(judge.table, content, judge.right)

        return check_warning(self._subject(judge), [(how, spoiled)], accepts, cause)

    def _subject(self, judge: Judge) -> str:
        named = ("the pattern " if judge.table.pattern else "") + comparison.subject(judge.table)
        return f"{named} in checks[{self.input}]" if self.input else named

    def _vacant(self, judge: Judge) -> str | None:
        """Warns if what is compared holds no answer."""
        table, right = judge.table, judge.right
        if table.compare or table.equals is not None or len(right) > spoiling.SAMPLE_BYTES:
            return None
        text = right.decode(errors="replace")
        if table.pattern:
            return self._blind_pattern(judge, table.pattern, text)
        if not right or not (table.dtype or text.strip()):
            cause = f"The expected output is empty, so there is nothing to compare. {self._hint()}"
            return self._warning(judge, "a run that writes nothing", right, cause)
        words = " ".join([text, *(f for fields in judge.expected.fields or () for f in fields)])
        if table.dtype or re.search(r"\d", words) or _VERDICT.search(words) or len(words) > 200:
            return None
        lines = [line for line in text.splitlines() if line.strip() and MASK not in line]
        if not lines and not re.search(r"[:=] *\w", text):
            cause = f"It holds nothing but the time, so there is nothing to compare. {self._hint()}"
            return self._warning(judge, "a run that prints only its time", right, cause)
        if lines and all(map(_PROGRESS.search, lines)) and self._unchecked():
            cause = f"It holds no answer. {self._hint()}"
            return self._warning(judge, f"any run that prints {lines[-1]!r}", right, cause)
        return None

    def _blind_pattern(self, judge: Judge, pattern: re.Pattern[str], text: str) -> str | None:
        advice = "Put a group such as (\\S+) where the answer stands."
        if not text.strip():
            cause = f"The pattern captures only empty text. {advice}"
            return self._warning(judge, "any answer", judge.right, cause)
        label = text.split("\n")[0]
        if re.search(r"\d", text) or _VERDICT.search(text) or _PROGRESS.search(text):
            return None
        if label not in pattern.pattern.replace("\\", "") or "|" in pattern.pattern:
            return None
        block = next(output.blocks(self.workspace.path(judge.table.origin, self.folder)))
        match = pattern.search(output.without_colour(block, pattern))
        spans = output.spans(match) if match else []
        if match and spans and (number := _NEXT_NUMBER.match(match.string, spans[-1][1])):
            how = f"any number in place of {number[0].strip(' :=')[:40]}"
            cause = f"The pattern captures only the fixed text {label!r}. {advice}"
            return self._warning(judge, how, judge.right, cause)
        return None

    def _degenerate(self, judge: Judge) -> str | None:
        """Warns if the right result is itself what a broken run would give."""
        table, right = judge.table, judge.right
        if table.equals is not None:
            return None
        if right.startswith(DIGEST):
            is_zero, is_nan = _is_all_zero(self.workspace.path(table.origin, self.folder)), False
        elif table.dtype:
            import numpy as np

            array = np.frombuffer(right, table.dtype, len(right) // np.dtype(table.dtype).itemsize)
            is_zero = not array.any()
            is_nan = not is_zero and not array[np.isfinite(array)].any()
        else:
            text = spoiling.sample(right)
            values = list(spoiling.Numbers(text).values.values())
            is_dense = 20 * len(values) >= len(text.split())
            is_nan = is_dense and any(map(math.isnan, values))
            is_nan = is_nan and not any(map(math.isfinite, values))
            is_zero = len(values) >= MANY and not re.search(rb"[1-9]", right)
            is_zero = is_zero and not _RESIDUAL.search(f"{table.pattern} {text}")
            is_zero = is_zero or right.count(0) == len(right) >= MANY
        if not (is_nan or is_zero):
            return None
        kind = "NaN or infinite" if is_nan else "zero"
        cause = (
            f"The expected numbers are all {kind}, which a broken run gives too. Check the "
            "program's input, and what the baseline or the reference makes of it."
        )
        return self._warning(judge, f"a result that is all {kind.split()[0]}", right, cause)

    def _loose(self, judge: Judge) -> str | None:
        table, right = judge.table, judge.right
        if table.compare or not (table.rtol or table.atol):
            return None
        if table.dtype:
            right, spoiled = _spoiled_array(right, table.dtype)
        else:
            text = spoiling.sample(right)
            if len(text) < 200 and _RESIDUAL.search(f"{table.pattern} {text}"):
                return None
            right = text.encode()
            spoiled = [(how, copy.encode()) for how, copy in spoiling.Numbers(text).spoiled()]

        def accepts(content: bytes) -> bool:
            return content != right and not comparison.difference(table, content, right)

        return check_warning(self._subject(judge), spoiled, accepts, _TOO_WIDE)

    def _lax_program(self, judge: Judge) -> str | None:
        actual = self.workspace.path(judge.table.origin, self.folder)
        program, started = CompareProgram(self.workspace, self.input, judge), time.monotonic()
        reads_it = any("actual" in word.names for word in judge.table.compare or ())
        own = Path(tempfile.mkdtemp(dir=self.workspace.folders.root))

        def accepts(content: bytes | int) -> bool:
            """An integer stands for that many zero bytes."""
            left_s, copy = started + COMPARE_S - time.monotonic(), own / actual.name
            copy.write_bytes(content if isinstance(content, bytes) else b"")
            if isinstance(content, int):
                os.truncate(copy, content)
            # One that is not given the file finds it in its folder, so it gets another folder.
            folder = self.folder if reads_it else own
            return left_s > 0 and not program.objection(copy, folder, left_s)

        cause = "The `compare` program exits with 0 for it. Make it exit with another status."
        if reads_it and not actual.stat().st_size:
            cause = f"The right output is empty, so there is nothing to compare. {self._hint()}"
        spoiled = [("an empty result", b""), *(_spoiled_files(judge, actual) if reads_it else ())]
        try:
            return check_warning(self._subject(judge), spoiled, accepts, cause)
        finally:
            remove(own)

    def _unchecked(self) -> list[str]:
        """The files and streams that the run wrote to, and that no table compares."""
        table, streams = self.workspace.table, vars(self.workspace.streams)
        built = {word.text for word in table.build or ()}
        known = {*table.files, *built, *(expectation.origin for expectation in table.expect)}
        files = {
            path.name: path
            for path in sorted(self.folder.iterdir())
            if path.is_file() and not os.access(path, os.X_OK)
            if not any(path.match(kept) for kept in table.keep)
        }
        return [
            n for n, path in (files | streams).items() if n not in known and path.stat().st_size
        ]

    def _hint(self) -> str:
        if places := self._unchecked():
            return (
                f'The run wrote to {places[0]}; if the answer is there, set from = "{places[0]}".'
            )
        return "Make the program print its answer, or name the file that holds it in `from`."


def _is_all_zero(path: Path) -> bool:
    with path.open("rb") as file:
        return all(block.count(0) == len(block) for block in iter(lambda: file.read(2**20), b""))


def _spoiled_array(content: bytes, dtype: str) -> tuple[bytes, list[tuple[str, bytes]]]:
    """An even sample of the numbers, and spoiled copies of that."""
    import numpy as np

    from autotune.targets.device.spoiling import spoiled_copies

    array = np.frombuffer(content, dtype, len(content) // np.dtype(dtype).itemsize)
    sample = array[:: len(array) // SAMPLE_ELEMENTS | 1].copy()
    return sample.tobytes(), [(how, copy.tobytes()) for how, copy in spoiled_copies(sample)]


def _spoiled_files(judge: Judge, actual: Path) -> Iterator[tuple[str, bytes | int]]:
    """A program that is given no expected result may mean to look at only a part of the file."""
    size = actual.stat().st_size
    with actual.open("rb") as file:
        content = file.read(MAX_SPOILED_BYTES)
    is_text = b"\0" not in content
    if size and (content.strip(b"\0") or size > len(content)):
        yield "a file of zero bytes", size
    text = content.decode(errors="surrogateescape")
    has_expected = judge.table.needs_reference or judge.table.same_as
    if is_text and has_expected and size == len(content):
        is_verdict = len(text) < 2000 and (_VERDICT.search(text) or _RESIDUAL.search(text))
        for how, copy in () if is_verdict else spoiling.Numbers(text).spoiled(every_number=True):
            yield how, copy.encode(errors="surrogateescape")
