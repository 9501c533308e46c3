"""Whole runs on the card: the bundled study, the manual's examples, and what follows a run."""

import json

import pytest

import autotune
from tests.manual.pages import ROOT, blocks_of, run_examples

pytestmark = pytest.mark.gpu

MANUAL = ROOT / "docs"


@pytest.fixture
def saxpy(project):
    """The first study of the manual, as it stands there."""
    for block in blocks_of(MANUAL / "cuda.md"):
        if block.file_name:
            project.write(block.file_name, block.text.replace("40_000_000", "400_000"))
    return project


@pytest.mark.parametrize("page", ["cuda.md", "cuda-sources.md"])
def test_the_examples_of_a_page_run(page, tmp_path):
    assert any(run_examples(MANUAL / page, tmp_path, having=["cuda"]))


def test_the_bundled_study_is_right_in_every_configuration(project):
    result = autotune.run("cuda-convolution", problem={"width": 700, "height": 500}, trials=12)
    assert result.to_dict()["counts"] == {"ok": 12}
    assert result.trials().shared_bytes.min() >= 4 * 46 * 16


def test_a_winner_is_exported_reported_and_verified(saxpy):
    result = saxpy.json("run", "saxpy.toml", "--trials", 6)
    assert result["counts"] == {"ok": 6}
    header = saxpy.autotune("export", "saxpy.toml", "--format", "header").stdout
    assert f"#define ITEMS {result['best']['config']['ITEMS']}\n" in header
    used = f"{result['best']['measurements']['registers']:.0f} registers, 0 bytes spilled"
    assert [used in saxpy.autotune(c, "saxpy.toml").stdout for c in ("status", "trials")] == [
        True
    ] * 2
    saxpy.autotune("report", "saxpy.toml", "-o", "report.html")
    assert "registers" in (saxpy.path / "report.html").read_text()
    saxpy.autotune("verify", "saxpy.toml", "--max-slowdown", "1000%")
    saxpy.edit("saxpy.cu", "+=", "=")
    saxpy.autotune("verify", "saxpy.toml", status=1)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("saxpy.toml", '"a", "n"]', '"a"]', "takes 4 arguments"),
        ("saxpy.toml", '"a", "n"]', '"float64(a)", "n"]', "float64"),
        ("saxpy.toml", "saxpy<ITEMS>", "saxpi<ITEMS>", "there is no kernel `saxpi"),
    ],
)
def test_a_wrong_launch_stops_before_the_search(saxpy, file, old, new, message):
    saxpy.edit(file, old, new)
    assert message in saxpy.autotune("run", "saxpy.toml", status=2).stderr


def test_a_card_is_listed_once_for_each_interface(project, card):
    listed = [one for one in project.json("devices") if one["pci_address"] == card.pci_address]
    assert [one["interface"] for one in listed] in (["OpenCL", "CUDA"], ["CUDA"])


def test_two_runs_share_the_card(saxpy):
    flags = ("--trials", 5, "--json", "--no-confirm")
    runs = [saxpy.start("run", "saxpy.toml", "--db", f"{n}.sqlite", *flags) for n in range(2)]
    assert [json.loads(run.communicate()[0])["counts"] for run in runs] == [{"ok": 5}] * 2


def test_a_dask_worker_measures(saxpy):
    pytest.importorskip("distributed")
    from benchmarks.local_cluster import local_cluster

    with local_cluster(1) as (address, _):
        result = saxpy.json("run", "saxpy.toml", "--trials", 4, "--scheduler", address)
    assert result["counts"] == {"ok": 4}
