import json
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

from autotune.cli import options
from autotune.cli.printing import say, show
from autotune.report.units import measured

if TYPE_CHECKING:
    from autotune.model import Trial
    from autotune.report.findings import Findings


def trials(
    study: options.Source,
    logs: Annotated[
        bool, Option("--logs", help="Show each rejection's compiler log or output too.")
    ] = False,
    device: options.Device = None,
    set_: options.Set = None,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """List each configuration tried, in order, with the reason for each rejection."""
    from autotune.api.reading import find
    from autotune.report.problems.columns import each_search
    from autotune.report.problems.overview import Overview

    findings = find(study, db, device, options.settings(set_))
    read = [(own, list(one.finished_trials()), one.logs()) for own, one in each_search(findings)]
    if findings.outdated:
        say(f"warning: {findings.outdated}")
    if as_json:
        entries = [
            own.trial_json(trial)
            | {"log": kept.get(trial.id)}
            | ({"problem": dict(own.search.problem)} if isinstance(findings, Overview) else {})
            for own, finished, kept in read
            for trial in finished
        ]
        print(json.dumps(entries))
        return
    for own, finished, kept in read:
        if isinstance(findings, Overview):
            show(f"{findings.label(own.search.problem)}:")
        _show(own, finished, kept if logs else {})


def _show(findings: "Findings", finished: Sequence["Trial"], logs: Mapping[int, str]) -> None:
    from autotune.report.objective import objective
    from autotune.report.summary import resources

    entries = [findings.trial_json(trial) for trial in finished]
    judged = [
        objective(findings.goal, trial.config, entry["measurements"]) if entry["time_s"] else ""
        for trial, entry in zip(finished, entries, strict=True)
    ]
    width = max((len(text) + 2 for text in judged if text), default=0)
    for number, (trial, entry, text) in enumerate(zip(finished, entries, judged, strict=True), 1):
        time = measured(entry["time_s"]) if entry["time_s"] else ""
        remarks = resources(findings, entry["measurements"]), entry["reason"]
        reason = "".join(f"  {remark}" for remark in remarks if remark)
        if findings.spec.checks and entry["checked"]:
            reason += "  (passed [[checks]])"
        show(f"{number:>5}  {entry['status']:<13}{text:<{width}}{time:>10}  {trial.config}{reason}")
        if trial.id in logs:
            show(textwrap.indent(logs[trial.id], " " * 9 + "| "))
