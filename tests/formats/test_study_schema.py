import json
import tomllib

import pytest
from jsonschema import Draft202012Validator
from typer.testing import CliRunner

from autotune.cli import app
from autotune.study.bundled import bundled_studies

PROGRAM = '[parameters]\nx = [1]\n[command]\nprogram = ["a", "{x}"]\n'


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(CliRunner().invoke(app, ["schema"]).stdout)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


@pytest.mark.parametrize("name", bundled_studies())
def test_each_bundled_study_is_valid(validator, name):
    study = tomllib.loads(bundled_studies()[name].read_text(encoding="utf-8"))
    assert list(validator.iter_errors(study)) == []


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        (PROGRAM, True),
        ('[replay]\nfile = "a.json"', True),
        (
            '[parameters]\nx = [1]\n[opencl]\nsource = "a.cl"\nreference = "baseline"\n'
            'launches = "plan.py:launches"\nbuffers = {}',
            True,
        ),
        (PROGRAM + "[serach]", False),
        (PROGRAM + '[search]\nstrategy = "best"', False),
        (PROGRAM + '[replay]\nfile = "a.json"', False),
        (PROGRAM.replace("[1]", "{ min = 1, max = 4, stop = 2 }"), False),
        ("[parameters]\nx = [1]", False),
    ],
)
def test_an_editor_can_tell_a_study_from_a_mistake(validator, text, valid):
    assert validator.is_valid(tomllib.loads(text)) == valid
