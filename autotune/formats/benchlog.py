"""Reads `flags : Elapsed N secs CPU N secs` lines, as benches print them and people post them."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product

from autotune.errors import StudyError
from autotune.model import Config, Value
from autotune.study.expression import Expression
from autotune.study.template import Flag, fill_flags
from autotune.study.values import read_value

_NUMBER = r"\d[\d.,]*"
_RUN = re.compile(
    rf"(?P<flags>.*?)(?P<colon>:?)\s*Elapsed\s+(?P<time>{_NUMBER})\s*secs?\b,?"
    rf"(?:\s*CPU\s+(?P<cpu>{_NUMBER})\s*secs?\b)?(?P<remark>.*)",
    re.IGNORECASE,
)
_WRONG = re.compile(r"\b(wrong|invalid|incorrect|failed)\b", re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
MAX_GUESSES = 10_000
MAX_LINE = 4000


@dataclass(frozen=True)
class LoggedRun:
    config: Config
    time_s: float
    cpu_s: float | None
    wrong: bool = False


@dataclass
class Log:
    runs: list[LoggedRun] = field(default_factory=list)
    skipped: dict[str, list[int]] = field(default_factory=dict)
    """For each reason, the numbers of the lines."""


@dataclass(frozen=True)
class FlagReader:
    """Finds the configuration that would have given a command line."""

    flags: Sequence[Flag]
    parameters: Mapping[str, Sequence[Value]]
    defaults: Mapping[str, Value]
    constants: Mapping[str, Value]

    def read(self, words: Sequence[str]) -> Config:
        values: dict[str, Value] = {}
        absent, rest = sorted(self.flags, key=_specificity, reverse=True), list(words)
        while rest:
            for flag in absent:
                given = rest[: len(flag.words)]
                if given and (found := next(self._fits(flag, given, values), None)) is not None:
                    values |= found
                    absent.remove(flag)
                    del rest[: len(given)]
                    break
            else:
                if len(rest) < len(words) or rest[0].startswith(("-", "/")):
                    raise StudyError(f"`{' '.join(rest[:2])}` is not among the study's flags")
                del rest[0]  # the program's name
        # A missing flag has the baseline's value; but a switch that is missing was off.
        for flag in absent:
            if flag.when:
                off = (v for v in self._guesses(flag.when.names, values) if not self._fill(flag, v))
                values |= next(off, {})
        values = {**self.defaults, **values}
        if missing := [name for name in self.parameters if name not in values]:
            raise StudyError(
                f"no value for {', '.join(missing)}, and no [baseline] to take it from"
            )
        return Config({name: values[name] for name in self.parameters})

    def _fits(
        self, flag: Flag, words: Sequence[str], known: Mapping[str, Value]
    ) -> Iterator[dict[str, Value]]:
        """Plain placeholders are read off; the names inside expressions are tried in turn."""
        values = dict(known)
        spelled: list[tuple[Expression, str]] = []
        for template, word in zip(flag.words, words, strict=False):
            pieces = template.pieces
            pattern = "".join(re.escape(p) if isinstance(p, str) else "(.*?)" for p in pieces)
            if not (match := re.fullmatch(pattern, word)):
                return
            holes = [piece for piece in pieces if isinstance(piece, Expression)]
            spelled += zip(holes, match.groups(), strict=True)
        try:
            for hole, text in spelled:
                if hole.text in self.parameters:
                    values.setdefault(hole.text, read_value(text, self.parameters[hole.text]))
            for guess in self._guesses(flag.names, values):
                scope = {**self.constants, **guess}
                agree = all(
                    read_value(text, [hole(scope)]) == hole(scope) for hole, text in spelled
                )
                if agree and len(self._fill(flag, guess)) == len(words):
                    yield guess
        except StudyError:
            return

    def _guesses(
        self, names: frozenset[str], known: Mapping[str, Value]
    ) -> Iterator[dict[str, Value]]:
        unknown = [name for name in self.parameters if name in names and name not in known]
        choices = [
            (self.defaults.get(n, self.parameters[n][0]), *self.parameters[n]) for n in unknown
        ]
        for guess in islice(product(*choices), MAX_GUESSES):
            yield {**known, **dict(zip(unknown, guess, strict=True))}

    def _fill(self, flag: Flag, values: Mapping[str, Value]) -> list[str]:
        first = {name: listed[0] for name, listed in self.parameters.items()}
        return fill_flags([flag], {**self.constants, **first, **values})


def _specificity(flag: Flag) -> int:
    return sum(len(piece) for word in flag.words for piece in word.pieces if isinstance(piece, str))


def read_log(text: str, reader: FlagReader) -> Log:
    log = Log()
    runs: dict[LoggedRun, bool] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        try:
            run = _read_line(" ".join(_COLOUR.sub("", line).split()), reader)
        except StudyError as error:
            log.skipped.setdefault(error.message, []).append(number)
            continue
        plain = replace(run, wrong=False)
        if plain in runs:
            log.skipped.setdefault("the same run quoted again", []).append(number)
        runs[plain] = runs.get(plain, False) or run.wrong
    log.runs = [replace(run, wrong=wrong) for run, wrong in runs.items()]
    return log


def _read_line(line: str, reader: FlagReader) -> LoggedRun:
    found = _RUN.fullmatch(line.lstrip("> ")) if len(line) <= MAX_LINE else None
    if not found:
        raise StudyError("not of the form `flags : Elapsed N secs CPU N secs`")
    if not found["colon"] or re.search(r"\b(average|mean|median)\b", found["remark"], re.I):
        raise StudyError("an average, or a time without flags")
    try:
        words = shlex.split(found["flags"].replace("\\", "\\\\"))
    except ValueError:
        raise StudyError("a quote is not closed") from None
    time_s, cpu_s = _seconds(found["time"]), _seconds(found["cpu"]) if found["cpu"] else None
    if not time_s:
        raise StudyError("the elapsed time is zero")
    return LoggedRun(reader.read(words), time_s, cpu_s, wrong=bool(_WRONG.search(found["remark"])))


def _seconds(text: str) -> float:
    """A lone comma or point is the decimal mark; with both, the last one is."""
    marks = re.findall("[.,]", text)
    if marks and marks.count(marks[-1]) > 1:
        raise StudyError(f"`{text}` is not a number of seconds")
    digits = re.split("[.,]", text)
    return float(f"{''.join(digits[:-1])}.{digits[-1]}" if marks else text)
