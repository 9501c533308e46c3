"""What `verify` leaves in the study's own database. Each function returns any warning."""

from dataclasses import replace
from pathlib import Path

from autotune.api.session import system_facts
from autotune.errors import StoreError
from autotune.model import FAILED_AS_BASELINE, FAULTS, Config, Trial
from autotune.store import database, queries
from autotune.store.journal import Journal
from autotune.store.matching import match
from autotune.study.case import Case
from autotune.targets.registry import target_of
from autotune.tuning.duplicates import Duplicates
from autotune.tuning.identity import Identity


def store_fault(path: Path, scratch: Path, case: Case, failed: Trial) -> list[str]:
    """Keeps every command from handing the configuration out.

    The stored verdict stays as it is, so that verifying again is about the same configuration.
    """
    if failed.status not in FAULTS:
        return []
    with database.reading(scratch) as connection:
        own = next(s for s in queries.searches(connection) if s.problem == case.problem)
        files = queries.files(connection, own.id)
    settings: dict[str, object] = {"verify": str(failed.config)}
    if not _won_before_an_edit(path, case, failed.config):
        settings["aside"] = True
    try:
        with database.writing(path) as engine, engine.connect() as connection:
            journal = Journal(connection, case, settings, system_facts())
            journal.add_files(files)
            identity = Identity(case, target_of(case.spec))
            journal.set_count(identity.count)
            config = Duplicates(case, identity, journal).claim(failed.config)
            trial = replace(journal.start(config), status=failed.status, reason=failed.reason)
            if config == case.baseline:  # A run tries its baseline again.
                trial = replace(trial, checks=trial.checks | {FAILED_AS_BASELINE})
            journal.save(trial)
            journal.commit()
            journal.end("done", {})
    except StoreError as error:
        return [f"The failure could not be stored, so the database may still export it: {error}"]
    return []


def restore_result(path: Path, case: Case, passed: Config) -> list[str]:
    """Once a bad edit has been undone, this makes the result from before it the latest again."""
    with database.reading(path) as connection:
        latest, own = next(iter(queries.searches(connection)), None), match(connection, case).own
        if not (latest and own and own.id != latest.id and own.verdict.best):
            return []
        failed = queries.Queries(connection, latest.id, ()).runs()[-1].settings.get("verify")
    if not failed or latest.verdict.best or own.verdict.best.config != passed:
        return []
    try:
        with database.writing(path) as engine, engine.connect() as connection:
            journal = Journal(connection, case, {"restored": str(passed)}, system_facts())
            journal.set_count(Identity(case, target_of(case.spec)).count)
            journal.commit()
            journal.end("done", {})
    except StoreError as error:
        return [f"The database still holds the earlier failure as its latest result: {error}"]
    return []


def _won_before_an_edit(path: Path, case: Case, config: Config) -> bool:
    """`lookup` reads no files, so only a later search can tell it that such a winner is stale."""
    with database.reading(path) as connection:
        for search in queries.searches(connection):
            if (best := search.verdict.best) and best.config == config:
                named = any(
                    search.parts.get(name, part) != part for name, part in case.parts.items()
                )
                seen = case.changed_among(queries.files(connection, search.id))
                return search.device.name == case.device.name and bool(named or seen)
    return False
