"""A call that has been written out as a study, and the running of it."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autotune.api.options import Options
from autotune.api.running import run_each
from autotune.study.load import Study
from autotune.study.schema import Spec

if TYPE_CHECKING:
    from autotune.api.result import Result
    from autotune.report.findings import Findings


@dataclass(frozen=True)
class Written:
    label: str
    folder: Path
    data: Mapping[str, Any]
    spec: Spec
    rules: Mapping[str, Callable[..., object]]
    run: Mapping[str, Any]
    """The keywords that are about the run, and not about the study."""
    as_result: "Callable[[Findings], Result] | None" = None

    def study(self, db: Path, *, names_db: bool) -> Study:
        parts = self.folder, db, self.data, self.spec, self.rules
        return Study(self.label, *parts, names_db=names_db)

    def tune(self, given: Mapping[str, Any]) -> "Result":
        """`given` holds the call's arguments by name."""
        known = {**given, **self.run}
        chosen = Options(
            known["trials"],
            known["time"],
            known.get("until"),
            known["seed"],
            known["device"],
            known.get("jobs"),
            scheduler=known.get("scheduler"),
        )
        how = given["strategy"], known.get("priors", ()), known.get("confirm", True)

        def run(database: Path) -> "Result":
            study = self.study(database, names_db=given["db"] is not None)
            *_, findings = run_each(study, chosen, *how, given["progress"])
            from autotune.api.result import Result

            return (self.as_result or Result)(findings)

        return _in_own_database(run) if given["db"] is None else run(Path(given["db"]))


def _in_own_database(run: Callable[[Path], "Result"]) -> "Result":
    """The database lasts as long as the result, which reads its trials from it."""
    folder = Path(tempfile.mkdtemp(prefix="autotune-"))
    try:
        result = run(folder / "kernel.sqlite")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    return result
