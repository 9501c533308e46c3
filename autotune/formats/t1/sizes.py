"""The sizes of a T1 file's launch, in the keys of an `[opencl]` or a `[cuda]` study."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Formula = str | int
Sizes = dict[str, list[Formula]]


@dataclass(frozen=True)
class Axis:
    name: str
    size: Formula
    """Elements if there are divisors, and otherwise groups or work-items."""
    group: Formula
    divisors: Sequence[Formula]
    """Kernel Tuner's way: their product is the number of elements for each group."""
    in_groups: bool

    @property
    def items(self) -> Formula:
        size = self.size
        if self.divisors:
            size = f"ceil({term(size)} / {term(' * '.join(map(term, self.divisors)))})"
        if (self.divisors or self.in_groups) and self.group != 1:
            return f"{term(size)} * {term(self.group)}"
        return size


def problem_sizes(kernel: Mapping[str, Any]) -> list[Any]:
    written = kernel.get("ProblemSize") or []
    return written if isinstance(written, list) else [written]


def read_axes(kernel: Mapping[str, Any], formula: Callable[[object, str], Formula]) -> list[Axis]:
    """Without a `GlobalSizeType`, the size counts what the kernel's own language counts."""
    in_groups = kernel.get("GlobalSizeType", kernel.get("Language", "OpenCL")) != "OpenCL"
    axes = []
    for number, name in enumerate("XYZ"):
        group = formula(kernel["LocalSize"].get(name, 1), "LocalSize")
        divisors = [formula(divisor, "GridDiv") for divisor in kernel.get(f"GridDiv{name}") or ()]
        if divisors and number < len(problem_sizes(kernel)):
            size = formula(f"ProblemSize[{number}]", "ProblemSize")
        else:
            size = formula(kernel["GlobalSize"].get(name, 1), "GlobalSize")
        axes.append(Axis(name.lower(), size, group, divisors, in_groups))
    while len(axes) > 1 and axes[-1].size == axes[-1].group == 1:
        del axes[-1]
    return axes


def opencl_sizes(axes: Sequence[Axis]) -> Sizes:
    return {"global": [axis.items for axis in axes], "local": [axis.group for axis in axes]}


def cuda_sizes(axes: Sequence[Axis]) -> Sizes:
    """A file for Kernel Tuner keeps its words, because only they define that tuner's macros."""
    block = {"block": [axis.group for axis in axes]}
    if any(axis.divisors for axis in axes):
        problem = [axis.size if axis.divisors else axis.items for axis in axes]
        divisors = {f"grid_div_{axis.name}": list(axis.divisors) for axis in axes if axis.divisors}
        return {"problem_size": problem, **divisors, **block}
    return {"grid" if axes[0].in_groups else "global": [axis.size for axis in axes], **block}


def term(formula: Formula) -> str:
    """In brackets, unless it is one name, number or call."""
    whole = isinstance(
        ast.parse(f"({formula})", mode="eval").body, ast.Name | ast.Constant | ast.Call
    )
    return str(formula) if whole else f"({formula})"
