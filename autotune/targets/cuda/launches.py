"""One launch of a `[cuda]` study, in the words of CUDA, of OpenCL or of Kernel Tuner."""

import math
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Self

from pydantic import Field, field_validator, model_validator

from autotune.model import Value
from autotune.study.expression import Expression, UndefinedError
from autotune.study.fields import Formula, Sizes
from autotune.study.target_table import Usage
from autotune.targets.device.launches import Geometry, LaunchPlan, LaunchTable
from autotune.targets.device.sizes import sizes

AXES = "xyz"
BLOCK_SIZES = {"block_size_x": 256, "block_size_y": 1, "block_size_z": 1}
"""Kernel Tuner's names for a block's sizes, and what it takes if they are no parameters."""
GRID_SIZES = ("grid_size_x", "grid_size_y", "grid_size_z")


class CudaLaunchTable(LaunchTable):
    global_size: Sizes = Field(default=(), alias="global")
    grid: Sizes | None = None
    problem_size: Sizes | None = None
    block: Sizes | None = None
    grid_div_x: Sizes | None = None
    grid_div_y: Sizes | None = None
    grid_div_z: Sizes | None = None
    shared: Formula | None = None
    cluster: Sizes | None = None
    cooperative: bool = False

    @field_validator("grid_div_x", "grid_div_y", "grid_div_z", mode="before")
    @classmethod
    def _empty_divides_by_one(cls, given: object) -> object:
        return 1 if given == [] else given

    @model_validator(mode="after")
    def _check_dimensions(self) -> Self:
        if sum(map(bool, (self.grid, self.global_size, self.problem_size))) != 1:
            raise ValueError("give one of `grid` (blocks), `global` (threads) and `problem_size`")
        if self.block and self.local:
            raise ValueError("`block` and `local` mean the same; give only one")
        if any(self._divisors) and not self.problem_size:
            raise ValueError("`grid_div_x` and the like divide a `problem_size`; give that")
        for key, given in self._sizes.items():
            if len(given) > len(AXES) and not key.startswith("grid_div"):
                raise ValueError(f"`{key}` has three sizes at most")
        return self

    def geometry(self, scope: Mapping[str, Value]) -> Geometry:
        block = self._block(scope)
        threads = [blocks * size for blocks, size in zip(self._grid(scope), block, strict=True)]
        used = max(at for at in range(len(AXES)) if at == 0 or threads[at] > 1) + 1
        shared = self.shared.integer(scope) if self.shared else 0
        if shared < 0:
            raise UndefinedError(f"`shared` is {shared}; it must be 0 bytes or more")
        cluster = in_three(sizes(self.cluster, scope)) if self.cluster else None
        return Geometry(tuple(threads[:used]), block[:used], shared, cluster, self.cooperative)

    def implied_macros(self, scope: Mapping[str, Value], used: Set[str]) -> Mapping[str, Value]:
        """Kernel Tuner defines these, and so only a launch in its words does."""
        if not self.problem_size:
            return {}
        macros = {"kernel_tuner": 1}
        for names, sizes_in in (BLOCK_SIZES, self._block), (GRID_SIZES, self._grid):
            if any(name in used for name in names):
                macros |= zip(names, sizes_in(scope), strict=True)
        return {name: value for name, value in macros.items() if name in used}

    def usages(self) -> Iterator[Usage]:
        yield from super().usages()
        own = {**self._sizes, "shared": [self.shared] if self.shared else []}
        for key in own.keys() - {"global", "local"}:
            yield from (Usage(key, formula, True) for formula in own[key])

    @property
    def _divisors(self) -> Sequence[Sequence[Expression] | None]:
        return self.grid_div_x, self.grid_div_y, self.grid_div_z

    @property
    def _sizes(self) -> dict[str, Sequence[Expression]]:
        keys = ("local", "grid", "problem_size", "block", "cluster")
        given = {key: getattr(self, key) for key in (*keys, *(f"grid_div_{a}" for a in AXES))}
        return {key: own for key, own in {"global": self.global_size, **given}.items() if own}

    def _block(self, scope: Mapping[str, Value]) -> tuple[int, ...]:
        usual = [Expression(name if name in scope else str(n)) for name, n in BLOCK_SIZES.items()]
        return in_three(sizes(self.block or self.local or usual, scope))

    def _grid(self, scope: Mapping[str, Value]) -> tuple[int, ...]:
        if self.grid:
            return in_three(sizes(self.grid, scope))
        items = in_three(sizes(self.problem_size or self.global_size, scope))
        covered = [
            math.prod(sizes(divisors, scope)) if divisors else size
            for divisors, size in zip(self._divisors, self._block(scope), strict=True)
        ]
        return tuple(-(-n // each) for n, each in zip(items, covered, strict=True))


class CudaLaunchPlan(LaunchPlan):
    launches: Sequence[CudaLaunchTable] = Field(min_length=1)


def in_three(given: Sequence[int]) -> tuple[int, ...]:
    return (*given, 1, 1)[: len(AXES)]
