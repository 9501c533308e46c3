"""Interruptions, damaged files, edits and odd calls leave the tuner able to go on."""

import gc
import json
import operator
import runpy
import shutil
import threading
import weakref

import pytest
import torch
import triton
import triton.language as tl

import autotune
from autotune.api.triton.listing import list_kernels
from autotune.model import Config
from autotune.targets.triton import regions
from autotune.targets.triton.source import read_source
from tests.triton_kernels import kernels
from tests.triton_kernels.kernels import (
    DEVICE,
    blocks,
    count_searches,
    double,
    doubled,
    randn,
    stored_trials,
    with_fault,
)

N = 1000


def hooked(hook, sizes=(256, 512, 1024)):
    configs = [triton.Config({"BLOCK": size}, pre_hook=hook) for size in sizes]
    return autotune.triton(configs, ["n"])(double)


def records(database):
    return [path for path in database.parent.glob("*-tuning/*") if path.suffix != ".lock"]


def test_a_warning_that_is_an_error_says_what_was_found_and_loses_nothing(database):
    kernel = autotune.triton(with_fault(kernels.WRONG), ["n"])(double)
    with pytest.raises(RuntimeWarning, match=r"^autotune: double \(n=1000,[^:]*: These config"):
        doubled(kernel, randn(N))
    assert torch.equal(doubled(kernel, randn(N)), 2 * randn(N))
    assert count_searches(database) == 1


@pytest.mark.parametrize("at", [1, 5, 8, 12])
def test_ctrl_c_blames_no_configuration(database, at):
    calls = []

    def interrupt(named):
        calls.append(None)
        if len(calls) == at:
            raise KeyboardInterrupt

    kernel, x = hooked(interrupt), randn(N)
    with pytest.raises(KeyboardInterrupt):
        doubled(kernel, x, x)
    assert torch.equal(doubled(kernel, x, x), 2 * randn(N))
    assert [status for _, status, _ in stored_trials(database)] == ["ok"] * 3


def name_of_the_record(database, x):
    found = []
    kernel = hooked(lambda named: found.extend(records(database)))
    doubled(kernel, x)
    database.unlink()
    kernel.cache.clear()
    return kernel, found[0]


@pytest.mark.parametrize("content", [b'{"BLO', b"\xff\0\0", b"[1]", b'{"a": ["odd", "b"]}'])
def test_a_damaged_launch_record_is_ignored(database, content):
    kernel, record = name_of_the_record(database, randn(N))
    record.write_bytes(content)
    doubled(kernel, randn(N))
    assert (count_searches(database), records(database)) == (1, [])


def test_a_crash_is_remembered_until_a_result_is_stored(database):
    kernel, record = name_of_the_record(database, randn(N))
    crasher = Config({**kernel.configs[0].all_kwargs(), "pre_hook": "<lambda>"})
    record.write_text(json.dumps({crasher.key: ["crashed", "illegal address"]}))
    with pytest.warns(RuntimeWarning, match="nothing but zeros|illegal address"):
        doubled(kernel, torch.zeros(N, device=DEVICE))
    for _ in range(2):
        doubled(kernel, randn(N))
    assert sorted(status for _, status, _ in stored_trials(database)) == ["crashed", "ok", "ok"]
    assert not record.exists()


def test_the_cache_folder_may_be_deleted_during_the_tuning(database):
    def delete(named):
        if not database.exists():
            shutil.rmtree(database.parent, ignore_errors=True)

    doubled(hooked(delete), randn(N))
    assert count_searches(database) == 1


