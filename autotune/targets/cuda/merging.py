"""Writes the text that is compiled: one configuration, or several with a namespace each."""

import re
from collections.abc import Mapping
from functools import lru_cache

from autotune.targets.cuda.host_code import MISSING_FUNCTION
from autotune.targets.cuda.includes import includes_of, sets_up_headers
from autotune.targets.cuda.language import kernel_names
from autotune.targets.cuda.options import macros_in
from autotune.targets.cuda.signatures import DESCRIBING_HEADER
from autotune.targets.cuda.standard_headers import implied_headers
from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.text import code, macro_names, words

REQUEST_FILE = "<launch>"
"""What the compiler's messages call the lines that name a launch's kernel."""

_STATEFUL = frozenset({"__constant__", "__managed__", "__COUNTER__", "push_macro", "pop_macro"})
_DEVICE_VARIABLE = re.compile(r"\b__device__\b[^;(){}#]*[;=]")
_LASTING_PRAGMA = re.compile(r"#[ \t]*pragma[ \t]+(pack|nv_abi)\b")
_FUNCTION = re.compile(r"[\w>*&]\s*\b([A-Za-z_]\w*)\s*\((?:[^;{}()]|\([^;{}()]*\))*\)\s*\{")
_NOT_FUNCTIONS = frozenset({"if", "for", "while", "switch", "constexpr", "operator", "noexcept"})


def pointer_name(number: int, suffix: str = "") -> str:
    """The constant that points to one of the kernels that a compilation asks for."""
    return f"{namespace(suffix)}::autotune_kernel{number}"


def namespace(suffix: str) -> str:
    return f"autotune{suffix}" if suffix else ""


def given_words(compilation: Compilation) -> frozenset[str]:
    """The names that reach the source from outside, in macros and in the kernels' names."""
    given = " ".join([*_macros(compilation).values(), *compilation.instantiated])
    return frozenset(re.findall(r"\b[A-Za-z_]\w*", given))


def preamble(compilation: Compilation) -> str:
    """The start of the text, which most configurations of a study have in common."""
    macros = _macros(compilation)
    implied = implied_headers(compilation.source, given_words(compilation))
    headers = [DESCRIBING_HEADER, *implied, *includes_of(compilation.source).leading]
    early = {name: value for name, value in macros.items() if sets_up_headers(name)}
    return _defines(early) + "".join(f"#include <{name}>\n" for name in dict.fromkeys(headers))


def alone(compilation: Compilation) -> str:
    """What follows the preamble. The kernels are named last, where all macros are defined."""
    pointers = (
        f"constexpr auto autotune_kernel{number} = &{' '.join(kernel.split())};\n"
        for number, kernel in enumerate(compilation.instantiated)
    )
    return (
        f"__device__ void {MISSING_FUNCTION}();\n{_defines(_macros(compilation))}"
        f'#line 1 "<source>"\n{compilation.source}\n\n#line 1 "{REQUEST_FILE}"\n{"".join(pointers)}'
    )


def can_merge(compilation: Compilation) -> bool:
    """Whether a copy has no variables to set, and can leave nothing behind for the next one."""
    return _can_merge(compilation.source) and not any(
        sets_up_headers(name) for name, _ in compilation.macros
    )


def merged(suffixes: Mapping[Compilation, str]) -> str:
    # In a namespace, a source's own `min` would hide the toolkit's instead of overloading it, and
    # a call could silently go to another function. These lines make such a build fail instead.
    names = sorted({name for one in suffixes for name in _functions(one.source)})
    guards = (f"#ifndef {name}\nnamespace {name} {{}}\n#endif\n" for name in names)
    return "".join([*(_copy(*pair) for pair in suffixes.items()), *guards])


def _copy(compilation: Compilation, suffix: str) -> str:
    source = compilation.source
    changed = {name.partition("(")[0] for name in _macros(compilation)} | macro_names(source)
    changed |= set(re.findall(r"#\s*undef\s+(\w+)", code(source)))
    # A namespace does not change the symbol of an `extern "C"` kernel.
    renamed = {name: name + suffix for name in kernel_names(source) if name not in changed}
    saved = sorted({*changed, *renamed})
    return "".join(
        [
            *(f'#pragma push_macro("{name}")\n' for name in saved),
            f"namespace {namespace(suffix)} {{\n{_defines(renamed)}{alone(compilation)}}}\n",
            *(f'#undef {name}\n#pragma pop_macro("{name}")\n' for name in saved),
        ]
    )


@lru_cache(maxsize=256)
def _can_merge(source: str) -> bool:
    return not (
        _STATEFUL & words(source)
        or _DEVICE_VARIABLE.search(code(source).replace("operator", "("))
        or _LASTING_PRAGMA.search(source)
        or includes_of(source).has_others
    )


@lru_cache(maxsize=256)
def _functions(source: str) -> frozenset[str]:
    return frozenset(_FUNCTION.findall(code(source))) - _NOT_FUNCTIONS - macro_names(source)


def _macros(compilation: Compilation) -> dict[str, str]:
    return macros_in(compilation.options) | dict(compilation.macros)


def _defines(macros: Mapping[str, str]) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in macros.items())
