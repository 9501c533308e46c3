"""Writes an Optuna storage in SQLite, for optuna-dashboard and Optuna's own plots."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path

import optuna
import sqlalchemy as sa
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from autotune.errors import AutotuneError
from autotune.formats.dataset import Dataset, Record
from autotune.model import Status, Value, spell


def write_storage(dataset: Dataset, path: Path) -> None:
    """Never replaces a file: the dashboard keeps a user's notes in its storage."""
    with tempfile.TemporaryDirectory(prefix="autotune-") as folder:
        built = Path(folder) / "optuna.db"
        _build(dataset, built)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _copy_to_new(built, path)
        except OSError as error:
            raise AutotuneError(f"cannot write {path}: {error.strerror}") from None


def _copy_to_new(source: Path, path: Path) -> None:
    file = path.open("xb")
    try:
        with closing(file), source.open("rb") as content:
            shutil.copyfileobj(content, file)
    except BaseException:
        path.unlink()
        raise


def _build(dataset: Dataset, path: Path) -> None:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    storage = optuna.storages.RDBStorage(f"sqlite:///{path}")
    try:
        # Optuna commits each trial, and a temporary file need not wait for the disk each time.
        storage.engine.dispose()
        sa.event.listen(storage.engine, "connect", lambda c, _: c.execute("PRAGMA synchronous=0"))
        direction = StudyDirection.MAXIMIZE if dataset.maximize else StudyDirection.MINIMIZE
        study = storage.create_new_study([direction], dataset.name)
        storage.set_study_user_attr(study, "device", dataset.device)
        storage.set_study_user_attr(study, "objective", dataset.objective)
        distributions = {name: _distribution(vs) for name, vs in dataset.parameters.items()}
        for record in dataset.records.values():
            storage.create_new_trial(study, _trial(record, distributions))
    finally:
        storage.remove_session()
        storage.engine.dispose()
        optuna.logging.set_verbosity(verbosity)


def _distribution(values: Sequence[Value]) -> BaseDistribution:
    numbers = [value for value in values if not isinstance(value, bool | str)]
    if len(numbers) < len(values):
        # As text, because Optuna takes true and 1 for the same choice.
        return CategoricalDistribution(list(dict.fromkeys(map(spell, values))))
    low, high = min(numbers), max(numbers)
    log = 0 < low * 8 <= high
    if all(isinstance(number, int) for number in numbers):
        return IntDistribution(int(low), int(high), log=log)
    return FloatDistribution(low, high, log=log)


def _trial(record: Record, distributions: Mapping[str, BaseDistribution]) -> FrozenTrial:
    stopped = TrialState.PRUNED if record.status is Status.CUT_OFF else TrialState.FAIL
    trial = optuna.trial.create_trial(
        state=stopped if record.objective is None else TrialState.COMPLETE,
        value=record.objective,
        params={
            name: spell(value)
            if isinstance(distributions[name], CategoricalDistribution)
            else value
            for name, value in record.config.items()
        },
        distributions={name: distributions[name] for name in record.config},
        user_attrs={
            **record.measurements,
            "status": record.status.value,
            "device": record.device,
            **({"reason": record.reason} if record.reason else {}),
        },
    )
    trial.datetime_start = trial.datetime_complete = datetime.fromtimestamp(record.started_at)
    return trial
