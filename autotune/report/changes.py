"""Words a configuration by what sets it apart, since a study can have dozens of parameters."""

import re
from collections.abc import Mapping, Sequence

from autotune.model import Config, Device, Value, spell
from autotune.report.units import plural
from autotune.study.conditions import Conditions
from autotune.study.fields import for_device
from autotune.study.schema import Spec

MAX_NAMED = 6
"""A heading or a line of a list names at most this many parameters."""
_LONG = re.compile(rf"\b(\w+=[^,\s]*,){{{MAX_NAMED},}}\w+=[^,\s]*?(?=[.,:;)]?(\s|$))")


class Changes:
    def __init__(
        self, spec: Spec, parameters: Mapping[str, Sequence[Value]], device: Device
    ) -> None:
        self._parameters = parameters
        conditions = Conditions(
            spec.parameters, for_device(spec.problem, device.type) | device.scope
        )
        written = conditions.active(for_device(spec.baseline or {}, device.type))
        self.baseline = {
            name: next((one for one in parameters.get(name, ()) if _is_same(one, value)), value)
            for name, value in written.items()
        }
        """With each value as the study lists it, which is how the baseline's trial has it."""

    def shown(self, config: Config) -> dict[str, Value]:
        """The parameters that are worth a reader's attention. Every wording starts from these."""
        if self.baseline or len(config) <= MAX_NAMED:
            return dict(config)
        return {n: v for n, v in config.items() if len(self._parameters.get(n, ())) != 1}

    def of(self, config: Config) -> dict[str, Value]:
        """What differs from the baseline. Without one, everything does."""
        return _differing(self.shown(config), self.baseline)

    def is_baseline(self, config: Config) -> bool:
        return bool(self.baseline) and not self.of(config)

    def brief(self, config: Config) -> str:
        """For a line of a list, in the form that `compare` takes."""
        if self.is_baseline(config):
            shown = self.shown(config)
            return f"the baseline ({Config(shown)})" if len(shown) <= MAX_NAMED else "the baseline"
        return _listed(self.of(config))

    def heading(self, config: Config) -> str:
        """Like `brief`, for a summary that goes on to give it `in_full`."""
        if (count := len(self.of(config))) <= MAX_NAMED:
            return self.brief(config)
        if self.baseline:
            return f"{count} of {len(self.shown(config))} parameters changed"
        return f"these {count} settings"

    def shortened(self, text: str) -> str:
        """Leaves the baseline's values out of each long configuration that a sentence spells."""
        usual = {f"{name}={spell(value)}" for name, value in self.baseline.items()}

        def shorten(found: re.Match[str]) -> str:
            changed = [pair for pair in found[0].split(",") if pair not in usual]
            return ",".join(changed) or "the baseline"

        return _LONG.sub(shorten, text)

    def beside(self, config: Config, best: Config) -> str:
        """Another finalist, which is told from the best if it has too many changes to name."""
        changed, apart = self.of(config), _differing(self.shown(config), self.shown(best))
        if len(changed) > MAX_NAMED and 0 < len(apart) < len(changed):
            return f"as the best, but {_listed(apart)}"
        return self.brief(config)

    def in_full(self, config: Config) -> str:
        """Every change, with the value that it replaces."""
        changed = self.of(config)
        text = ", ".join(
            f"{name}={spell(value)}"
            + (f" (was {spell(self.baseline[name]) or 'empty'})" if name in self.baseline else "")
            for name, value in changed.items()
        )
        same = len(self.shown(config)) - len(changed)
        return f"{text}; {plural(same, 'other')} as in the baseline" if same else text


def _is_same(one: Value, another: Value | None) -> bool:
    """A baseline may be written as 64.0 for the value 64, but true is never 1."""
    return one == another and isinstance(one, bool) == isinstance(another, bool)


def _differing(values: Mapping[str, Value], other: Mapping[str, Value]) -> dict[str, Value]:
    return {name: value for name, value in values.items() if not _is_same(value, other.get(name))}


def _listed(values: Mapping[str, Value]) -> str:
    text = str(Config(dict(list(values.items())[:MAX_NAMED])))
    return f"{text} and {len(values) - MAX_NAMED} more" if len(values) > MAX_NAMED else text