def test_repairing_the_grid_gives_a_rejected_configuration_another_trial(database):
    configs, x = blocks(32, 64, 1024), randn(1024 + 64)
    with pytest.warns(RuntimeWarning, match="BLOCK=1024.*never written"):
        autotune.triton(configs, [])(double)[lambda meta: (len(x) // meta["BLOCK"],)](
            x, torch.empty_like(x), len(x)
        )
    doubled(autotune.triton(configs, [])(double), x)
    assert [status for _, status, _ in stored_trials(database)] == ["ok"] * 3


def test_a_barred_configuration_serves_a_key_that_no_other_can(database):
    @triton.jit
    def exact(x, y, n, BLOCK: tl.constexpr):
        tl.store(y + tl.arange(0, BLOCK), tl.load(x + tl.arange(0, BLOCK)))

    def serve(sizes):
        kernel = autotune.triton(blocks(16, 32), ["n"], reference=lambda x: x + 0)(exact)
        for n in sizes:
            kernel[(1,)](randn(n), torch.zeros(n, device=DEVICE), n)
            assert kernel.best_config.kwargs["BLOCK"] == n

    with pytest.warns(RuntimeWarning, match="rejected"):
        serve([16, 32] * 4)
    serve([16, 32])
    assert count_searches(database) == 3
    assert [one["config"]["BLOCK"] for one in list_kernels(database, None, {})] == [32, 16]


def test_a_stand_in_is_not_one_that_is_known_to_be_wrong(monkeypatch):
    kernel = autotune.triton(with_fault(kernels.WRONG)[::-1], ["n"])(double)
    with pytest.warns(RuntimeWarning, match="rejected"):
        doubled(kernel, randn(N))
    monkeypatch.setattr(regions, "GUARD_BYTES", 1 << 45)
    with pytest.warns(RuntimeWarning, match="It runs untuned"):
        assert torch.equal(doubled(kernel, randn(900)), 2 * randn(900))


def test_a_long_warm_up_on_zeros_does_not_end_the_attempts(database):
    kernel = autotune.triton(blocks(64, 128), ["n"])(double)
    with pytest.warns(RuntimeWarning, match="nothing but zeros"):
        for _ in range(127):
            doubled(kernel, torch.zeros(64, device=DEVICE))
    doubled(kernel, randn(64))
    assert count_searches(database) == 1


def test_an_empty_batch_gives_no_warning():
    assert len(doubled(autotune.triton(blocks(64, 128), ["n"])(double), randn(0))) == 0


def test_configurations_whose_values_read_the_same_are_all_tried(database):
    hooks = [lambda named: None, lambda named: None]
    configs = [triton.Config({"BLOCK": 512}, pre_hook=hook) for hook in [*hooks, hooks[0]]]
    doubled(autotune.triton(configs, ["n"])(double), randn(N))
    assert sorted(config["variant"] for config, *_ in stored_trials(database)) == [1, 2]


def test_the_model_takes_keys_and_values_of_any_type(database):
    @triton.jit
    def copy(x, y, window: tl.constexpr, pair, TYPE: tl.constexpr, TAG: tl.constexpr):
        tl.store(y + tl.arange(0, 16), tl.load(x + tl.arange(0, 16)).to(TYPE))

    tags = (None, (1, 2), "x", 1, 1.5)
    configs = [triton.Config({"TYPE": t, "TAG": g}) for t in (tl.float32, tl.float64) for g in tags]
    kernel = autotune.triton(configs, ["x", "window", "pair"], trials=4)(copy)
    for window in (None, 2**40, 3, -1, 0.5, float("inf"), True, None):
        kernel[(1,)](randn(16), torch.zeros(16, device=DEVICE), window, (2, 3))
    assert count_searches(database) == 7


def test_a_single_configuration_is_held_to_the_reference():
    kernel = autotune.triton(blocks(512, FAULT=1), ["n"], reference=lambda x: 2 * x)(double)
    with pytest.raises(autotune.AutotuneError, match="agrees with the reference"):
        doubled(kernel, randn(N))


def test_a_stored_result_gives_its_timings():
    first, second = (autotune.triton(blocks(256, 512), ["n"])(double) for _ in range(2))
    for kernel in (first, second):
        doubled(kernel, randn(N))
    assert second.configs_timings == first.configs_timings


def test_an_edit_after_the_import_does_not_change_what_a_result_belongs_to(tmp_path):
    file = tmp_path / "module.py"
    text = "import triton\n@triton.jit\ndef kernel(x):\n    return x + 1\n"
    file.write_text(text)
    with triton.knobs.runtime.scope():
        triton.knobs.runtime.interpret = False
        kernel = runpy.run_path(str(file))["kernel"]
    file.write_text(text.replace("x + 1", "x + 200"))
    assert read_source(kernel).text.endswith("x + 1")


def test_threads_that_meet_a_new_key_tune_it_once(database):
    kernel, results = autotune.triton(blocks(256, 512), ["n"])(double), []
    alone = threading.Lock()  # The interpreter can run only one launch at a time.

    class OneAtATime:
        fn = double

        def run(self, *args, **kwargs):
            with alone:
                return double.run(*args, **kwargs)

    kernel.fn = OneAtATime()
    threads = [
        threading.Thread(target=lambda: results.append(doubled(kernel, randn(N)))) for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [torch.equal(result, 2 * randn(N)) for result in results] == [True] * 4
    assert count_searches(database) == 1


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_no_tensor_outlives_the_tuning(mode):
    seen = []
    kernel = hooked(lambda named: seen.append(weakref.ref(named["x"])))
    gc.disable()
    try:
        with mode():
            doubled(kernel, randn(N).expand(1, N).requires_grad_(mode is torch.enable_grad))
        assert {tensor() for tensor in seen} == {None}
    finally:
        gc.enable()


def test_torch_compile_does_not_compile_the_tuner_after_a_graph_break(database, monkeypatch):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph.forward

    monkeypatch.setattr(double, "run", torch.compiler.disable(double.run))
    kernel = hooked(lambda named: None)  # torch.compile cannot take a kernel with a hook.
    compiled = torch.compile(lambda x, y: doubled(kernel, x, y) + 1, backend=backend)
    assert torch.equal(compiled(randn(N), randn(N)), 2 * randn(N) + 1)
    # On a card, PyTorch 2.11 does not even compile the sum.
    called = [node.target for one in graphs for node in one.graph.nodes if "call" in node.op]
    assert called == [operator.add] or (DEVICE != "cpu" and not called)
    assert len(graphs) == len(called)
    assert count_searches(database) == 1
