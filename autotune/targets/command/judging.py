"""Judges a result, also in the places where the study's patterns do not look.

A difference beside the time, or in the part of a number that a pattern leaves out, may be a wrong
answer or noise that the pattern was meant to hide. Control runs of the baseline tell them apart.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from autotune.model import Config, spell
from autotune.targets.command import beside_time, comparison
from autotune.targets.command.output_tables import ExpectTable
from autotune.targets.command.results import READINGS, Reading, Result, Standard
from autotune.targets.command.table import CommandTable

Mismatches = dict[str, tuple[str, str]]
_ANSWER = re.compile(r"(check)?sum|result|answer|total|value|hash|count|out", re.I)
_NARROW = "If that text is no part of the answer, give [[command.expect]] a `pattern`."


@dataclass
class Judge:
    """Holds the results of one table on one input to the expected one."""

    command: CommandTable
    index: int
    standard: Standard
    expected: Result
    baseline: Config | None
    warn: Callable[[str], None]
    _controls: list[Mismatches] = field(default_factory=list, init=False)
    """How each control run has differed from the expected result."""
    _doubted: set[str] = field(default_factory=set, init=False)

    @property
    def table(self) -> ExpectTable:
        return self.command.expect[self.index]

    @property
    def reading(self) -> Reading:
        return self.standard.readings.get(self.index, "whole")

    @property
    def right(self) -> bytes:
        return self.expected.read(self.reading)

    @property
    def right_with_fields(self) -> bytes:
        """All that is compared, with the text beside the time at its end."""
        fields = " ".join(field for match in self.expected.fields or () for field in match)
        return self.right + b" " + fields.encode(errors="replace") if fields else self.right

    def made_by_baseline(self) -> None:
        """The expected result has just come from the baseline, and so counts as a control run."""
        self._controls.append({})

    def accepts(self, got: Result, reading: Reading) -> bool:
        return not comparison.difference(self.table, got.read(reading), self.expected.read(reading))

    def difference(self, got: Result, config: Config) -> str | None:
        spells_mask = self.table.equals is not None and beside_time.MASK.encode() in self.right
        reading = "matched" if self.expected.fields is None or spells_mask else self.reading
        pair = got.read(reading), self.expected.read(reading)
        reason = comparison.difference(self.table, *pair) or self._field_difference(got, config)
        if not reason and comparison.rests_on_commas(self.table, *pair):
            self.warn(
                f"The commas in {comparison.subject(self.table)} are read as parts of a number. If "
                "they separate several numbers, a wrong result has passed; put a space after each."
            )
        return reason

    def _field_difference(self, got: Result, config: Config) -> str | None:
        for name, (ours, theirs) in self._unexplained(got).items():
            if _ANSWER.match(name) or not self._is_echo(ours, theirs, config):
                return (
                    f"{self.table.origin} has {ours[:80]!r} beside the time, expected "
                    f"{theirs[:80]!r}. {_NARROW}"
                )
        return None

    def needs_control(self, got: Result, config: Config) -> bool:
        """Whether a run of the baseline could change the judgement of this result."""
        if self.expected.fields is None:
            if self.baseline is None:
                return False
            clock = self.command.time and self.command.time.pattern
            hides = bool(clock and beside_time.may_vary(clock, got.fields or ()))
            return hides or got.whole != got.matched
        if not self.table.pattern:
            return bool(self._field_difference(got, config)) and self.accepts(got, "whole")
        is_cut = got.whole != got.matched or self.right != self.expected.matched
        return is_cut and self.accepts(got, "matched") and not self.accepts(got, self.reading)

    def is_new_doubt(self, got: Result) -> bool:
        """Whether the result differs in a place that no earlier control run was made for."""
        places = set(self._unexplained(got)) or {"a number that the pattern cuts"}
        is_new = not places <= self._doubted
        self._doubted |= places
        return is_new

    def learn(self, control: Result) -> None:
        """Takes in what a control run gave."""
        if self.expected.fields is None:
            self._complete(control)
        elif self.baseline and self.table.pattern:
            self.loosen(control)
        elif self.accepts(control, "whole"):
            self._controls.append(self._mismatches(control))
            first, last = self._controls[0], self._controls[-1]
            self._ignore([name for name in first | last if first.get(name) != last.get(name)])

    def loosen(self, right: Result, loosest: Reading = "matched") -> None:
        """Compares no more of a cut number than a result that is taken to be right can pass."""
        looser = READINGS[READINGS.index(self.reading) : READINGS.index(loosest) + 1]
        reading = next((one for one in looser if self.accepts(right, one)), self.reading)
        if reading != self.reading:
            self._read_as(reading, right)

    def allow_leading_digits(self) -> None:
        """A pattern that takes only the leading digits may be standing in for a tolerance."""
        whole, leading = self.expected.whole, self.expected.leading
        is_cut = whole != leading and not self.table.numeric
        if self.reading != "whole":
            self._read_as(self.reading, self.expected)
        elif is_cut and set(whole.split()) - set(leading.split()):  # No other match has the rest.
            self._read_as("leading", self.expected)

    def excuse_baseline(self) -> None:
        """Stops comparing the fields in which the baseline steadily differs from what is expected.

        A number from a reference or from a given file is still compared.
        """
        is_own = self.table.needs_reference and not self.command.reference
        ignored = self.standard.ignored.get(self.index, ())
        steady = self._controls[-1] if self._controls and self.baseline else {}
        for name, (ours, theirs) in steady.items():
            if name not in ignored and (is_own or not theirs.lstrip("+-.")[:1].isdigit()):
                self._ignore([name])
                self.warn(
                    f"The baseline prints {ours[:80]!r} where {theirs[:80]!r} was expected, in the "
                    "text that the time's pattern matches, so that text is not checked. If it is "
                    "an answer, let the time's pattern match only the time."
                )

    def _complete(self, control: Result) -> None:
        """Adds to a result of version 0.1.0 what that version did not store."""
        if self.accepts(control, "matched"):
            stored = replace(self.expected, fields=control.fields)
            self.expected = stored if control.whole == control.matched else control
            self.standard.results[self.index] = self.expected
            self.made_by_baseline()
            self.allow_leading_digits()

    def _read_as(self, reading: Reading, example: Result) -> None:
        self.standard.readings[self.index] = reading
        lines = (example.read(r).decode(errors="replace").split("\n") for r in READINGS)
        cuts = [(whole, part) for whole, _, part in zip(*lines, strict=False) if whole != part]
        seen = f" It takes {cuts[0][1][:40]} from {cuts[0][0][:40]}." if cuts else ""
        self.warn(
            f"The pattern {comparison.subject(self.table)} takes only a part of a number, so an "
            f"error in the rest would pass.{seen} Capture all of it with (\\S+), and give `rtol` "
            "if its last digits may vary."
        )

    def _ignore(self, names: list[str]) -> None:
        if names:
            known = self.standard.ignored.get(self.index, [])
            self.standard.ignored[self.index] = sorted({*known, *names})

    def _mismatches(self, got: Result) -> Mismatches:
        table = self.table.model_copy(update={"equals": None})

        def agree(ours: str, theirs: str) -> bool:
            pair = (text.encode(errors="surrogateescape") for text in (ours, theirs))
            return not comparison.difference(table, *pair)

        return beside_time.mismatches(got.fields or (), self.expected.fields or (), agree)

    def _unexplained(self, got: Result) -> Mismatches:
        ignored = self.standard.ignored.get(self.index, ())
        return {name: pair for name, pair in self._mismatches(got).items() if name not in ignored}

    def _is_echo(self, ours: str, theirs: str, config: Config) -> bool:
        """Whether the program only repeats a setting, as in "4 threads took 5 ms"."""
        for name, usual in (self.baseline or {}).items():
            if (spell(config[name]), spell(usual)) == (ours, theirs):
                self.warn(
                    f"The time's pattern matches text that follows the parameter {name}, so that "
                    "text is not checked. If it is an answer, let the pattern match only the time."
                )
                return True
        return False
