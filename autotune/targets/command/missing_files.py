"""Points out the values of a parameter that name no file, where its other values do."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from autotune.errors import StudyError
from autotune.model import Config, Value
from autotune.study.fingerprint import listing
from autotune.study.template import Flag, Template
from autotune.targets.backend import Assignment
from autotune.targets.command.beside import Beside
from autotune.targets.command.table import CommandTable

MAX_VALUES = 200


def missing_file_warnings(
    assignment: Assignment, table: CommandTable, config: Config
) -> Iterator[str]:
    beside, parameters = Beside(table, assignment.folder), assignment.parameters
    scope = {**assignment.inputs[0], **config}
    for key, content, _ in table.usages():
        # The build may make what a later command names.
        if key.startswith("templates.") or (table.build and key not in ("build", "flags")):
            continue
        for word in content.words if isinstance(content, Flag) else [content]:
            assert isinstance(word, Template)
            for name in sorted(word.names & parameters.keys()):
                texts = _texts(word, name, parameters[name][:MAX_VALUES], scope)
                missing = [text for text in texts if not beside.exists(text)]
                if len(missing) < len(texts) and (files := list(filter(_is_path, missing))):
                    yield (
                        f"`{word}` names a file beside the study for some values of {name}, but "
                        f"there is none for {listing(files)}. Correct or remove those values."
                    )


def _texts(
    word: Template, name: str, values: Sequence[Value], scope: Mapping[str, Value]
) -> list[str]:
    texts = []
    for value in values:
        with suppress(StudyError):
            texts.append(word({**scope, name: value}))
    return list(dict.fromkeys(texts))


def _is_path(text: str) -> bool:
    return bool(re.search(r"\w\.[A-Za-z]\w*$|\w/\w|^\./", text)) and not Path(text).is_absolute()
