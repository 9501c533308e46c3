"""The kinds of value that a study file's tables are made of, and how mistakes are worded."""

import keyword
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, ValidationError, model_validator

from autotune.errors import StudyError, suggestion
from autotune.model import Value
from autotune.study import values
from autotune.study.expression import RESERVED, Expression
from autotune.study.template import Flag, Template

T = TypeVar("T")


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                raise ValueError(f"unknown key `{key}`; {suggestion(str(key), known)}")
        return data

    @classmethod
    def read(cls, data: object) -> Self:
        """Raises a `StudyError` for the first mistake."""
        try:
            return cls.model_validate(data)
        except ValidationError as failure:
            error = failure.errors()[0]
        steps = [step for step in error["loc"] if step != "[key]"]
        key = "".join(f"[{s + 1}]" if isinstance(s, int) else f".{s}" for s in steps).lstrip(".")
        if error["type"] == "value_error":
            raise StudyError(str(error["ctx"]["error"]), key)
        if error["type"] == "missing":
            raise StudyError("this key is missing; add it", key)
        wanted = _WANTED.get(error["type"]) or error["msg"].removeprefix("Input ")
        raise StudyError(f"{wanted}, not {error['input']!r:.80}", key)


_WANTED = {
    "dict_type": "should be a table",
    "model_type": "should be a table",
    "list_type": "should be a list in [ ], or a table written in [[ ]]",
}


def parsed_by(parse: Callable[[Any], Any], written_as: Any) -> PlainValidator:
    """A field that one of our own readers parses. `written_as` is for the JSON Schema."""

    def validate(raw: object) -> Any:
        try:
            return parse(raw)
        except StudyError as error:
            raise ValueError(str(error)) from None

    return PlainValidator(validate, json_schema_input_type=written_as)


def expression(raw: object) -> Expression:
    if not isinstance(raw, Value):
        raise StudyError(f"should be a number or an expression in quotes, not {raw!r:.80}")
    return Expression(str(raw))


def _sizes(raw: object) -> tuple[Expression, ...]:
    if raw == []:
        raise StudyError("give at least one size")
    return tuple(map(expression, raw if isinstance(raw, list | tuple) else [raw]))


def _template(raw: object) -> Template:
    return Template(raw if isinstance(raw, str) else str(values.value(raw)))


class _ConditionalFlag(Table):
    text: str
    when: Annotated[Expression, parsed_by(expression, str)] | None = None


def _flag(raw: object) -> Flag:
    entry = _ConditionalFlag.read({"text": raw} if isinstance(raw, str) else raw)
    return Flag.parse(entry.text, entry.when)


def _flags(raw: object) -> tuple[Flag, ...]:
    return tuple(map(_flag, raw if isinstance(raw, list) else [raw]))


def _name(raw: object) -> str:
    if not isinstance(raw, str) or not re.fullmatch(r"[A-Za-z_]\w*", raw, re.ASCII):
        raise StudyError("a name has only ASCII letters, digits and `_`, and no digit first")
    if keyword.iskeyword(raw) or raw in RESERVED:
        raise StudyError(f"`{raw}` has a meaning in expressions; choose another name")
    return raw


def _pattern(raw: object) -> re.Pattern[str]:
    try:
        return re.compile(str(raw), re.MULTILINE)
    except re.error as error:
        raise StudyError(f"`{raw}` is not a regular expression: {error}") from None


def by_device(parse: Callable[[object], T]) -> Callable[[object], T | dict[str, T]]:
    """Also takes `{ gpu = ..., cpu = ... }`, so that one study can suit both."""

    def parse_either(raw: object) -> T | dict[str, T]:
        if not isinstance(raw, dict):
            return parse(raw)
        if set(raw) != {"cpu", "gpu"}:
            raise StudyError("give one value, or one for each kind of device: { gpu = …, cpu = … }")
        return {kind: parse(given) for kind, given in raw.items()}

    return parse_either


def device_key(device_type: str) -> str:
    """Which of `{ gpu = ..., cpu = ... }` applies: whatever is not a CPU counts as a GPU."""
    return "cpu" if device_type == "cpu" else "gpu"


def for_device(table: Mapping[str, Value | dict[str, Value]], device_type: str) -> dict[str, Value]:
    kind = device_key(device_type)
    return {name: one[kind] if isinstance(one, dict) else one for name, one in table.items()}


Name = Annotated[str, parsed_by(_name, str)]
Formula = Annotated[Expression, parsed_by(expression, Value)]
Sizes = Annotated[tuple[Expression, ...], parsed_by(_sizes, str | int | list[str | int])]
Text = Annotated[Template, parsed_by(_template, Value)]
Flags = Annotated[tuple[Flag, ...], parsed_by(_flags, str | list[str | _ConditionalFlag])]
Pattern = Annotated[re.Pattern[str], parsed_by(_pattern, str)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]
Duration = Annotated[float, parsed_by(values.seconds, str | float)]
Setting = Annotated[
    Value | dict[str, Value], parsed_by(by_device(values.value), Value | dict[str, Value])
]
