"""The JSON Schema of a study file, from which an editor completes and checks one."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from autotune.study.schema import Spec

_DESCRIPTIONS = {
    "parameters": "The values to try: a list, or { min, max } with `step` or `factor`.",
    "constraints": "Named expressions over parameters, problem values and `device.*`.",
    "baseline": "What you run today. It is tried first and is always a finalist.",
    "problem": "The constants of the input that is timed.",
    "checks": "Other inputs, as overrides of [problem], that a winner must also get right.",
    "search": "The strategy, the budget and the objective.",
    "metrics": "Named expressions over the measurements, such as GB/s.",
    "limits": "Named conditions on the measurements that a winner must keep.",
    "boinc": "The names that an export to BOINC's app_config.xml needs.",
    "opencl": "The target is one or more OpenCL kernels.",
    "command": "The target is a program.",
    "replay": "The target is a Kernel Tuner cache or a T4 results file.",
}
_RANGE = {
    "type": "object",
    "properties": {key: {"type": "number"} for key in ("min", "max", "step", "factor")},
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


def study_schema() -> dict[str, Any]:
    schema = Spec.model_json_schema(schema_generator=_ForToml)
    tables, opencl = schema["properties"], schema["$defs"]["OpenCLTable"]["properties"]
    for name, description in _DESCRIPTIONS.items():
        tables[name]["description"] = description
    # What the readers accept beyond their fields' types, or refuse within them.
    opencl["launches"] = {"anyOf": [opencl["launches"], opencl["plan"]]}
    values = {"type": "array", "items": {"type": ["boolean", "number", "string"]}, "minItems": 1}
    tables["parameters"]["additionalProperties"] = {"anyOf": [values, _RANGE]}
    schema["oneOf"] = [
        {"required": ["opencl", "parameters"]},
        {"required": ["command", "parameters"]},
        {"required": ["replay"]},
    ]
    return {"$schema": _ForToml.schema_dialect, **schema, "title": "autotune study"}
