"""A call's `source`: text, bytes, a path, a list of those, or a function that returns the text."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from autotune.api.kernel.arguments import Call, table_of
from autotune.api.kernel.files import Files
from autotune.errors import StudyError, located
from autotune.model import Value
from autotune.study.conditions import read_parameter
from autotune.targets.functions import named_arguments

Piece = str | bytes | PathLike[str]
Source = Piece | Sequence[Piece] | Callable[..., str]


def texts_of(source: Source, example: Callable[[], Mapping[str, Value]]) -> list[str]:
    """The code in which to look for the language and the kernels. It is not what is compiled."""
    if not callable(source):
        return [_bytes_of(piece).decode("latin-1") for piece in _pieces(source)]
    values = example()
    with located(key="source"):
        arguments = named_arguments(source, values)
    try:
        return [str(source(**arguments))]
    except Exception:  # The constraints may exclude these values. If not, a worker reports it.
        return []


def example_values(call: Call, parameters: object, baseline: object) -> dict[str, Value]:
    """The problem with one configuration: the baseline, or each parameter's first value."""
    firsts = {}
    for name, values in table_of(parameters, "parameters").items():
        with located(key=f"parameters.{name}"):
            firsts[name] = read_parameter(values)[0]
    return {**call.problem, **firsts, **table_of(baseline, "baseline")}


def source_keys(source: Source, suffix: str, files: Files, *, join: bool) -> dict[str, Any]:
    """The keys of the target's table that name the source."""
    if not isinstance(join, bool):
        raise StudyError("give the files as a list in `source`, and say join=True", "join")
    if callable(source):
        return {"source": files.function(source, "source")}
    pieces, names = _pieces(source), []
    for number, piece in enumerate(pieces, 1):
        if isinstance(piece, PathLike):
            names.append(str(Path(piece).absolute()))
        else:
            names.append(f"source-{number}{suffix}" if len(pieces) > 1 else f"kernel{suffix}")
            files.contents[names[-1]] = _bytes_of(piece)
    return {"source": names[0]} if len(names) == 1 else {"join" if join else "source": names}


def _pieces(source: object) -> list[Any]:
    return list(source) if isinstance(source, list | tuple) and source else [source]


def _bytes_of(piece: object) -> bytes:
    if isinstance(piece, str):
        return piece.encode(errors="surrogateescape")
    if isinstance(piece, bytes):
        return piece
    if not isinstance(piece, PathLike):
        raise StudyError(
            f"give text, bytes, a pathlib.Path, a list of those or a function, not {piece!r:.60}",
            "source",
        )
    try:
        return Path(piece).read_bytes()
    except OSError as error:
        raise StudyError(f"cannot read {piece}: {error.strerror}", "source") from None
