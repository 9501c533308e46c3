from pathlib import Path

import pytest

import autotune


@pytest.mark.skipif(not Path("/usr/include/clFFT.h").exists(), reason="clFFT is not installed")
def test_a_layout_that_must_be_compiled_gives_the_baselines_spectrum(init):
    study = init("clfft")
    other = {"batch": 16, "padding": 16, "planar": True}
    result = autotune.compare(study, [other], problem={"length": 16, "recordings": 40})
    assert result.to_dict()["counts"] == {"ok": 2}
    with result._findings.queries() as stored:
        assert len(stored.search_warmups()) == 2
