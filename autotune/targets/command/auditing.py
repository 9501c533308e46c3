"""Finds out whether a program's checks can fail, by showing them spoiled results."""

import os
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from autotune.model import Config
from autotune.targets.audit import check_warning
from autotune.targets.command import comparison, json_auditing, spoiling
from autotune.targets.command.archives import empty_archive_like
from autotune.targets.command.compare_program import CompareProgram
from autotune.targets.command.folders import remove
from autotune.targets.command.judging import Judge
from autotune.targets.command.vacancy import Inspector, Vacancy
from autotune.targets.command.workspace import Workspace

COMPARE_S = 5.0
"""A `compare` program that has not passed a spoiled result by then is taken to reject it."""
ARCHIVE_S = 60.0
"""This is longer, because a check may go on to read a large expected archive."""
MAX_REPORT_CHARACTERS = 200

_LOG = re.compile(r"err|(?<![a-z])log|warn|diff", re.I)
_BAD_LOG = b"ERROR Error error: WARNING Warning warning: FAILED Failed failed: wrong invalid nan\n"
_ALWAYS_ZERO = "The `compare` program exits with 0 for it. Make it exit with another status."
_TOO_WIDE = "The tolerance is too wide for numbers of this size; lower `rtol` or `atol`."


@dataclass(frozen=True)
class Auditor:
    """Looks at a run that has just passed, while its folder is still there."""

    workspace: Workspace
    input: int
    folder: Path

    def warnings(self, judges: Sequence[Judge]) -> list[str]:
        if self.input:  # The answer to an awkward input may rightly be empty, zero or NaN.
            return list(filter(None, map(self._wide_tolerance, judges)))
        return list(filter(None, self._findings(judges)))

    def _findings(self, judges: Sequence[Judge]) -> Iterator[str | None]:
        inspector = Inspector(self.workspace, self.folder)
        vacancies = [inspector.no_answer(judge) for judge in judges]
        for judge, vacancy in zip(judges, vacancies, strict=True):
            table = judge.table
            if vacancy:
                # An empty stream or log does no harm beside another check that has an answer.
                is_aside = table.origin == "stdout" or _LOG.search(table.origin)
                if table.selector or not is_aside or all(vacancies):
                    yield self._vacant(judge, vacancy)
            elif table.compare:
                yield self._archive_test(judge, judges) or self._lax_program(judge, inspector)
            elif vacancy := inspector.zeros_or_nan(judge):
                yield self._vacant(judge, vacancy)
            else:
                yield self._wide_tolerance(judge)

    def _subject(self, judge: Judge) -> str:
        kind = "the pattern " if judge.table.pattern else "the path " if judge.table.path else ""
        named = kind + comparison.subject(judge.table)
        assignment = self.workspace.assignment
        if assignment.problems > 1 and self.input:
            first, own = assignment.inputs[0], assignment.inputs[self.input]
            return f"{named} with {Config({n: v for n, v in own.items() if first[n] != v})}"
        return f"{named} in checks[{self.input}]" if self.input else named

    def _vacant(self, judge: Judge, vacancy: Vacancy) -> str | None:
        """Here the spoiled result needs no making, because it is the expected one."""
        spoiled = [(vacancy.how, judge.expected)]
        return check_warning(
            self._subject(judge), spoiled, lambda got: judge.accepts(got, "whole"), vacancy.cause
        )

    def _wide_tolerance(self, judge: Judge) -> str | None:
        table, right = judge.table, judge.right_with_fields
        if not (table.rtol or table.atol):
            return None
        if table.dtype:
            right, spoiled = spoiling.spoiled_array(right, table.dtype)
        else:
            text = spoiling.sample(right)
            is_report = len(text) < MAX_REPORT_CHARACTERS
            if is_report and spoiling.RESIDUAL.search(f"{table.selector} {text}"):
                return None
            if table.path:
                text = json_auditing.numbers_in(right)
                table = table.model_copy(update={"equals": None})
            right = text.encode()
            spoiled = [(how, copy.encode()) for how, copy in spoiling.Numbers(text).spoiled()]

        def accepts(content: bytes) -> bool:
            return content != right and not comparison.difference(table, content, right)

        return check_warning(self._subject(judge), spoiled, accepts, _TOO_WIDE)

    def _archive_test(self, judge: Judge, judges: Sequence[Judge]) -> str | None:
        """A mere test of an archive does no harm beside another check of what it holds."""
        actual = self.workspace.path(judge.table.origin, self.folder)
        alike = [one for one in judges if one.table.origin == judge.table.origin]
        if not all(map(_is_given_actual, alike)):
            return None
        with actual.open("rb") as file:
            archive = empty_archive_like(file.read(8), str(judge.table.compare))
        if not archive:
            return None

        def accepts(content: bytes) -> bool:
            return all(self._passes(one, content, len(content), ARCHIVE_S) for one in alike)

        spoiled = [("a valid archive that holds no data", archive.content)]
        cause = f"Let the check unpack the archive with `{archive.unpacker}`, not just test it."
        return check_warning(self._subject(judge), spoiled, accepts, cause)

    def _lax_program(self, judge: Judge, inspector: Inspector) -> str | None:
        table, started = judge.table, time.monotonic()
        actual = self.workspace.path(table.origin, self.folder)
        is_given = _is_given_actual(judge)
        has_expected = bool(table.needs_reference or table.same_as)
        spoiled, cause = [("an empty result", (b"", 0))], _ALWAYS_ZERO
        if is_given and not has_expected and _LOG.search(table.origin):  # It may rightly be empty.
            spoiled = [("a log of errors", (_BAD_LOG, len(_BAD_LOG)))]
        elif is_given:
            spoiled += spoiling.spoiled_files(actual, has_expected=has_expected)
            cause = cause if actual.stat().st_size else inspector.emptiness()

        def accepts(content: tuple[bytes, int]) -> bool:
            left_s = started + COMPARE_S - time.monotonic()
            return left_s > 0 and self._passes(judge, *content, left_s)

        return check_warning(self._subject(judge), spoiled, accepts, cause)

    def _passes(self, judge: Judge, head: bytes, size: int, limit_s: float) -> bool:
        """Whether a `compare` program accepts a result that is `head`, then zeros up to `size`."""
        own = Path(tempfile.mkdtemp(dir=self.workspace.folders.root))
        try:
            copy = own / self.workspace.path(judge.table.origin, self.folder).name
            copy.write_bytes(head)
            os.truncate(copy, size)
            # One that is not given the file finds it in its folder, so it gets another folder.
            folder = self.folder if _is_given_actual(judge) else own
            program = CompareProgram(self.workspace, self.input, judge)
            return not program.objection(copy, folder, limit_s)
        finally:
            remove(own)


def _is_given_actual(judge: Judge) -> bool:
    return any("actual" in word.names for word in judge.table.compare or ())
