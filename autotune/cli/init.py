from pathlib import Path
from typing import Annotated

from typer import Argument

from autotune.cli.printing import show
from autotune.formats.quoting import for_prompt
from autotune.study.bundled import bundled_studies, copy_study, headline


def init(
    name: Annotated[str | None, Argument(help="A bundled study; without one, lists them.")] = None,
    folder: Annotated[Path | None, Argument(metavar="[DIR]", help="By default ./NAME.")] = None,
) -> None:
    """Copy a bundled study with its kernels, to edit."""
    if name is None:
        for known, path in bundled_studies().items():
            show(f"{known:<22}{headline(path)}")
        return
    study = copy_study(name, folder or Path(name))
    show(f"Wrote {study}. Edit it, then: autotune run {for_prompt([str(study)])}")
