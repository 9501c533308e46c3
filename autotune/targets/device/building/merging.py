"""Makes one program of several configurations of C source, by renaming what each copy declares.

Each copy must mean what it would mean alone. So the macros are put back after it, and a source is
refused if it can leave anything else behind, or could notice the renaming.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.options import defined_macros
from autotune.targets.device.building.preprocessor.lines import INCLUDES, split_lines
from autotune.targets.device.building.text import (
    code,
    declares_through_macros,
    file_scope_names,
    words,
)

_UNSAFE_WORD = re.compile(
    r"__(COUNTER|func|FUNCTION|PRETTY_FUNCTION)__|__pragma|_*overloadable_*|\w+_at\d+"
)
"""These count across copies, tell a new name, overload a built-in, or end as a copy's names do."""
_SYMBOL_NAME = re.compile(r'asm_*\s*\(\s*"[\w.$]+"\s*\)')
_HARMLESS_PRAGMA = re.compile(
    r"(unroll|nounroll|ivdep|clang\s+loop|promote_to_registers|message)\b"
    r"|OPENCL\s+EXTENSION\s+\w+\s*:\s*enable"
)
"""These end with their statement. An extension that stays enabled only lets more code compile."""
_PRAGMA_OPERATOR = re.compile(r'\b_Pragma\b(?:\s*\(\s*"\s*([^"]*))?')
_ATTRIBUTES = re.compile(r"__attribute_*\s*\(\s*\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)")


def can_merge(compilation: Compilation) -> bool:
    given = defined_macros(compilation.options) | dict(compilation.macros)
    # Numbers cannot hold anything, and without them most configurations share one answer.
    texts = {name: "0" if re.fullmatch(r"-?[\d.]+", text) else text for name, text in given.items()}
    standard = "".join(word for word in compilation.options if word.startswith("-cl-std="))
    defines = "".join(f"#define {name} {text}\n" for name, text in texts.items())
    return _is_mergeable(defines + compilation.source, standard)


def merged(suffixes: Mapping[Compilation, str]) -> str:
    """A compiler without `pop_macro` fails on this text if it loses one of its own macros."""
    changed = sorted({name for one in suffixes for name in _changed_macros(one)})
    note = "".join(f"#ifdef {name}\n#define autotune_had_{name}\n#endif\n" for name in changed)
    save = "".join(f'#pragma push_macro("{name}")\n' for name in changed)
    restore = "".join(
        f'#undef {name}\n#pragma pop_macro("{name}")\n'
        f"#if defined(autotune_had_{name}) && !defined({name})\n#error {name} was lost\n#endif\n"
        for name in changed
    )
    copies = (
        f"{save}{_renaming(compilation, suffix)}{compilation.text}\n\n{restore}"
        for compilation, suffix in suffixes.items()
    )
    return note + "".join(copies)


def _declared(compilation: Compilation) -> frozenset[str]:
    given = {*dict(compilation.macros), *defined_macros(compilation.options)}
    return file_scope_names(compilation.source) - given


def _renaming(compilation: Compilation, suffix: str) -> str:
    names = sorted(_declared(compilation))
    return "".join(f"#undef {name}\n#define {name} {name}{suffix}\n" for name in names)


def _changed_macros(compilation: Compilation) -> set[str]:
    lines = split_lines(compilation.source)
    own = {line.subject for line in lines if line.directive in ("define", "undef")}
    return {*own, *_declared(compilation), *dict(compilation.macros)} - {""}


@lru_cache(maxsize=256)
def _is_mergeable(text: str, standard: str) -> bool:
    return not any(_obstacles(text, standard))


def _obstacles(text: str, standard: str) -> Iterator[bool]:
    lines, declared = split_lines(text), file_scope_names(text)
    yield not declared or any(line.directive in INCLUDES for line in lines)
    yield any(map(_UNSAFE_WORD.fullmatch, words(text))) or bool(_SYMBOL_NAME.search(text))
    # The operator `#` would make a string of a new name.
    yield any(line.directive == "define" and "#" in line.words for line in lines)
    pragmas = [line.text for line in lines if line.directive == "pragma"]
    pragmas += [pragma for line in lines for pragma in _PRAGMA_OPERATOR.findall(line.text)]
    yield not all(map(_HARMLESS_PRAGMA.match, pragmas))
    # Before OpenCL C 1.2, this extension also decides whether `0.5` is a double.
    yield standard.endswith(("1.0", "1.1")) and "cl_khr_fp64" in words(text)
    # A renamed name is a macro, which a condition or an `#undef` would see.
    asking = ("if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "undef")
    yield any(line.directive in asking and line.words & declared for line in lines)
    # A compiler ignores an attribute that it does not know, such as a renamed `aligned`.
    attributes = (re.sub(r"\(.*?\)", " ", found) for found in _ATTRIBUTES.findall(code(text)))
    yield any(declared.intersection(re.findall(r"\w+", names)) for names in attributes)
    # Two definitions of a variable without a value are one variable, and not an error. Renaming
    # misses one that a macro names or declares. OpenCL C has such variables from 2.0 on.
    if re.search(r"CL[23]|\+\+", standard, re.IGNORECASE):
        yield declares_through_macros(text)
