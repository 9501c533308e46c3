"""A call's `source`: text, bytes, a path, a function that returns the text, or a list of those."""

import re
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from autotune.api.calls.files import Files
from autotune.api.calls.values import table_of
from autotune.api.kernel.arguments import Call
from autotune.errors import StudyError, located
from autotune.study.conditions import read_parameter
from autotune.targets.device.building.sources import read_sources
from autotune.targets.functions import named_arguments

Piece = str | bytes | PathLike[str] | Callable[..., str | bytes]
Source = Piece | Sequence[Piece]


class Sources:
    """The pieces that are each a program, and those that are joined into one."""

    def __init__(
        self, source: object, join: object, example: Callable[[], Mapping[str, Any]]
    ) -> None:
        self._alone = [] if join is True else _pieces(source)
        self._joined = _pieces(source if join is True else join) if join else []
        self._all = [*self._alone, *self._joined]
        self.failure: str | None = None
        """What a function raised for the example's values."""
        contents = (self._sample(p, example()) if callable(p) else _bytes_of(p) for p in self._all)
        self.texts = [content.decode("latin-1") for content in contents]
        """The code in which to look for the language and the kernels. It is not compiled."""

    @property
    def is_generated(self) -> bool:
        return any(map(callable, self._all))

    def with_headers(self) -> list[str]:
        """The files with what they include, where a macro may stand for a word of the language."""
        paths = [Path(piece).absolute() for piece in self._all if isinstance(piece, PathLike)]
        with located(key="source"):
            return [read_sources([p.name], (), p.parent)[p.name] for p in paths]

    def keys(self, suffix: str, files: Files) -> dict[str, Any]:
        """The keys of the target's table that name the source."""
        names = []
        for number, piece in enumerate(self._all, 1):
            stem = f"source-{number}" if len(self._all) > 1 else "source"
            if callable(piece):
                names.append(files.function(piece, stem))
            elif isinstance(piece, PathLike):
                names.append(str(Path(piece).absolute()))
            else:
                names.append(f"{stem if len(self._all) > 1 else 'kernel'}{suffix}")
                files.contents[names[-1]] = _bytes_of(piece)
        if len(names) == 1:
            return {"source": names[0]}
        keys = {"source": names[: len(self._alone)], "join": names[len(self._alone) :]}
        return {key: own for key, own in keys.items() if own}

    def _sample(self, function: Callable[..., object], offered: Mapping[str, Any]) -> bytes:
        with located(key="source"):
            arguments = named_arguments(function, offered)
        try:
            returned = function(**arguments)
        except Exception as error:  # It may need the device, or other values.
            self.failure = repr(error)
            return b""
        if not isinstance(returned, str | bytes):
            raise StudyError(f"the function should return text, not {returned!r:.60}", "source")
        return _bytes_of(returned)


def _pieces(source: object) -> list[Any]:
    return list(source) if isinstance(source, list | tuple) and source else [source]


def example(call: Call, parameters: object, baseline: object) -> dict[str, Any]:
    """What a function is offered for the baseline, or else for each parameter's first value."""
    config = {}
    for name, values in table_of(parameters, "parameters").items():
        with located(key=f"parameters.{name}"):
            config[name] = read_parameter(values)[0]
    config |= table_of(baseline, "baseline")
    return {**call.problem, **config, "config": config, "device": None}


def _bytes_of(piece: object) -> bytes:
    if isinstance(piece, str) and re.fullmatch(r"(?!//)[\w./\\:~-]+\.(cl|cuh?|h|c|cpp)", piece):
        raise StudyError(
            f"a string is taken as code; for a file, give pathlib.Path({piece!r})", "source"
        )
    if isinstance(piece, str):
        return piece.encode(errors="surrogateescape")
    if isinstance(piece, bytes):
        return piece
    if not isinstance(piece, PathLike):
        raise StudyError(
            f"give text, bytes, a pathlib.Path, a function or a list of those, not {piece!r:.60}",
            "source",
        )
    try:
        return Path(piece).read_bytes()
    except OSError as error:
        raise StudyError(f"cannot read {piece}: {error.strerror}", "source") from None
