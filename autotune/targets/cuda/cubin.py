"""A compiled CUDA program, with all that can be known of it without a GPU."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from autotune.targets.device.arguments.signatures import Signature


@dataclass(frozen=True)
class CompiledKernel:
    symbol: str
    """Its name in the cubin, under which the driver finds it."""
    signature: Signature
    """It is empty for a kernel that the compiler was not asked for."""
    parameter_sizes: tuple[int, ...]
    registers: int
    spill_bytes: int
    """The bytes that a thread stores in local memory because it is short of registers."""
    local_bytes: int
    """A thread's stack, which includes what it spills."""
    shared_bytes: int
    """The static shared memory of a block."""
    max_threads: int | None
    """The largest block that `__launch_bounds__` allows."""
    mangled_types: str = ""
    """It is the same for the kernels whose parameters have types of the same names."""


@dataclass(frozen=True)
class Cubin:
    image: bytes
    kernels: Mapping[str, CompiledKernel]
    """By the name that a launch writes, with the copy's suffix in a merged build."""
    symbols: Mapping[str, str]
    """The cubin's name for each `__constant__` or `__device__` variable of the source."""
    wrong_names: Mapping[str, str] = field(default_factory=dict)
    """Why a name that was asked for is no kernel's. Nothing has been built then."""
