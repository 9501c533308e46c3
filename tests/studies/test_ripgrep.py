import shutil

import pytest

import autotune


@pytest.mark.skipif(not shutil.which("rg"), reason="needs ripgrep")
def test_a_search_that_skips_a_large_file_is_wrong(project):
    project.write("text/small.h", "#define A_LONG_ENOUGH_NAME_100 1\n")
    project.write("text/large.h", "/* filler */\n" * 3000 + "#define A_LONG_ENOUGH_NAME_200 2\n")
    problem = {"folder": str(project.path / "text")}
    result = autotune.compare("ripgrep", ["skip_large=true"], problem=problem, time=60)
    assert result.to_dict()["counts"] == {"ok": 1, "wrong": 1}
    assert result.to_dict()["best"]["measurements"]["matches"] == 2
