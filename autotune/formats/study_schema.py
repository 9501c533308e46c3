"""The JSON Schema of a study file, from which an editor completes and checks one."""

from collections.abc import Mapping
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from autotune.study.schema import spec_model
from autotune.study.target_table import TargetTable

_DESCRIPTIONS = {
    "parameters": "The values to try: a list, { values }, or { min, max } with `step` or `factor`. "
    "With `when`, the parameter exists only under that condition.",
    "constraints": "Named expressions over parameters, problem values and `device.*`.",
    "baseline": "What you run today. It is tried first and is always a finalist.",
    "problem": "The constants of the input that is timed.",
    "checks": "Other inputs, as overrides of [problem], that a winner must also get right.",
    "search": "The strategy, the budget and the objective.",
    "metrics": "Named expressions over the measurements, such as GB/s.",
    "limits": "Named conditions on the measurements that a winner must keep.",
    "boinc": "The names that an export to BOINC's app_config.xml needs.",
}
_WHEN = {"when": {"type": ["string", "boolean"]}}
_RANGE = {
    "type": "object",
    "properties": {key: {"type": "number"} for key in ("min", "max", "step", "factor")} | _WHEN,
    "required": ["min", "max"],
    "not": {"required": ["step", "factor"]},
    "additionalProperties": False,
}


class _ForToml(GenerateJsonSchema):
    """TOML has no null: what is optional is left out."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        described = super().default_schema(schema)
        return {key: value for key, value in described.items() if value is not None}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def study_schema(targets: Mapping[type[TargetTable], str]) -> dict[str, Any]:
    """`targets` gives each target's table with its description."""
    schema = spec_model(*targets).model_json_schema(schema_generator=_ForToml)
    tables = schema["properties"]
    for name, description in (_DESCRIPTIONS | {t.key: d for t, d in targets.items()}).items():
        tables[name]["description"] = description
    # The reader of parameters is stricter than the type of its field.
    values = {"type": "array", "items": {"type": ["boolean", "number", "string"]}, "minItems": 1}
    listed = {
        "type": "object",
        "properties": {"values": {"anyOf": [values, _RANGE]}} | _WHEN,
        "required": ["values"],
        "additionalProperties": False,
    }
    tables["parameters"]["additionalProperties"] = {"anyOf": [values, _RANGE, listed]}
    schema["oneOf"] = [
        {"required": [table.key] if table.brings_parameters else [table.key, "parameters"]}
        for table in targets
    ]
    return {"$schema": _ForToml.schema_dialect, **schema, "title": "autotune study"}
