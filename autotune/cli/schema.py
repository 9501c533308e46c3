import json


def schema() -> None:
    """Print the JSON Schema of a study file, for editors."""
    from autotune.formats.study_schema import study_schema

    print(json.dumps(study_schema(), indent=2))
