"""Asks the compiler what types a kernel's arguments have.

A driver gives each type's name as the source spells it. For a name that is not OpenCL's own, a
small kernel is appended to the source, which writes out the type's size and what it is the same as.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyopencl as cl

from autotune.formats.c_types import C_TYPES
from autotune.targets.backend import Rejection
from autotune.targets.device.plans import Compilation, Launch
from autotune.targets.device.signatures import (
    Declaration,
    Element,
    Signature,
    SignatureCache,
    all_macros,
)
from autotune.targets.device.text import macro_names
from autotune.targets.opencl.programs import Programs

_NUMBERS = {c: dtype for dtype, c in C_TYPES.items() if np.dtype(dtype).kind != "c"}
_BUILT_IN = {
    name: Element(np.dtype(dtype).itemsize * (4 if width == 3 else width), dtype, width, name)
    for c, dtype in _NUMBERS.items()
    for width in (1, 2, 3, 4, 8, 16)
    for name in [f"{c}{width}" if width > 1 else c]
} | {"signed char": Element(1, "int8", 1, "char"), "bool": Element(1, "uint8", 1, "bool")}
_PROBE = "autotune_probe"


class Signatures:
    def __init__(
        self, programs: Programs, queue: Callable[[], cl.CommandQueue], work: Path
    ) -> None:
        self._programs = programs
        self._queue = queue
        self._cache = SignatureCache(work, lambda: programs.headers)

    def get(self, launch: Launch, kernel: cl.Kernel, suffix: str) -> Signature:
        """`suffix` is what a shared build has added to the names in `kernel`."""
        told = _declarations(kernel, suffix)

        def is_current(known: Signature) -> bool:
            names = [[(one.kind, one.type_name) for one in each] for each in (known, told)]
            return names[0] == names[1] if told else len(known) in (0, kernel.num_args)

        ask = partial(self._ask, launch, told)
        return self._cache.get(launch.compilation, launch.kernel, ask, is_current)

    def may_vary(self, launch: Launch) -> bool:
        """Whether another configuration could declare other types."""
        return bool(self._cache.deciding_macros(launch.compilation, launch.kernel))

    def _ask(self, launch: Launch, told: Signature) -> Signature:
        compilation = launch.compilation
        if not told:  # Some drivers know the arguments only after a build from source.
            told = _declarations(cl.Kernel(self._build(compilation, "\n"), launch.kernel), "")
        aliases = sorted({_element_name(one) for one in told if one.is_alias})
        found = self._probe(compilation, aliases) if aliases else {}
        if not found and len(aliases) > 1:  # One that has no size must not hide the others.
            for alias in aliases:
                found |= self._probe(compilation, [alias])
        return tuple(
            replace(one, element=found.get(_element_name(one))) if one.is_alias else one
            for one in told
        )

    def _probe(self, compilation: Compilation, aliases: Sequence[str]) -> dict[str, Element]:
        answers, queue = np.zeros((len(aliases), 2), np.int32), self._queue()
        try:
            kernel = cl.Kernel(self._build(compilation, _probe_text(compilation, aliases)), _PROBE)
        except Rejection:
            return {}
        on_device = cl.Buffer(queue.context, cl.mem_flags.WRITE_ONLY, answers.nbytes)
        kernel.set_arg(0, on_device)
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        cl.enqueue_copy(queue, answers, on_device)
        elements = list(_BUILT_IN.values())
        return {
            alias: elements[same - 1] if same else self._struct(compilation, alias, size)
            for alias, (size, same) in zip(aliases, answers.tolist(), strict=True)
            if size
        }

    def _struct(self, compilation: Compilation, alias: str, size: int) -> Element:
        dependencies = self._cache.dependencies(compilation)
        names = dependencies.of_names(alias.split(), all_macros(compilation))
        mentioned = [_BUILT_IN.get("uint" if name == "unsigned" else name) for name in names]
        members = frozenset(one.dtype for one in mentioned if one and one.dtype)
        return Element(size, None, members=members)

    def _build(self, compilation: Compilation, added: str) -> cl.Program:
        longer = replace(compilation, source=compilation.source + added)
        return self._programs.get(longer, alone=True, from_source=True).program


def _declarations(kernel: cl.Kernel, suffix: str) -> Signature:
    try:
        return tuple(_declaration(kernel, position, suffix) for position in range(kernel.num_args))
    except cl.Error:
        return ()


def _declaration(kernel: cl.Kernel, position: int, suffix: str) -> Declaration:
    info, spaces = cl.kernel_arg_info, cl.kernel_arg_address_qualifier
    space = kernel.get_arg_info(position, info.ADDRESS_QUALIFIER)
    type_name, name = (
        re.sub(rf"{suffix}\b", "", str(kernel.get_arg_info(position, what))).strip("\0 ")
        for what in (info.TYPE_NAME, info.NAME)
    )
    if re.fullmatch(r"(\w+ )?(image\dd\w*|sampler)_t", type_name):
        return Declaration("image", type_name, name)
    if space == spaces.LOCAL:
        return Declaration("local", type_name, name)
    declared = Declaration("scalar" if space == spaces.PRIVATE else "buffer", type_name, name)
    element = _element_name(declared)
    is_alias = bool(re.fullmatch(r"((struct|union|enum) )?\w+", element)) and element != "void"
    if element in _BUILT_IN or not is_alias:
        return replace(declared, element=_BUILT_IN.get(element))
    return replace(declared, is_alias=True)


def _element_name(declared: Declaration) -> str:
    """The type without its pointer and qualifiers, and with OpenCL's short name for an integer."""
    qualifiers = r"\b_*(const|volatile|restrict|global|constant|private)\b|\[\d*\]|[*()]"
    name = " ".join(re.sub(qualifiers, " ", declared.type_name).split())
    name = re.sub(r"^atomic_(?=(u?int|u?long|float|double)$)", "", name)
    name = re.sub(r"\b(short|long) int\b", r"\1", name)
    return "uint" if name == "unsigned" else name.replace("unsigned ", "u")


def _probe_text(compilation: Compilation, aliases: Sequence[str]) -> str:
    lines = [f"__kernel void {_PROBE}(__global int *{_PROBE}_out) {{"]
    for number, alias in enumerate(aliases):
        size, same = (f"{_PROBE}_out[{2 * number + offset}]" for offset in (0, 1))
        lines += [f"{size} = sizeof({alias});", f"{same} = 0;"]
        for code, (name, element) in enumerate(_BUILT_IN.items(), 1):
            test = f"if (__builtin_types_compatible_p({alias}, {name})) {same} = {code};"
            if element.dtype == "float64":
                test = f"#ifdef cl_khr_fp64\n{test}\n#endif"
            elif element.dtype == "float16" and element.width > 1:
                test = f"#ifdef cl_khr_fp16\n{test}\n#endif"
            lines.append(test)
    body = "\n".join([*lines, "}"])
    # The source may have given a type's name another meaning, as in `#define float double`.
    defined = {*macro_names(compilation.source), *all_macros(compilation)}
    taken = sorted(defined & set(re.findall(r"\w+", body)) - {"cl_khr_fp64", "cl_khr_fp16"})
    extensions = [
        f"#ifdef {name}\n#pragma OPENCL EXTENSION {name} : enable\n#endif"
        for name in ("cl_khr_fp64", "cl_khr_fp16")
    ]
    return "\n".join(["\n", *(f"#undef {name}" for name in taken), *extensions, body, ""])
