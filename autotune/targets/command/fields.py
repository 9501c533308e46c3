"""The kinds of value that only a `[command]` table has."""

from pathlib import PurePosixPath, PureWindowsPath
from typing import Annotated

from autotune.errors import StudyError
from autotune.model import Value
from autotune.study import values
from autotune.study.fields import parsed_by
from autotune.study.template import Template


def _inside(raw: object) -> str:
    name = str(raw)
    if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts or name in ("", "."):
        raise StudyError(f"`{name}` must be a relative path that stays inside the run folder")
    return str(PurePosixPath(name))


def _argv(raw: object) -> tuple[Template, ...]:
    if not isinstance(raw, list) or not raw:
        raise StudyError('give a list of words, such as ["./app", "-v"]; no shell reads it')
    return tuple(Template(w if isinstance(w, str) else str(values.value(w))) for w in raw)


Inside = Annotated[str, parsed_by(_inside, str)]
Argv = Annotated[tuple[Template, ...], parsed_by(_argv, list[Value])]
