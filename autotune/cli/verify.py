import json
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from autotune.cli import options
from autotune.cli.printing import show


def verify(
    study: options.Study,
    max_slowdown: Annotated[
        str | None, Option(metavar="5%", help="Fail if it takes this much longer than it did.")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Verify the winner in this exported JSON file.")
    ] = None,
    device: options.Device = None,
    set_: options.Set = None,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Run the winner again against today's files. Exit 1 if it is wrong or too slow."""
    from autotune.api import verifying

    found = verifying.verify(
        study,
        max_slowdown=max_slowdown,
        config=config,
        db=db,
        device=device,
        problem=options.settings(set_),
        progress=True,
    )
    show(json.dumps(found.to_dict()) if as_json else str(found))
    if not found.passed:
        raise Exit(1)
