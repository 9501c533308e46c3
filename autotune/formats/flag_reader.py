"""Finds the configuration that would have given a command line."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, product

from autotune.errors import StudyError
from autotune.model import Config, Value, spell
from autotune.study.conditions import Conditions
from autotune.study.expression import Expression
from autotune.study.template import Flag, fill_flags
from autotune.study.values import MAX_VALUES, read_value

MAX_GUESSES = MAX_VALUES + 1
Values = dict[str, Value]


class _Listed:
    """A parameter's values, indexed so that reading one takes the same time for any number."""

    def __init__(self, values: Sequence[Value], default: Value) -> None:
        self.default_first = (default, *values)
        self._by_text = {spell(value): value for value in reversed(values)}
        self._numbers = {v: v for v in reversed(values) if not isinstance(v, bool | str)}
        self._kinds = list({type(value): value for value in values}.values())
        self.may_be_empty = "" in self._by_text

    def read(self, text: str) -> Value:
        if text in self._by_text:
            return self._by_text[text]
        value = read_value(text, self._kinds)
        return value if isinstance(value, bool | str) else self._numbers.get(value, value)


class FlagReader:
    def __init__(
        self,
        flags: Sequence[Flag],
        parameters: Mapping[str, Sequence[Value]],
        defaults: Mapping[str, Value],
        constants: Mapping[str, Value],
    ) -> None:
        # A flag that needs a conditional parameter shows whether its condition held.
        conditions = Conditions(parameters, constants)
        self._flags = sorted(map(conditions.spelled_out, flags), key=_specificity, reverse=True)
        self._defaults = conditions.completed(defaults)
        self._constants = constants
        self._first = {name: values[0] for name, values in parameters.items()}
        self._listed = {n: _Listed(v, defaults.get(n, v[0])) for n, v in parameters.items()}
        self._solutions: dict[tuple[str, Config], dict[Value, list[Values]]] = {}
        self._off: dict[tuple[Flag, Config], Values] = {}

    def read(self, words: Sequence[str]) -> Config:
        """The words may start with the program's name."""
        return self.complete(self.spelled(words, skips_program=True))

    def value(self, name: str, text: str) -> Value:
        return self._listed[name].read(text)

    def spelled(
        self, words: Sequence[str], given: Values | None = None, *, skips_program: bool = False
    ) -> Values:
        """The values that the words show, and those that are `given` for the others."""
        values: Values = {}
        absent, rest = list(self._flags), list(words)
        while rest:
            for flag in absent:
                taken = rest[: len(flag.words)]
                if taken and (found := next(self._fits(flag, taken, values), None)) is not None:
                    values |= found
                    absent.remove(flag)
                    del rest[: len(taken)]
                    break
            else:
                if not skips_program or len(rest) < len(words) or rest[0].startswith(("-", "/")):
                    raise StudyError(f"`{' '.join(rest[:2])}` is not among the study's flags")
                del rest[0]
        values = (given or {}) | values
        # A missing flag has the baseline's value; but a switch that is missing was off.
        for flag in absent:
            values |= self._switched_off(flag, values)
        return values

    def complete(self, values: Values) -> Config:
        values = {**self._defaults, **values}
        if missing := [name for name in self._listed if name not in values]:
            raise StudyError(
                f"no value for {', '.join(missing)}, and no [baseline] to take it from"
            )
        return Config({name: values[name] for name in self._listed})

    def _fits(self, flag: Flag, words: Sequence[str], known: Values) -> Iterator[Values]:
        """Plain placeholders are read off; the names inside expressions are looked up."""
        values = dict(known)
        spelled: list[tuple[Expression, str]] = []
        for template, word in zip(flag.words, words, strict=False):
            pieces = template.pieces
            pattern = "".join(re.escape(p) if isinstance(p, str) else "(.*?)" for p in pieces)
            if not (match := re.fullmatch(pattern, word)):
                return
            holes = [piece for piece in pieces if isinstance(piece, Expression)]
            spelled += zip(holes, match.groups(), strict=True)
        with suppress(StudyError):
            for hole, text in spelled:
                if hole.text in self._listed:
                    values.setdefault(hole.text, self.value(hole.text, text))
            for solved in self._solve(spelled, values):
                for guess in self._guesses(flag.names, solved):
                    if len(self._fill(flag, guess)) == len(words):
                        yield guess

    def _solve(self, spelled: Sequence[tuple[Expression, str]], known: Values) -> Iterator[Values]:
        """The values for which each expression gives its text."""
        if not spelled:
            yield known
            return
        hole, text = spelled[0]
        index = self._index(hole, known)
        for result in _readings(text):
            for guess in index.get(result, ()):
                yield from self._solve(spelled[1:], known | guess)

    def _index(self, hole: Expression, known: Values) -> dict[Value, list[Values]]:
        """For each result of the expression, the values that give it. It is made only once."""
        own = {name: known[name] for name in sorted(hole.names) if name in known}
        if (key := (hole.text, Config(own))) not in self._solutions:
            index = self._solutions[key] = {}
            for guess in self._guesses(hole.names, own):
                with suppress(StudyError):
                    index.setdefault(hole({**self._constants, **guess}), []).append(guess)
        return self._solutions[key]

    def _switched_off(self, flag: Flag, known: Values) -> Values:
        """The values with which the flag gives no word: its condition is false, or it is empty."""
        own = {name: known[name] for name in sorted(flag.names) if name in known}
        if (key := (flag, Config(own))) not in self._off:
            listed = self._listed
            empty = {n: "" for n in flag.names if n in listed and listed[n].may_be_empty}
            emptied = [empty | own] if empty else []
            guesses = self._guesses(flag.when.names, own) if flag.when else emptied
            self._off[key] = next((v for v in guesses if not any(self._fill(flag, v))), {})
        return self._off[key]

    def _guesses(self, names: frozenset[str], known: Values) -> Iterator[Values]:
        unknown = [name for name in self._listed if name in names and name not in known]
        choices = [self._listed[name].default_first for name in unknown]
        for guess in islice(product(*choices), MAX_GUESSES):
            yield known | dict(zip(unknown, guess, strict=True))

    def _fill(self, flag: Flag, values: Values) -> list[str]:
        return fill_flags([flag], {**self._constants, **self._first, **values})


def _readings(text: str) -> Iterator[Value]:
    """The text itself, and the number or the boolean that it spells."""
    yield text
    for kind in (0, True):
        with suppress(StudyError):
            yield read_value(text, [kind])
            return


def _specificity(flag: Flag) -> int:
    return sum(len(piece) for word in flag.words for piece in word.pieces if isinstance(piece, str))
