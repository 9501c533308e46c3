"""The table of one buffer, as a study or its plan function writes it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Annotated, Literal, Self

from pydantic import StrictFloat, StrictInt, model_validator

from autotune.errors import StudyError, suggestion
from autotune.formats.c_types import C_TYPES, DTYPES
from autotune.model import Value
from autotune.study.fields import NonNegative, Sizes, Table, Text, parsed_by
from autotune.study.schema import Spec
from autotune.study.target_table import Usage
from autotune.study.template import Template
from autotune.targets.device.buffers.dtypes import BFLOAT16, DOUBLES, element_type
from autotune.targets.functions import function_name

FILLS = ("normal", "uniform", "zeros")
MAX_AXES = 6
"""So many of a buffer's axes have a name in expressions."""


def dtype_named(raw: object) -> str:
    if raw not in list(DTYPES):
        raise StudyError(f"unknown type `{raw}`; {suggestion(str(raw), DTYPES)}")
    return DTYPES[str(raw)]


def _dtype(raw: object) -> Template:
    template = Template(str(raw))
    if not template.names:
        element_type(template.text)
    return template


def _function(raw: object) -> str:
    if not function_name(str(raw)):
        raise StudyError(f"`{raw}` is not of the form file.py:function")
    return str(raw)


Function = Annotated[str, parsed_by(_function, str)]


class BufferTable(Table):
    dtype: Annotated[Template, parsed_by(_dtype, str)] | None = None
    shape: Sizes | None = None
    role: Literal["input", "output", "inout", "scratch"] = "input"
    fill: Text | None = None
    rtol: NonNegative | None = None
    atol: NonNegative | None = None
    logical_shape: Sizes | None = None
    padding: StrictInt | StrictFloat | None = None
    to_device: Function | None = None
    from_device: Function | None = None

    @model_validator(mode="after")
    def _check_fill(self) -> Self:
        if self.fill is None:
            return self
        text = self.fill.text
        if self.role == "output":
            raise ValueError(
                'an output is poisoned before each launch; remove `fill`, or use role = "inout"'
            )
        if self.role == "scratch" and text != "zeros":
            raise ValueError('scratch is poisoned before each launch, unless fill = "zeros"')
        if not (text in FILLS or text.endswith((".npy", ".npz", "}")) or function_name(text)):
            choices = [*FILLS, "file.npy", "file.npz", "file.py:function"]
            raise ValueError(f"unknown fill `{text}`; {suggestion(text, choices)}")
        return self

    @model_validator(mode="after")
    def _check_layout(self) -> Self:
        unused = {
            "input": ["from_device"],
            "output": ["to_device", "padding"],
            "scratch": ["to_device", "from_device", "padding", "logical_shape"],
        }
        for key in unused.get(self.role, ()):
            if getattr(self, key) is not None:
                raise ValueError(f'`{key}` has no use with role = "{self.role}"; remove it')
        if self.role == "inout" and bool(self.to_device) != bool(self.from_device):
            raise ValueError("an `inout` buffer goes both ways; give `to_device` and `from_device`")
        if not self.is_given_array:
            for key, given in ("dtype", self.dtype), ("shape", self.shape or self.logical_shape):
                if not given:
                    raise ValueError(
                        f"`{key}` is missing; add it. Only a buffer whose `fill` is a file or a "
                        "function can do without"
                    )
        if self.role == "output" and self.from_device and not self.shape:
            raise ValueError("`shape` is missing; add the one that the buffer has on the device")
        return self

    @property
    def is_given_array(self) -> bool:
        """Whether a file or a function fills it."""
        return self.fill is not None and self.fill.text not in FILLS

    def usages(self) -> Iterator[Usage]:
        """The keys are relative to this table."""
        yield from (Usage("shape", size, True) for size in self.shape or ())
        yield from (Usage("logical_shape", size, False) for size in self.logical_shape or ())
        if self.dtype:
            yield Usage("dtype", self.dtype, True)
        if self.fill:
            yield Usage("fill", self.fill, self.role == "input")

    def check_against(self, parameters: Collection[str]) -> None:
        used = {name for size in self.shape or () for name in size.names if name in parameters}
        is_told = self.role == "output" and self.from_device
        if used and not (
            self.role == "scratch" or self.logical_shape or self.is_given_array or is_told
        ):
            raise StudyError(
                f"cannot depend on the parameter `{min(used)}` without a `logical_shape`, because "
                "every configuration is checked on the same data; add that key, with the shape "
                "of the data without its padding"
            )

    def precisions_behind_rtol(self, spec: Spec) -> list[str]:
        """Where a parameter chooses the type, those that the default tolerance follows from."""
        dtype = self.dtype
        if self.rtol is not None or not dtype or not dtype.names & spec.parameters.keys():
            return []

        def floats(settings: Mapping[str, Value | dict[str, Value]]) -> list[str]:
            # A setting may have a value for each kind of device.
            fixed = {n: [*v.values()] if isinstance(v, dict) else [v] for n, v in settings.items()}
            texts = dtype.renderings({**spec.parameters, **fixed})
            scalars = {element_type(text).scalar for text in texts}
            return sorted(scalar for scalar in scalars if "int" not in scalar)

        return floats({**spec.problem, **(spec.baseline or {})}) or floats(spec.problem)

    def files(self, constants: Mapping[str, Value]) -> Iterator[tuple[str, str]]:
        """Each key that names a file or a function, with that name.

        A file that a parameter chooses is not among them. It is tracked when it is read.
        """
        is_known = self.fill and self.fill.names <= constants.keys()
        if self.fill and is_known and (name := self.fill(constants)) not in FILLS:
            yield "fill", name
        for key, function in ("to_device", self.to_device), ("from_device", self.from_device):
            if function:
                yield key, function


def size_names(buffers: Mapping[str, BufferTable]) -> dict[str, tuple[str, int | None]]:
    """The names of the inputs' sizes in expressions, each with its buffer and its axis."""
    names: dict[str, tuple[str, int | None]] = {}
    for name, buffer in buffers.items():
        if buffer.role in ("input", "inout"):
            names[f"{name}_size"] = name, None
            names |= {f"{name}_shape_{axis}": (name, axis) for axis in range(MAX_AXES)}
    return names


def compared_dtypes(outputs: Iterable[BufferTable], *, has_fp64: bool) -> set[str]:
    """The types that a checker must be able to compare: any, unless the study spells them out."""
    found: set[str] = set()
    for buffer in outputs:
        if buffer.dtype and not buffer.dtype.names:
            found.add(element_type(buffer.dtype.text).scalar)
        else:
            found |= {*C_TYPES, BFLOAT16}
    return found if has_fp64 else found - set(DOUBLES)
