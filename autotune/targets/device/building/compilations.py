"""Works out the program that one launch needs."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from autotune.errors import StudyError, suggestion
from autotune.formats.c_types import macro
from autotune.model import Config
from autotune.study.inactive import fill_active
from autotune.targets.backend import Assignment
from autotune.targets.device.building.generated import generated, offered_values
from autotune.targets.device.building.line_numbers import with_true_numbers
from autotune.targets.device.building.options import forced_headers
from autotune.targets.device.building.text import may_use, words
from autotune.targets.device.launches import LaunchTable
from autotune.targets.device.table import KernelTable


@dataclass(frozen=True)
class Compilation:
    """One program to build. Configurations share it if they agree on every macro that it uses."""

    source: str
    macros: tuple[tuple[str, str], ...]
    options: tuple[str, ...]
    instantiated: tuple[str, ...] = ()
    """The kernels that the compiler makes only when it is asked for them, such as templates."""

    @property
    def text(self) -> str:
        return "".join(f"#define {name} {value}\n" for name, value in self.macros) + self.source

    @cached_property
    def key(self) -> str:
        whole = repr((self.text, self.options, self.instantiated))
        return hashlib.sha256(whole.encode()).hexdigest()[:32]


def compilation_for(
    assignment: Assignment,
    table: KernelTable,
    launch: LaunchTable,
    config: Config,
    input: int,
    input_sizes: Mapping[str, int],
) -> Compilation:
    """Raises `UndefinedError` if a macro or an option has no value for this configuration."""
    constants = assignment.inputs[input]
    scope = {**constants, **config}
    own = {name: macro(value) for name, value in fill_active(launch.defines, scope).items()}
    macros = table.macros(config, constants) | own
    options = tuple(table.build_options(scope))
    texts = [_text_of(names, assignment, table, config, input) for names in table.programs]
    source = _source_of(table, texts, table.function_of(launch.kernel))
    if forced := forced_headers(options):
        source = "".join(f'#include "{name}"\n' for name in forced) + source
    instantiated = table.instantiated(launch.kernel)
    outside = " ".join([*options, *macros.values(), *instantiated])
    given = frozenset(re.findall(r"\b[^\W\d]\w*", outside))
    used = [(name, value) for name, value in macros.items() if may_use(source, name, given)]
    implied = launch.implied_macros({**scope, **input_sizes}, words(source)).items()
    used += [(n, macro(value)) for n, value in implied if n not in macros]
    return Compilation(source, tuple(used), options, instantiated)


def _text_of(
    names: Sequence[str], assignment: Assignment, table: KernelTable, config: Config, input: int
) -> str:
    def part(name: str) -> str:
        if name in assignment.sources:
            return assignment.sources[name]
        key = f"{table.key}.{'source' if name in table.source else 'join'}"
        return generated(assignment, name, key, offered_values(assignment, config, input))

    return _joined(*map(part, names))


@lru_cache(maxsize=256)
def _joined(*parts: str) -> str:
    """An empty line ends a part whose last line is continued. Some drivers stop at a NUL."""
    return with_true_numbers("\n\n".join(parts).replace("\0", " "))


def _source_of(table: KernelTable, sources: Sequence[str], kernel: str) -> str:
    holding = [text for text in sources if kernel in words(text)]
    if not holding and len(sources) > 1:
        known = [name for text in sources for name in table.kernel_names(text)]
        raise StudyError(f"no source has a kernel `{kernel}`; {suggestion(kernel, known)}")
    defining = [text for text in holding if kernel in table.kernel_names(text)]
    return [*defining, *holding, *sources][0]
