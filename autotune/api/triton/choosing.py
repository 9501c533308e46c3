"""Finds the configuration for one call: in the database, by tuning, or else by a guess.

What only tuning needs is imported late, so that a process with stored results starts quickly.
"""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch
import triton

from autotune.api.triton.identity import subject_of
from autotune.api.triton.launch_record import LaunchRecord, turn
from autotune.api.triton.outcome import Measured, Tuning
from autotune.api.triton.publishing import publish_stored, publish_tuning
from autotune.api.triton.settings import Settings
from autotune.api.triton.stored import Stored, Subject, read_neighbours, read_stored
from autotune.errors import AutotuneError, DeviceError, RunError
from autotune.model import Config, Status
from autotune.targets.triton.call import Call
from autotune.targets.triton.configs import named_configs
from autotune.targets.triton.copies import address_holder, foreign_array, tensors_in
from autotune.targets.triton.source import Source
from autotune.targets.triton.timers import is_capturing, wait_for_device

_unwritable: set[Path] = set()
"""The databases that a warning has named already."""


@dataclass(frozen=True)
class Choice:
    config: triton.Config | None
    """None means that only Triton's own autotuner can tune this call."""
    is_final: bool = True
    """If not, the configuration is a stand-in until a later call can tune the key."""
    warnings: Sequence[str] = ()
    wrong: Sequence[triton.Config] = ()
    """These must no longer serve the kernel's other keys."""


class Chooser:
    def __init__(self, call: Call, key: Hashable, settings: Settings) -> None:
        self._call = call
        self._key = key
        self._settings = settings
        self._configs = named_configs(call.pruned())
        self._faults: Mapping[Config, Measured] = {}

    def choose(self) -> Choice:
        """A fault on the device or a failed reference raises. Any other failure only warns."""
        if len(self._configs) == 1 and not self._settings.reference:
            return Choice(next(iter(self._configs.values())))
        try:
            return self._choose()
        except (torch.OutOfMemoryError, MemoryError):
            why = "there is no memory for copies of its arguments"
        except Exception as error:
            if isinstance(error, AutotuneError if self._settings.reference else DeviceError):
                raise
            why = f"{type(error).__name__}: {str(error).strip()}".splitlines()[0]
        # By now the exception is gone, and with it the copies that it kept alive.
        return Choice(self._first_that_loads(), False, [f"It runs untuned, because {why}."])

    def _choose(self) -> Choice:
        call, database = self._call, self._settings.database
        source, subject = subject_of(call, list(self._configs), self._settings)
        if known := self._recall(read_stored(database, subject)):
            return known
        if not call.can_launch_trials:
            return self._guess(subject)
        if name := foreign_array(call.named) or (
            source.makes_pointers and address_holder(call.named)
        ):
            why = f"`{name}` points to memory that cannot be copied"
            return Choice(
                None, warnings=[f"Triton's own autotuner tunes it, unchecked, because {why}."]
            )
        # The device may be waiting for another rank, which must not be waiting for our lock.
        wait_for_device(call.tuner.fn)
        with turn(database, subject) as record:
            # Another process may have tuned it in the meantime.
            return self._recall(read_stored(database, subject)) or self._tune(
                source, subject, record
            )

    def _recall(self, stored: Stored) -> Choice | None:
        self._faults = stored.faults
        if stored.best is None:
            return None
        publish_stored(self._call.tuner, self._key, self._configs, stored)
        return Choice(self._configs[stored.best], warnings=stored.warnings)

    def _guess(self, subject: Subject) -> Choice:
        from autotune.api.triton.tuning import favourites

        likely = favourites(read_neighbours(self._settings.database, subject), subject)
        warning = (
            "It runs untuned in a CUDA graph. Call it once with the same key before the capture."
        )
        return Choice(self._first_that_loads(likely), False, [warning] * is_capturing())

    def _tune(self, source: Source, subject: Subject, record: LaunchRecord) -> Choice:
        from autotune.api.triton.tuning import tune

        call, configs = self._call, self._configs
        tuning = tune(call, configs, subject, source, self._settings, record, self._faults)
        publish_tuning(call.tuner, self._key, configs, tuning)
        best, warnings = tuning.verdict.best, list(tuning.verdict.warnings)
        if not tuning.is_blank:
            warnings += self._store(subject, tuning, record)
        wrong = [configs[c] for c, own in tuning.trials.items() if own.status is Status.WRONG]
        if best is None and wrong and self._settings.reference:
            problem = f"no configuration of {subject.kernel} agrees with the reference."
            raise RunError(" ".join([problem, *tuning.verdict.warnings]))
        if best is None and wrong:
            warnings.append("No configuration passed, so the first that runs is used all the same.")
            return Choice(wrong[0], False, warnings)
        if best is None:  # The launch then raises what Triton itself would.
            return Choice(next(iter(configs.values())), False, warnings)
        # A call without any elements to work on is nothing to warn of.
        if tuning.is_blank and all(one.tensor.numel() for one in tensors_in(call.named)):
            warnings.append(
                "It wrote nothing but zeros or NaN, so a wrong configuration would not show. The "
                "first one is used until a call has real data."
            )
        return Choice(configs[best.config], not tuning.is_blank, warnings, wrong)

    def _store(self, subject: Subject, tuning: Tuning, record: LaunchRecord) -> list[str]:
        """Returns a warning if the result could not be stored. It is used all the same."""
        from autotune.api.triton.storing import store

        database = self._settings.database
        try:
            store(database, subject, tuning)
        except Exception as error:
            if database in _unwritable:
                return []
            _unwritable.add(database)
            why = str(error).replace("--db", "`db=`")
            return [f"Results are kept only until this process ends: {why}"]
        if tuning.verdict.best:
            record.clear()
        return []

    def _first_that_loads(self, likely: Sequence[Config] = ()) -> triton.Config:
        """Those that have failed on another key come last."""
        order = sorted(dict.fromkeys([*likely, *self._configs]), key=self._faults.__contains__)
        for config in order:
            with suppress(Exception):
                # Asking for the launcher loads the kernel, which fails if it does not fit.
                getattr(self._call.compile(self._configs[config]), "run", None)
                return self._configs[config]
        return self._configs[order[0]]
