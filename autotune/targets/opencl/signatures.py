"""Asks the compiler what types a kernel's arguments have.

A driver gives each type's name as the source spells it. For a name that is not OpenCL's own, a
small kernel is appended to the source, which writes out the type's size and what it is the same as.
"""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pyopencl as cl

from autotune.targets.backend import Rejection
from autotune.targets.device.arguments.compound_forms import MAX_PARTS
from autotune.targets.device.arguments.signatures import (
    Declaration,
    Element,
    Member,
    Signature,
    SignatureCache,
    members_of,
)
from autotune.targets.device.arguments.struct_layouts import initialisers, layout_of
from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.programs import Programs
from autotune.targets.device.checking.tolerance import Array
from autotune.targets.device.plans import Launch
from autotune.targets.opencl.images import with_access
from autotune.targets.opencl.type_probes import (
    BUILT_IN,
    MAX_MEMBERS,
    PROBE,
    identity_probe,
    member_probe,
)


class Signatures:
    def __init__(
        self, programs: Programs[cl.Program], queue: Callable[[], cl.CommandQueue], work: Path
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

    def deciding_macros(self, launch: Launch) -> Collection[str]:
        return self._cache.deciding_macros(launch.compilation, launch.kernel)

    def _ask(self, launch: Launch, told: Signature) -> Signature:
        compilation = launch.compilation
        if not told:  # Some drivers know the arguments only after a build from source.
            told = _declarations(cl.Kernel(self._build(compilation, "\n"), launch.kernel), "")
        aliases = sorted({_element_name(one) for one in told if one.is_alias})
        by_value = {_element_name(one) for one in told if one.kind == "scalar"}
        found = self._probe(compilation, aliases, by_value) if aliases else {}
        if not found and len(aliases) > 1:  # One that has no size must not hide the others.
            for alias in aliases:
                found |= self._probe(compilation, [alias], by_value)
        return tuple(
            replace(one, element=found.get(_element_name(one))) if one.is_alias else one
            for one in told
        )

    def _probe(
        self, compilation: Compilation, aliases: Sequence[str], by_value: Collection[str]
    ) -> dict[str, Element]:
        answers = np.zeros((len(aliases), 3), np.int32)
        self._run(compilation, identity_probe(compilation, aliases), answers)
        elements = list(BUILT_IN.values())
        return {
            alias: elements[place - 1]
            if place
            else self._struct(compilation, alias, size, alignment, alias in by_value)
            for alias, (size, alignment, place) in zip(aliases, answers.tolist(), strict=True)
            if size
        }

    def _struct(
        self, compilation: Compilation, alias: str, size: int, alignment: int, is_by_value: bool
    ) -> Element:
        def filled(fills: Sequence[Sequence[str]]) -> bytes:
            structs = np.zeros(len(fills) * size + 1, np.uint8)
            self._run(compilation, member_probe(compilation, alias, fills), structs)
            return structs.tobytes()

        layout: tuple[Member, ...] = ()
        if is_by_value and size <= MAX_PARTS:
            written = filled(initialisers(size))
            layout = layout_of(written)
        if not layout:
            written = filled([["-1"] * min(size, MAX_MEMBERS)])
        return Element(size, None, members=members_of(written[:size], alignment), layout=layout)

    def _run(self, compilation: Compilation, probe: str, answers: Array) -> None:
        """Leaves `answers` as they are if the compiler refuses the probe."""
        with suppress(Rejection):
            kernel, queue = cl.Kernel(self._build(compilation, probe), PROBE), self._queue()
            on_device = cl.Buffer(queue.context, cl.mem_flags.WRITE_ONLY, answers.nbytes)
            kernel.set_arg(0, on_device)
            cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
            cl.enqueue_copy(queue, answers, on_device)

    def _build(self, compilation: Compilation, added: str) -> cl.Program:
        longer = replace(compilation, source=compilation.source + added)
        return self._programs.get(longer, alone=True, from_source=True).program


def _declarations(kernel: cl.Kernel, suffix: str) -> Signature:
    try:
        return tuple(_declaration(kernel, position, suffix) for position in range(kernel.num_args))
    except cl.Error:
        return ()


def _declaration(kernel: cl.Kernel, position: int, suffix: str) -> Declaration:
    info = cl.kernel_arg_info
    asked = (info.ADDRESS_QUALIFIER, info.TYPE_NAME, info.NAME)
    space, type_name, name = (kernel.get_arg_info(position, what) for what in asked)
    return with_access(_parsed(space, str(type_name), str(name), suffix), kernel, position)


@lru_cache(maxsize=1024)
def _parsed(space: int, *texts: str) -> Declaration:
    """Every trial asks this about the same few arguments."""
    *told, suffix = texts
    type_name, name = (re.sub(rf"{suffix}\b", "", text).strip("\0 ") for text in told)
    spaces = cl.kernel_arg_address_qualifier
    if re.fullmatch(r"(\w+ )?(image\dd\w*|sampler)_t", type_name):
        return Declaration("image", type_name, name)
    if space == spaces.LOCAL:
        return Declaration("local", type_name, name)
    declared = Declaration("scalar" if space == spaces.PRIVATE else "buffer", type_name, name)
    element = _element_name(declared)
    is_alias = bool(re.fullmatch(r"((struct|union|enum) )?\w+", element)) and element != "void"
    if element in BUILT_IN or not is_alias:
        return replace(declared, element=BUILT_IN.get(element))
    return replace(declared, is_alias=True)


def _element_name(declared: Declaration) -> str:
    """The type without its pointer and qualifiers, and with OpenCL's short name for an integer."""
    qualifiers = r"\b_*(const|volatile|restrict|global|constant|private)\b|\[\d*\]|[*()]"
    name = " ".join(re.sub(qualifiers, " ", declared.type_name).split())
    name = re.sub(r"^atomic_(?=(u?int|u?long|float|double)$)", "", name)
    name = re.sub(r"\b(short|long) int\b", r"\1", name)
    return "uint" if name == "unsigned" else name.replace("unsigned ", "u")
