"""Takes a log of earlier runs as hints for the search."""

from pathlib import Path

from autotune.errors import AutotuneError, located
from autotune.formats.benchlog import FlagReader, Log, read_log
from autotune.store import database
from autotune.store.journal import add_hints
from autotune.store.records import Hint
from autotune.study.fields import for_device
from autotune.study.load import Study, read_text
from autotune.targets.registry import target_of

MAX_BYTES = 50_000_000


def import_log(study: Study, path: Path) -> tuple[Log, int]:
    """The log as it was read, and how many of its runs were new to the database."""
    spec = study.spec
    flags = target_of(spec).exports({}).flags
    if not flags:
        raise AutotuneError(
            f"{study.label} has no `flags`, so a logged command line cannot be read"
        )
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise AutotuneError(f"{path} is over {MAX_BYTES:,} bytes; import only its timing lines")
    baseline, problem = for_device(spec.baseline or {}, "gpu"), for_device(spec.problem, "gpu")
    with located(file=str(path)):
        log = read_log(read_text(path), FlagReader(flags, spec.parameters, baseline, problem))
    if not log.runs:
        return log, 0
    with database.writing(study.database) as engine:
        return log, add_hints(engine, path.name, [Hint(**vars(run)) for run in log.runs])
