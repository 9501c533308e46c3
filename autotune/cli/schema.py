import json


def schema() -> None:
    """Print the JSON Schema of a study file, for editors."""
    from autotune.formats.study_schema import study_schema
    from autotune.targets.registry import target_types

    tables = {target.table_type: target.description for target in target_types()}
    print(json.dumps(study_schema(tables), indent=2))
