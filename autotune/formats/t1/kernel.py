"""A T1 file's `KernelSpecification`, as an `[opencl]` or a `[cuda]` table."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from autotune.errors import StudyError, located
from autotune.formats.c_types import DTYPES
from autotune.formats.t1.sizes import cuda_sizes, opencl_sizes, problem_sizes, read_axes, term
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
        self._is_cuda = kernel.get("Language") == "CUDA"
        self.key = "cuda" if self._is_cuda else "opencl"
        self.problem: dict[str, Value] = {}
        self.functions: dict[str, str] = {}
        """What each function of the module returns, for data that a study cannot spell."""
        self._buffers: dict[str, dict[str, Any]] = {}
        self._constants: dict[str, str] = {}
        self._local_sizes: list[str] = []
        self._references = {r["TargetName"]: r for r in kernel.get("ReferenceArguments") or ()}
        self._expected: dict[str, str] = {}

    def table(self) -> dict[str, Any]:
        kernel = self._kernel
        for key in sorted(kernel.keys() - _READ):
            if kernel[key] and not (self._is_cuda and key == "SharedMemory"):
                self._notes.append(f"KernelSpecification.{key} is left out.")
        source, options = self._source(), self._options()
        arguments = list(enumerate(kernel.get("Arguments") or (), 1))
        args = [self._argument(entry.get("Name") or f"arg{n}", entry) for n, entry in arguments]
        launch = {"kernel": kernel["KernelName"], **self._sizes(), "args": list(filter(None, args))}
        return {
            "source": source,
            **({"options": options} if options else {}),
            "reference": self._reference(),
            **({"constants": self._constants} if self._constants else {}),
            "buffers": self._buffers,
            "launches": [launch],
        }

    def _source(self) -> str:
        written, language = self._kernel["KernelFile"], self._kernel.get("Language", "OpenCL")
        path = self._find(written)
        if language not in ("OpenCL", "CUDA"):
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
        options = options.split() if isinstance(options, str) else options
        if self._is_cuda:
            return list(options)
        if foreign := [option for option in options if not option.startswith(_OPENCL_OPTIONS)]:
            self._notes.append(f"OpenCL has no option {', '.join(foreign)}; it is left out.")
        return [option for option in options if option not in foreign]

    def _sizes(self) -> dict[str, Any]:
        axes = read_axes(self._kernel, self._formula)
        if not self._is_cuda:
            return opencl_sizes(axes)
        shared = [self._formula(self._kernel.get("SharedMemory") or 0, "SharedMemory")]
        shared = [size for size in (*shared, *self._local_sizes) if size]
        total = shared[0] if len(shared) == 1 else " + ".join(map(term, shared))
        return {**cuda_sizes(axes), **({"shared": total} if total else {})}

    def _formula(self, written: object, key: str) -> str | int:
        def problem_size(found: re.Match[str]) -> str:
            name = f"problem_size_{found[1]}"
            self.problem[name] = unquoted(problem_sizes(self._kernel)[int(found[1])])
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
        is_symbol = self._is_cuda and memory == "Symbol" and "Name" in entry
        known = is_symbol or memory in ("Vector", "Local") or (memory == "Scalar" and lanes == 1)
        if dtype is None or not known or (memory == "Scalar" and "FillValue" not in entry):
            self._notes.append(
                f"The argument `{written}` ({memory}, {entry['Type']}) is left out; add it to "
                "`args` if the kernel takes it."
            )
            return None
        if memory == "Scalar":
            return f"{dtype}({self._formula(entry['FillValue'], written)})"
        size = self._formula(entry.get("Size", 1) if is_symbol else entry["Size"], written)
        if memory == "Local":
            # CUDA has no such argument. KTT adds the size to the launch's shared memory.
            self._local_sizes.append(f"{term(size)} * {lanes * np.dtype(dtype).itemsize}")
            return None if self._is_cuda else f"local({self._local_sizes[-1]})"
        if name in self._buffers:
            raise StudyError(f"two arguments are called `{name}`", "Arguments")
        shape = size if lanes == 1 else f"{term(size)} * {lanes}"
        self._buffers[name] = {"dtype": dtype, "shape": shape}
        # Kernel Tuner fills the variable of that name, and passes the buffer as well.
        if is_symbol or (self._is_cuda and entry.get("MemType") == "Constant"):
            self._constants[written] = name
            entry = {"FillType": "Constant" if "FillValue" in entry else "Random", **entry}
            entry["AccessType"] = "ReadOnly"
        self._describe(name, entry, self._references.get(written))
        return None if is_symbol else name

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
