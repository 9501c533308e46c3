from typing import Annotated

from typer import Option

from autotune.cli import options
from autotune.cli.printing import show_verdicts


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

    if watch:
        from autotune.api.following import follow
        from autotune.cli.watching import show_changes

        return show_changes(follow(study, db, device, options.settings(set_)), study, db, as_json)
    return show_verdicts([find(study, db, device, options.settings(set_))], study, db, as_json)
