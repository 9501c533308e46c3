"""Chooses the one configuration that stands for all those that give the same command.

It is the baseline, or else the one that the database already holds, for this problem or another.
So a fault, which is stored by configuration, is nearly always found under the same name. Where the
database holds a command under several names, they are stored as a group, which shares its faults.
"""

from collections import defaultdict
from collections.abc import Hashable

from autotune.model import FAULTS, Config, Status, Trial
from autotune.store.journal import Journal
from autotune.study.case import Case
from autotune.tuning.identity import Identity


class Duplicates:
    def __init__(self, case: Case, identity: Identity, journal: Journal) -> None:
        self.identity = identity
        self._case = case
        self._journal = journal
        self._names: dict[Hashable, list[Config]] = defaultdict(list)
        """The known configurations of each command. The first stands for the others."""
        self._faults = journal.faults() if identity.merges else {}
        if not identity.merges:
            return
        own = {trial.config: trial for trial in journal.trials()}
        known = [*filter(None, [case.baseline]), *own, *journal.configs_of_other_problems()]
        for config in dict.fromkeys(known):
            self._names[identity.of(config)].append(config)
        if baseline := case.baseline:  # Reports then know if an unlisted one covers a listed one.
            names = self._names[key := identity.of(baseline)]
            if (twin := self._valid_name(key, baseline)) and twin not in names:
                names.append(twin)
        for names in self._names.values():
            if len(names) > 1:
                names.sort(key=lambda config: self._precedence(config, own.get(config)))
        self._store_groups()

    def adopt_trials(self) -> None:
        """Renames each trial that an edit has left out of the study, if its command is still in."""
        for key, names in self._names.items():
            stored = next(filter(None, map(self._journal.find, names)), None)
            if stored is None or stored.config == self._case.baseline:
                continue
            name = self._case.baseline if self._case.baseline in names else None
            name = name or self._valid_name(key, stored.config)
            if name and not self._journal.find(name):
                self._journal.rename(stored, name)
                names[:] = dict.fromkeys([name, *names])
        self._store_groups()

    def representative(self, config: Config) -> Config:
        names = self._names.get(self.identity.of(config)) if self.identity.merges else None
        if not names or names[0] == config:
            return config
        # One that the study no longer allows cannot win, so it must not keep out one that can.
        gives_way = not self._is_usable(names[0]) and self._is_usable(config)
        return config if gives_way else names[0]

    def claim(self, config: Config) -> Config:
        """Like `representative`, for a configuration that is about to be measured."""
        chosen = self.representative(config)
        if self.identity.merges:
            names = self._names[self.identity.of(config)]
            is_new = chosen not in names
            names[:] = dict.fromkeys([chosen, *names])
            if is_new and len(names) > 1:
                self._store_groups()
        return chosen

    def _is_usable(self, config: Config) -> bool:
        """A fault is final, so it settles the command whether or not the study allows that name."""
        case = self._case
        return config == case.baseline or config.key in self._faults or case.holds(config)

    def _precedence(self, config: Config, trial: Trial | None) -> tuple[bool, ...]:
        best = self._journal.verdict.best
        status = trial and trial.status
        preferred = (
            config == self._case.baseline,
            self._is_usable(config),
            trial is not None,
            status in FAULTS,
            bool(best and best.config == config),
            status is Status.OK,
            status is not None,
        )
        return tuple(not holds for holds in preferred)

    def _valid_name(self, key: Hashable, config: Config) -> Config | None:
        """A valid configuration with the same command as one that is not valid any more."""
        case = self._case
        if case.holds(config):
            return None
        values = case.conditions.completed({**case.defaults, **config})
        near = case.conditions.active({n: values[n] for n in case.parameters if n in values})
        if self.identity.of(near) == key and case.holds(near):
            return near
        return (self.identity.listed or {}).get(key)

    def _store_groups(self) -> None:
        self._journal.set_duplicates([names for names in self._names.values() if len(names) > 1])
