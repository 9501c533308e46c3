"""Writes an Optuna storage, for optuna-dashboard and Optuna's own plots."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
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
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from autotune.errors import AutotuneError
from autotune.formats.dataset import Dataset, Record
from autotune.model import Status, Value, spell

MAX_CATEGORIES = 1000


def write_storage(dataset: Dataset, path: Path) -> str:
    """Returns what optuna-dashboard takes. Never replaces a file, which may hold a user's notes."""
    is_journal = path.suffix == ".log"
    with tempfile.TemporaryDirectory(prefix="autotune-") as folder:
        built = Path(folder) / "storage"
        with (_journal if is_journal else _database)(built) as storage:
            _fill(storage, dataset)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _copy_to_new(built, path)
        except OSError as error:
            raise AutotuneError(f"cannot write {path}: {error.strerror}") from None
    return str(path.absolute()) if is_journal else _url(path.absolute())


def _url(path: Path) -> str:
    return sa.URL.create("sqlite", database=str(path)).render_as_string()


def _copy_to_new(source: Path, path: Path) -> None:
    file = path.open("xb")
    try:
        with closing(file), source.open("rb") as content:
            shutil.copyfileobj(content, file)
    except BaseException:
        path.unlink()
        raise


@contextmanager
def _journal(path: Path) -> Iterator[BaseStorage]:
    yield JournalStorage(JournalFileBackend(str(path)))


@contextmanager
def _database(path: Path) -> Iterator[BaseStorage]:
    storage = RDBStorage(_url(path))
    # Optuna commits each trial, and a temporary file need not wait for the disk each time.
    storage.engine.dispose()
    sa.event.listen(storage.engine, "connect", lambda c, _: c.execute("PRAGMA synchronous = OFF"))
    try:
        yield storage
    finally:
        storage.remove_session()
        storage.engine.dispose()


def _fill(storage: BaseStorage, dataset: Dataset) -> None:
    direction = StudyDirection.MAXIMIZE if dataset.maximize else StudyDirection.MINIMIZE
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # or it announces the study on stderr
    study = storage.create_new_study([direction], dataset.name)
    optuna.logging.set_verbosity(verbosity)
    storage.set_study_user_attr(study, "device", dataset.device)
    storage.set_study_user_attr(study, "objective", dataset.objective)
    distributions = {name: _distribution(_choices(dataset, name)) for name in dataset.parameters}
    for record in dataset.records.values():
        storage.create_new_trial(study, _trial(record, distributions))


def _choices(dataset: Dataset, name: str) -> Sequence[Value]:
    """Optuna stores all categories with each trial, so a long list is cut to the tried ones."""
    values = dataset.parameters[name]
    if len(values) <= MAX_CATEGORIES or {bool, str}.isdisjoint(map(type, values)):
        return values
    tried = (record.config[name] for record in dataset.records.values() if name in record.config)
    return [values[0], next(value for value in values if isinstance(value, bool | str)), *tried]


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
