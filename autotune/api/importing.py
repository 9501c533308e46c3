"""Takes a log of earlier runs, or hyperfine's JSON, as hints for the search."""

from collections.abc import Mapping
from pathlib import Path

from autotune.errors import AutotuneError, located
from autotune.formats import hyperfine
from autotune.formats.benchlog import Log, read_log
from autotune.formats.command_reader import CommandReader, Wording
from autotune.formats.flag_reader import FlagReader
from autotune.model import Value
from autotune.store import database
from autotune.store.journal import add_hints
from autotune.store.records import Hint
from autotune.study.fields import for_device
from autotune.study.load import Study, read_text
from autotune.study.target_table import TargetTable
from autotune.study.template import Flag, Template
from autotune.targets.registry import target_of

MAX_BYTES = 50_000_000


def import_log(study: Study, path: Path) -> tuple[Log, int]:
    """The log as it was read, and how many of its runs were new to the database."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise AutotuneError(f"{path} is over {MAX_BYTES:,} bytes; import only its timing lines")
    log = _read(study, path)
    if not log.runs:
        return log, 0
    with database.writing(study.database) as engine:
        return log, add_hints(engine, path.name, [Hint(**vars(run)) for run in log.runs])


def _read(study: Study, path: Path) -> Log:
    spec, target = study.spec, target_of(study.spec)
    baseline, problem = for_device(spec.baseline or {}, "gpu"), for_device(spec.problem, "gpu")
    with located(file=str(path)):
        text = read_text(path)
        if hyperfine.is_json(text):
            wording = _wording(target.table, problem)
            if not wording.program:
                raise AutotuneError(f"{study.label} runs no program, as hyperfine's timings do")
            reader = CommandReader(wording, spec.parameters, baseline, problem)
            return hyperfine.read_hyperfine(text, reader, getattr(target.table, "exit_status", 0))
        if not (flags := target.exports({}).flags):
            raise AutotuneError(
                f"{study.label} has no `flags`, so a logged command line cannot be read"
            )
        return read_log(text, FlagReader(flags, spec.parameters, baseline, problem))


def _wording(table: TargetTable, problem: Mapping[str, Value]) -> Wording:
    usages = list(table.usages())
    texts = [(key, text) for key, text, _ in usages if isinstance(text, Template)]
    return Wording(
        program=[text for key, text in texts if key == "program"],
        flags=[flag for _, flag, _ in usages if isinstance(flag, Flag)],
        variables={key.removeprefix("env."): text for key, text in texts if key.startswith("env.")},
        files={
            key.removeprefix("files."): text(problem)
            for key, text in texts
            if key.startswith("files.") and text.names <= problem.keys()
        },
    )
