import json
import textwrap
from typing import Annotated

from typer import Option

from autotune.cli import options
from autotune.cli.printing import say, show
from autotune.report.units import measured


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
    from autotune.report.objective import objective
    from autotune.report.summary import resources

    findings = find(study, db, device, options.settings(set_))
    with findings.queries() as stored:
        finished, kept = list(stored.finished_trials()), stored.logs()
    if findings.outdated:
        say(f"warning: {findings.outdated}")
    if as_json:
        print(json.dumps([findings.trial_json(t) | {"log": kept.get(t.id)} for t in finished]))
        return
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
        if logs and trial.id in kept:
            show(textwrap.indent(kept[trial.id], " " * 9 + "| "))
