"""These tests run in Triton's interpreter on CPU tensors, or with `TEST_DEVICE=gpu` on a card."""

import os
import warnings

import pytest

if os.environ.get("TEST_DEVICE") != "gpu":
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(autouse=True)
def database(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/autotune/triton.sqlite"


@pytest.fixture(autouse=True)
def _no_warning_goes_unnoticed():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message="autotune")
        yield
