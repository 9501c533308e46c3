import re
import shutil
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[2] / "docs/objectives.md").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("zstd"), reason="needs zstd")
def test_the_manuals_compressor_has_a_confirmed_front_of_time_against_size(project):
    project.write("levels.toml", re.findall(r"```toml\n(.*?)```", MANUAL, re.S)[0])
    project.edit("levels.toml", "[1, 3, 6]", "[1, 12]")  # Each point takes seconds.
    fast, small = project.json("run", "levels.toml")["front"]
    assert (fast["config"], small["config"]) == ({"level": 1}, {"level": 12})
    assert fast["time_s"] < small["time_s"] and min(fast["rounds"], small["rounds"]) >= 3
    size = fast["objectives"]["size"]
    assert small["objectives"]["size"] < size
    line = project.autotune("export", "levels.toml", "--where", f"size < {size}").stdout
    assert line.startswith("zstd -12 ")

    project.edit("levels.toml", "[1, 12]", "[1]")
    assert [point["config"] for point in project.json("status", "levels.toml")["front"]] == [
        {"level": 1}
    ]
