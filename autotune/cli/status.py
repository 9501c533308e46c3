from autotune.cli import options
from autotune.cli.printing import show_verdicts


def status(
    study: options.Source,
    device: options.Device = None,
    set_: options.Set = None,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Show the progress and the current verdict, also while a run goes on."""
    from autotune.api.reading import find

    show_verdicts([find(study, db, device, options.settings(set_))], study, db, as_json)
