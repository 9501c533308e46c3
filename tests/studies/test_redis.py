import shutil

import pytest

import autotune


@pytest.mark.skipif(not shutil.which("redis-server"), reason="Redis is not installed")
def test_dropped_keys_are_wrong_and_unpacked_collections_take_more_memory(project):
    project.autotune("init", "redis", ".")
    project.edit("redis.toml", "[0, 16, 128, 512]", "[0, 128]")
    project.edit("redis.toml", "[0, 512]", "[512]")
    project.edit("redis.toml", "zset_entries = [0, 128]", "zset_entries = [128]")
    autotune.run("redis.toml", problem={"users": 500}, confirm=False)
    trials = {
        (trial["config"]["maxmemory"], trial["config"]["hash_entries"]): trial
        for trial in project.json("trials", "redis.toml")
    }
    assert trials["4mb", 0]["status"] == "wrong"
    packed, unpacked = (trials["0", entries]["measurements"] for entries in (128, 0))
    assert unpacked["service_peak_memory_bytes"] > packed["service_peak_memory_bytes"]
