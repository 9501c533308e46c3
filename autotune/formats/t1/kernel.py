"""A T1 file's `KernelSpecification`, as an `[opencl]` table."""

import ast
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from autotune.errors import StudyError, located
from autotune.formats.c_types import DTYPES
from autotune.model import Value
from autotune.study.expression import Expression
from autotune.study.text_numbers import unquoted

Entry = Mapping[str, Any]

_READ = {
    *("Language", "KernelName", "KernelFile", "CompilerOptions", "BenchmarkName"),
    *("GlobalSize", "LocalSize", "GlobalSizeType", "ProblemSize"),
    *("GridDivX", "GridDivY", "GridDivZ", "Arguments", "ReferenceArguments"),
}
_ROLES = {"ReadOnly": "input", "WriteOnly": "output"}
_OPENCL_OPTIONS = ("-D", "-I", "-cl-", "-w", "-Werror")


class KernelReader:
    """`problem`, `functions` and `notes` fill up as `table` is made."""

    def __init__(
        self,
        kernel: Entry,
        parameters: Mapping[str, Sequence[Value]],
        origin: Path,
        module: Path,
        notes: list[str],
    ) -> None:
        """`origin` is the T1 file's folder, and `module` the Python file beside the study."""
        self._kernel = kernel
        self._parameters = parameters
        self._origin = origin
        self._module = module
        self._notes = notes
        self.problem: dict[str, Value] = {}
        self.functions: dict[str, str] = {}
        """What each function of the module returns, for data that a study cannot spell."""
        self._buffers: dict[str, dict[str, Any]] = {}
        self._references = {r["TargetName"]: r for r in kernel.get("ReferenceArguments") or ()}
        self._expected: dict[str, str] = {}

    def table(self) -> dict[str, Any]:
        kernel = self._kernel
        for key in sorted(kernel.keys() - _READ):
            if kernel[key]:
                self._notes.append(f"KernelSpecification.{key} is left out.")
        source, options = self._source(), self._options()
        arguments = list(enumerate(kernel.get("Arguments") or (), 1))
        args = [self._argument(entry.get("Name") or f"arg{n}", entry) for n, entry in arguments]
        launch = {"kernel": kernel["KernelName"], **self._sizes(), "args": list(filter(None, args))}
        return {
            "source": source,
            **({"options": options} if options else {}),
            "reference": self._reference(),
            "buffers": self._buffers,
            "launches": [launch],
        }

    def _source(self) -> str:
        written, language = self._kernel["KernelFile"], self._kernel.get("Language", "OpenCL")
        path = self._find(written)
        if language != "OpenCL":
            ported = f"{path.stem}.cl"
            self._notes.append(f"{written} is {language}; port it to OpenCL C, as {ported}.")
            return ported
        if not path.is_file():
            self._notes.append(f"{written} was not found; correct `source`.")
        return self._relative(path)

    def _find(self, name: str) -> Path:
        """Kernel Tuner looks one folder up as well."""
        places = [self._origin / name, self._origin.parent / name]
        return next((path for path in places if path.is_file()), places[0])

    def _relative(self, path: Path) -> str:
        return Path(os.path.relpath(path.resolve(), self._module.parent.resolve())).as_posix()

    def _options(self) -> list[str]:
        options = self._kernel.get("CompilerOptions") or []
        if foreign := [option for option in options if not option.startswith(_OPENCL_OPTIONS)]:
            self._notes.append(f"OpenCL has no option {', '.join(foreign)}; it is left out.")
        return [option for option in options if option not in foreign]

    def _sizes(self) -> dict[str, list[str | int]]:
        kernel, items, local = self._kernel, [], []
        problem = kernel.get("ProblemSize") or []
        in_groups = kernel.get("GlobalSizeType", "OpenCL") != "OpenCL"
        for number, axis in enumerate("XYZ"):
            group = self._formula(kernel["LocalSize"].get(axis, 1), "LocalSize")
            size = self._formula(kernel["GlobalSize"].get(axis, 1), "GlobalSize")
            divisors = [self._formula(d, "GridDiv") for d in kernel.get(f"GridDiv{axis}") or ()]
            if divisors:  # Kernel Tuner's way: so many elements for each group
                if number < len(problem):
                    size = self._formula(f"ProblemSize[{number}]", "ProblemSize")
                size = f"ceil({_term(size)} / {_term(' * '.join(map(_term, divisors)))})"
            if (divisors or in_groups) and group != 1:
                size = f"{_term(size)} * {_term(group)}"
            items.append(size)
            local.append(group)
        while len(items) > 1 and items[-1] == local[-1] == 1:
            del items[-1], local[-1]
        return {"global": items, "local": local}

    def _formula(self, written: object, key: str) -> str | int:
        def problem_size(found: re.Match[str]) -> str:
            name = f"problem_size_{found[1]}"
            self.problem[name] = unquoted(self._kernel["ProblemSize"][int(found[1])])
            return name

        def extreme(found: re.Match[str]) -> str:
            values = self._parameters.get(found[2])
            return str({"min": min, "max": max}[found[1]](values)) if values else found[0]

        text = re.sub(r"ProblemSize\[(\d)\]", problem_size, str(written).strip())
        text = re.sub(r"\b(min|max)\(\s*(\w+)\s*\)", extreme, text)
        with located(key=key):
            names = Expression(text).names
        for name in sorted(names - self._parameters.keys() - self.problem.keys()):
            self.problem[name] = 1
            self._notes.append(
                f"{key} uses `{name}`, which the file does not define; it is 1 in [problem] "
                "until you replace it."
            )
        return int(text) if text.isdecimal() else text

    def _argument(self, written: str, entry: Entry) -> str | None:
        name, memory = re.sub(r"\W|^(?=\d)", "_", written, flags=re.ASCII), entry["MemoryType"]
        # In T1, `float16` is a vector of sixteen floats.
        vector = re.fullmatch(r"(half|float|double)(\d+)", entry["Type"])
        kind, lanes = (vector[1], int(vector[2])) if vector else (entry["Type"], 1)
        dtype = DTYPES.get("uint8" if kind == "bool" else kind)
        if dtype is None and memory != "Scalar" and "TypeSize" in entry:
            dtype, lanes = "uint8", int(entry["TypeSize"])
            self._notes.append(f"`{written}` has a type of its own; it is treated as bytes.")
        known = memory in ("Vector", "Local") or (memory == "Scalar" and lanes == 1)
        if dtype is None or not known or (memory == "Scalar" and "FillValue" not in entry):
            self._notes.append(
                f"The argument `{written}` ({memory}, {entry['Type']}) is left out; add it to "
                "`args` if the kernel takes it."
            )
            return None
        if memory == "Scalar":
            return f"{dtype}({self._formula(entry['FillValue'], written)})"
        size = self._formula(entry["Size"], written)
        if memory == "Local":
            return f"local({_term(size)} * {lanes * np.dtype(dtype).itemsize})"
        if name in self._buffers:
            raise StudyError(f"two arguments are called `{name}`", "Arguments")
        shape = size if lanes == 1 else f"{_term(size)} * {lanes}"
        self._buffers[name] = {"dtype": dtype, "shape": shape}
        self._describe(name, entry, self._references.get(written))
        return name

    def _describe(self, name: str, entry: Entry, reference: Entry | None) -> None:
        buffer = self._buffers[name]
        role = _ROLES.get(entry.get("AccessType", ""), "inout")
        if role == "input" and (reference or entry.get("Output")):
            role = "inout"
        if reference and (expected := self._array(name, reference, f"The reference for `{name}`")):
            self._expected[name] = expected
            buffer |= self._tolerance(name, reference)
        if role != "input":
            buffer["role"] = role
        fill = entry.get("FillType", "Random")
        if role == "output" or fill == "Random":
            return
        if fill == "Constant" and not unquoted(entry.get("FillValue", 0)):
            buffer["fill"] = "zeros"
        elif array := self._array(name, entry, f"The content of `{name}`"):
            self.functions[f"fill_{name}"] = array
            buffer["fill"] = f"{self._module.name}:fill_{name}"

    def _array(self, name: str, entry: Entry, what: str) -> str | None:
        """Python source, in which nothing from the file stands but numbers and a quoted path."""
        dtype, shape = self._buffers[name]["dtype"], Expression(str(self._buffers[name]["shape"]))
        if entry["FillType"] == "Constant" and shape.names <= self.problem.keys():
            value = unquoted(entry.get("FillValue", 0))
            number = value if isinstance(value, int) else float(value)
            return f"np.full({shape.integer(self.problem)}, {number!r}, np.{dtype})"
        if entry["FillType"] == "BinaryRaw":
            path = self._relative(self._find(entry["DataSource"]))
            return f"np.fromfile(Path(__file__).parent / {path!r}, np.{dtype})"
        self._notes.append(f"{what} ({entry['FillType']}) is left out.")
        return None

    def _tolerance(self, name: str, reference: Entry) -> dict[str, Value]:
        method, threshold = reference.get("ValidationMethod"), reference.get("ValidationThreshold")
        if threshold is None:
            return {}
        threshold = unquoted(threshold)
        if method == "AbsoluteDifference":
            self._notes.append(f"The threshold for `{name}` holds for each element, not their sum.")
        relative = method == "SideBySideRelativeComparison"
        return {"rtol": threshold, "atol": 0} if relative else {"rtol": 0, "atol": threshold}

    def _reference(self) -> str:
        written = [name for name, buffer in self._buffers.items() if "role" in buffer]
        if written and all(name in self._expected for name in written):
            results = ", ".join(f"{name!r}: {array}" for name, array in self._expected.items())
            self.functions["expected"] = f"{{{results}}}"
            return f"{self._module.name}:expected"
        self._notes.append(
            "The file has no expected results for "
            f"{', '.join(name for name in written if name not in self._expected) or 'any output'}"
            ", so every output is compared with the baseline's. A reference function is safer."
        )
        return "baseline"


def _term(formula: str | int) -> str:
    """In brackets, unless it is one name, number or call."""
    whole = isinstance(
        ast.parse(f"({formula})", mode="eval").body, ast.Name | ast.Constant | ast.Call
    )
    return str(formula) if whole else f"({formula})"
