import json
from typing import Annotated

from typer import Option

from autotune.cli import options
from autotune.cli.printing import show, show_verdicts


def status(
    study: options.Source,
    device: options.Device = None,
    set_: options.Set = None,
    db: options.Db = None,
    as_json: options.Json = False,
    watch: Annotated[bool, Option("--watch", help="Follow a run until it ends.")] = False,
) -> None:
    """Show the progress and the current verdict, also while a run goes on."""
    from autotune.api.reading import find
    from autotune.report.commands import Invocation

    named = Invocation(study, db, device, set_ or ())
    if watch:
        from autotune.api.following import follow
        from autotune.cli.watching import show_changes

        return show_changes(follow(study, db, device, options.settings(set_)), named, as_json)
    findings = find(study, db, device, options.settings(set_))
    if findings.target.is_tuned_by_its_caller:
        from autotune.api.triton.listing import describe_kernels, list_kernels

        if len(kernels := list_kernels(findings.db, device, options.settings(set_))) > 1:
            if as_json:
                return print(json.dumps(findings.as_json() | {"kernels": kernels}))
            return show(describe_kernels(kernels, named))
    return show_verdicts([findings], named, as_json)
