"""A script written against a release gives the same answers in every later one."""

import json

import pytest

from tests.promises.client import RELEASES
from tests.promises.containment import losses, with_macro
from tests.promises.scenes import play

RECORDED = {release: json.loads((release / "interface.json").read_text()) for release in RELEASES}
for scenes in RECORDED.values():
    exports = scenes["kernel_string"]["answers"]["exports"]
    exports["header"] = with_macro(exports["header"], "ERROR", "0.25f")


@pytest.mark.parametrize(
    ("release", "scene"),
    [pytest.param(r, scene, id=f"{r.name}-{scene}") for r in RELEASES for scene in RECORDED[r]],
)
def test_the_answers_contain_the_released_ones(release, scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lost = losses(RECORDED[release][scene], play(scene, release))
    assert not lost, "\n".join(lost)


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_the_scenes_use_every_command_flag_name_and_parameter(release):
    # The test above holds each scene to still using what it used when it was recorded.
    used = {name for scene in RECORDED[release].values() for name in scene["used"]}
    listed = RECORDED[release]["surface"]["answers"].keys()
    assert sorted(listed - used) == []
    assert sorted(used - listed) == []


def test_the_first_release_is_among_those_tested():
    assert "0.1.0" in [release.name for release in RELEASES]


@pytest.mark.parametrize(
    ("present", "count"),
    [
        ({"a": [1, {"b": 0.5, "new": 1}], "new": 1}, 0),
        ({"a": [1, {}]}, 1),
        ({"a": [1, {"b": 0.6}]}, 1),
        ({"a": [True, {"b": "0.5"}]}, 2),
        ({"a": [1, {"b": 0.5}, 2]}, 1),
        ({"a": None}, 1),
    ],
)
def test_only_a_new_key_is_no_loss(present, count):
    assert len(losses({"a": [1, {"b": 0.5}]}, present)) == count
