"""Words the call that goes on with a race where this one stopped."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from autotune.api.options import Options
from autotune.formats.quoting import for_prompt
from autotune.report.commands import QUICK_LABEL
from autotune.store.faults import CALL_LABELS

if TYPE_CHECKING:
    from autotune.study.case import Case


def continuation(
    case: "Case", options: Options, compared: Sequence[str], trials: int | None, time: str
) -> str:
    """Holding the number of `trials` keeps the search from taking the time."""
    study, held = case.study, {} if compared or trials is None else {"trials": trials}
    if study.label in CALL_LABELS:
        arguments = ", ".join([*(f"{n}={v}" for n, v in held.items()), f'time="{time}"'])
        return f"call again with {'the same' if study.names_db else 'a'} `db` and {arguments}"
    if study.label == QUICK_LABEL:
        limits = " ".join(f"--{name} {value}" for name, value in {**held, "time": time}.items())
        return f"run the same `{QUICK_LABEL}` line with `{limits}`"
    flags = [("--db", study.database)] if study.names_db else []
    named: list[tuple[str, object]] = [
        *flags,
        *options.selection,
        *((f"--{name}", value) for name, value in {**held, "time": time}.items()),
    ]
    command = ["autotune", "compare" if compared else "run", study.label, *compared]
    return f"run `{for_prompt([*command, *(str(word) for pair in named for word in pair)])}`"
