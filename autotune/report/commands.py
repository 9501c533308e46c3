"""The command lines that a summary or a page suggests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from autotune.formats.quoting import for_prompt
from autotune.model import Config, Value, spell
from autotune.store.faults import CALL_LABELS

if TYPE_CHECKING:
    from autotune.report.findings import Findings

QUICK_LABEL = "autotune quick"
"""The label of a study that was typed as one line, and so has no file to name."""


@dataclass(frozen=True)
class Invocation:
    """How the user named a result. As text, it names the same result to another command."""

    study: str
    db: Path | None = None
    device: str | int | None = None
    assignments: Sequence[str] = ()
    """What follows each `--set`."""

    def __str__(self) -> str:
        flags = [("--db", self.db), ("--device", self.device)]
        flags += [("--set", text) for text in self.assignments]
        words = (str(word) for pair in flags if pair[1] is not None for word in pair)
        return for_prompt([self.study, *words])

    def of_problem(self, problem: Mapping[str, Value]) -> "Invocation":
        return replace(self, assignments=[f"{n}={spell(value)}" for n, value in problem.items()])

    @property
    def without_set(self) -> "Invocation":
        """A reader's `--set` may have picked only some of the problems that a run was about."""
        return replace(self, assignments=())


def default_invocation(findings: "Findings") -> Invocation:
    """Names the study for a reader who has not named it on a command line."""
    label = findings.search.label
    if not has_file(findings):
        return Invocation(str(findings.db))
    is_beside = Path(label).with_suffix(".sqlite").absolute() == findings.db
    return Invocation(label, None if is_beside else findings.db)


def has_file(findings: "Findings") -> bool:
    labels = *CALL_LABELS, QUICK_LABEL
    return not (findings.search.label in labels or findings.target.is_tuned_by_its_caller)


def continuing(findings: "Findings", study: Invocation) -> str | None:
    """The command that goes on with the last run. It leaves out `--until`, which may be past."""
    settings = findings.last_run.settings
    if line := settings.get("line"):
        return str(line)
    time = _differing(settings, {"time": None})
    if "compare" in settings and findings.state != "done" and not findings.is_stale:
        return _command(findings, "compare", study.without_set, [*time, *settings["compare"]])
    words = [*_strategy(findings), *_trials(findings), *time]
    if findings.widened and findings.spec.problems and not findings.is_open:
        # The last run may have been about only some of the problems that need the wider search.
        return _command(findings, "run", study, words, repeats_set=False)
    return _command(findings, "run", study.without_set, words)


def searching_further(findings: "Findings", study: Invocation, trials: int) -> str | None:
    return _command(findings, "run", study, [*_strategy(findings), "--trials", str(trials)])


def comparing(findings: "Findings", study: Invocation, configs: Sequence[Config]) -> str | None:
    return _command(findings, "compare", study, list(map(str, configs)))


def _strategy(findings: "Findings") -> list[str]:
    settings, table = findings.last_run.settings, findings.spec.search
    named = {} if settings.get("strategy") == "custom" else {"strategy": table.strategy}
    return _differing(settings, named | {"seed": table.seed})


def _trials(findings: "Findings") -> list[str]:
    """The last run's number, or enough for a wider space, unless the study's own will do."""
    in_study = findings.spec.search.trials_for(findings.search.device.type)
    trials = findings.last_run.settings.get("trials")
    if findings.widened and findings.widened.sets_trials:
        return []
    if findings.widened and trials:
        trials = max(trials, 2 * findings.trials_spent)
    return _differing({"trials": trials}, {"trials": in_study})


def _differing(settings: Mapping[str, object], usual: Mapping[str, object]) -> list[str]:
    given = (name for name in usual if settings.get(name) not in (None, usual[name]))
    return [word for name in given for word in (f"--{name}", str(settings[name]))]


def _command(
    findings: "Findings",
    name: str,
    study: Invocation,
    words: Sequence[str],
    *,
    repeats_set: bool = True,
) -> str | None:
    """It repeats what the last run chose to measure on, unless the reader has chosen otherwise."""
    if not has_file(findings):
        return None
    assigned = {text.partition("=")[0] for text in study.assignments}

    def is_overridden(flag: str, value: str) -> bool:
        if flag == "--set":
            return not repeats_set or value.partition("=")[0] in assigned
        return flag == "--device" and study.device is not None

    selection = findings.last_run.settings.get("selection", ())
    flags = [word for pair in selection if not is_overridden(*pair) for word in pair]
    return f"autotune {name} {_by_file(findings, study)} {for_prompt([*flags, *words])}".strip()


def _by_file(findings: "Findings", study: Invocation) -> Invocation:
    """A command that measures needs the study's file, where the user named only its database."""
    named, label = Path(study.study), Path(findings.search.label)
    if named.absolute() != findings.db:
        return study
    beside = named.with_name(label.name)  # The run may have been started in another folder.
    is_moved = beside.is_file() and not label.is_file()
    return replace(study, study=str(beside) if is_moved else findings.search.label, db=named)
