"""Finds the headers that a compiler reads itself, such as the one of `#include MACRO`.

Most headers are part of a source's text by then. For the rest, a missed one would let a stale
result stand, and only a driver knows some conditions. So conditions are ignored here, and a macro
may have any of its definitions.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from autotune.formats.c_types import macro
from autotune.model import Value
from autotune.targets.backend import Assignment
from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.options import defined_macros, include_folders, is_plain
from autotune.targets.device.building.preprocessor.includes import Header, candidates, included_name
from autotune.targets.device.building.preprocessor.lines import (
    INCLUDES,
    Line,
    UnclearSourceError,
    has_includes,
    split_lines,
)
from autotune.targets.device.building.preprocessor.macros import (
    Expander,
    Macro,
    defined_by,
    given_macro,
)
from autotune.targets.device.building.sources import source_folders
from autotune.targets.device.table import KernelTable

MAX_NAMES = 4096
"""How many combinations of definitions are tried for one `#include`."""

_Definitions = Mapping[str, Mapping[Macro | None, None]]


@dataclass(frozen=True)
class Headers:
    paths: frozenset[str] = frozenset()
    digest: str = ""
    folders: tuple[Path, ...] = ()
    """The folders in which they were found, in the order of the search."""
    shadowed: bool = False
    """Whether the working folder, where a driver looks first, has another file of such a name."""

    @property
    def stamp(self) -> str:
        """Ends the source that is compiled, since some drivers cache a build by that text alone."""
        return f"\n\ntypedef int autotune_headers_{self.digest};\n" if self.digest else ""

    @contextmanager
    def findable(self, work: Path) -> Iterator[list[str]]:
        """Gives the options with which a compiler finds these very files."""
        folders = [_plain_name(folder, work) for folder in self.folders]
        start = self.folders[0] if self.shadowed else None
        if not is_plain(str(work)) and any(folder.parent == work for folder in folders):
            start, folders = work, [Path(f.name) if f.parent == work else f for f in folders]
        with chdir(start) if start else nullcontext():
            yield [f"-I {one}" if is_plain(str(one)) else f'-I "{one}"' for one in folders]


class HeaderSearch:
    def __init__(self, assignment: Assignment, table: KernelTable) -> None:
        self._folder = assignment.folder.absolute()
        self._table = table
        self._names = (*table.source, *table.join)

    def folders(self, compilation: Compilation) -> list[Path]:
        """The order starts as in `read_sources`, and goes on to where a driver looks by itself."""
        if not has_includes(compilation.source):
            return []
        own = include_folders(compilation.options)
        outside = include_folders(self._table.outside_options())
        ordered = [
            *((self._folder / name).parent for name in self._names),
            *(self._folder / name for name in ("", *own)),
            *(Path(name).absolute() for name in ("", *own, *outside)),
            *self._source_folders,
        ]
        return list(dict.fromkeys(ordered))

    def given(self, compilation: Compilation) -> dict[str, Macro]:
        """The macros that are defined when the source starts."""
        options = defined_macros([*compilation.options, *self._table.outside_options()])
        return dict(given_macro(*pair) for pair in (*options.items(), *compilation.macros))

    def read_by(
        self, compilation: Compilation, parameters: Mapping[str, Sequence[Value]] | None = None
    ) -> Headers:
        """With `parameters`, it adds the headers that any of their values would name."""
        if not (folders := self.folders(compilation)):
            return Headers()
        given = list(self.given(compilation).items())
        for name, values in (parameters or {}).items():
            given += [given_macro(name, macro(value)) for value in values[:MAX_NAMES]]
        texts = _follow(compilation.source, given, folders)
        used = tuple(folder for folder in folders if any(h.folder == folder for h in texts))
        if not texts:
            return Headers()
        contents = sorted((_full_path(header.path), text) for header, text in texts.items())
        return Headers(
            frozenset(path for path, _ in contents),
            hashlib.sha256(ascii(contents).encode()).hexdigest()[:32],
            used,
            any(header.folder in used and _is_shadowed(header) for header in texts),
        )

    @cached_property
    def _source_folders(self) -> list[Path]:
        return source_folders(
            self._names, self._table.options, self._folder, self._table.most_files
        )


def _follow(
    source: str, given: Sequence[tuple[str, Macro]], folders: Sequence[Path]
) -> dict[Header, str]:
    """A header may define the name of another, so this goes on until no new one turns up."""
    definitions: dict[str, dict[Macro | None, None]] = defaultdict(lambda: {None: None})
    for name, definition in given:
        definitions[name][definition] = None
    includes: list[tuple[Line, Header | None]] = []
    texts: dict[Header, str] = {}
    seen: set[tuple[str, str]] = set()
    looked_up: set[tuple[str, Header | None]] = set()
    new: dict[Header | None, str] = {None: source}
    while new:
        for includer, text in new.items():
            for line in split_lines(text):
                if line.directive == "define":
                    definitions[line.subject][defined_by(line)] = None
                elif line.directive in INCLUDES:
                    includes.append((line, includer))
        new = {}
        for line, includer in includes:
            for name in filter(None, islice(_names(line, definitions, {}), MAX_NAMES)):
                # A library names the same headers many times, and only quotes look beside it.
                lookup = (line.directive + name, includer if name.startswith('"') else None)
                if lookup in looked_up:
                    continue
                looked_up.add(lookup)
                found = candidates(name, includer, folders)
                for header in islice(found, None if line.directive == "include_next" else 1):
                    # Headers that include each other through `..` get ever longer paths.
                    place = (os.path.realpath(header.path.parent), header.path.name)
                    if header not in texts and (place not in seen or header.folder in folders):
                        texts[header] = header.read()
                    if place not in seen:
                        seen.add(place)
                        new[header] = texts[header]
    return texts


def _names(
    line: Line, definitions: _Definitions, chosen: Mapping[str, Macro | None]
) -> Iterator[str | None]:
    """What an `#include` names under each choice of definitions for the macros that it meets."""
    open_choices: list[str] = []

    def lookup(name: str) -> list[Macro] | None:
        if name in definitions and name not in chosen:
            open_choices.append(name)
        definition = chosen.get(name)
        return [definition] if definition else None

    name = None
    with suppress(UnclearSourceError):
        name = included_name(line, Expander(lookup))
    if not open_choices:
        yield name
        return
    for definition in reversed(list(definitions[open_choices[0]])):
        yield from _names(line, definitions, {**chosen, open_choices[0]: definition})


def _full_path(path: Path) -> str:
    """Keeps the links in a path where it can, since a link may be pointed elsewhere later."""
    short, real = os.path.normpath(path), os.path.realpath(path)
    return short if os.path.realpath(short) == real else real


def _is_shadowed(header: Header) -> bool:
    nearer = candidates(f"<{header.name}>", None, [Path()])
    return any(not other.path.samefile(header.path) for other in nearer)


def _plain_name(folder: Path, work: Path) -> Path:
    """Drivers split their options at spaces, and not all of them understand quotes."""
    if is_plain(str(folder)):
        return folder
    link = work / f"headers-{hashlib.sha256(bytes(folder)).hexdigest()[:16]}"
    with suppress(OSError):  # It exists, or this is Windows, where not every user may make one.
        link.symlink_to(folder, target_is_directory=True)
    return link if link.exists() else folder
