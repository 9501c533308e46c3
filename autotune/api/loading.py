"""Finds and reads a study: a TOML file, or the name of a bundled one."""

from pathlib import Path

from autotune.api.problems.listing import read_problems, refuse_unused
from autotune.errors import StudyError, located, suggestion
from autotune.study.bundled import bundled_studies
from autotune.study.load import Study, read_toml
from autotune.targets.registry import read_study


def load_study(name: str | Path, db: str | Path | None = None) -> Study:
    """The database is beside the file, or in the current folder for a bundled study."""
    path = Path(name)
    # A copy that `init` made here shares the bundled study's database, so it is the one meant.
    if not path.is_file() and Path(f"{name}.toml").is_file():
        path = Path(name := f"{name}.toml")
    if path.is_file():
        database = path.with_suffix(".sqlite")
    elif str(name) in bundled_studies():
        path, database = bundled_studies()[str(name)], Path(f"{name}.sqlite")
    elif path.is_dir():
        files = ", ".join(map(str, sorted(path.glob("*.toml")))) or "it has none"
        raise StudyError(f"{name} is a folder; name the study file in it ({files})")
    else:
        known = [*bundled_studies(), *map(str, path.parent.glob("*.toml"))]
        raise StudyError(
            f"there is no file or bundled study `{name}`; {suggestion(str(name), known)}"
        )
    with located(file=str(name)):
        folder = path.parent.absolute()
        written = read_toml(path)
        completed, problems = read_problems(written, folder)
        data, spec = read_study(completed, folder)
        refuse_unused(spec, written.get("problem", {}), folder)
        parts = str(name), folder, Path(db or database), data, spec
        return Study(*parts, names_db=bool(db), file=path, problems=problems)
