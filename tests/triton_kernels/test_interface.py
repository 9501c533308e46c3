"""Triton's own arguments keep their meaning, and a tuner that cannot work does no harm."""

import inspect
import runpy

import pytest
import torch
import triton
import triton.language as tl
from triton.backends.nvidia.driver import CudaDriver
from triton.runtime import Autotuner
from triton.tools.tensor_descriptor import TensorDescriptor

import autotune
from autotune.targets.triton import regions
from autotune.targets.triton.benchmarker import only_wraps_default
from tests.manual.pages import ROOT, blocks_of
from tests.triton_kernels import kernels
from tests.triton_kernels.kernels import (
    DEVICE,
    blocks,
    count_searches,
    double,
    doubled,
    grid,
    randn,
    stored_trials,
    total,
    with_fault,
)

N = 1000


def by_launches(call, quantiles):
    call()
    return [1.0] * 3


def test_the_manuals_example_runs(tmp_path):
    example = blocks_of(ROOT / "docs/triton.md")[0].text
    (tmp_path / "example.py").write_text(example.replace("cuda", DEVICE))
    names = runpy.run_path(str(tmp_path / "example.py"))
    assert torch.equal(names["y"], names["x"] ** 2)


def test_it_is_an_autotuner_with_the_same_cache_and_arguments(database):
    defaults = inspect.signature(triton.autotune).parameters.values()
    everything = {p.name: p.default for p in defaults if p.default is not p.empty}
    ours = autotune.triton(configs=blocks(256, 512), key=["n"], **everything)(double)
    theirs = triton.autotune(blocks(256, 512), ["n"], do_bench=by_launches)(double)
    for kernel in (ours, theirs):
        doubled(kernel, randn(N))
        doubled(kernel, randn(N))
        doubled(kernel, randn(N, dtype=torch.float16))
        kernel[grid(9)](n=9, y=randn(9, dtype=torch.float64), x=randn(9))
    assert isinstance(ours, Autotuner)
    assert list(ours.cache) == list(theirs.cache)
    assert count_searches(database) == 3
    assert ours.best_config in ours.configs
    assert ours.configs_timings.keys() == set(ours.configs)
    assert ours.bench_time > 0


def test_pruning_and_heuristics_work_on_either_side(database):
    @triton.heuristics({"FAULT": lambda named: 0})
    @autotune.triton(
        [triton.Config({"SIZE": size}) for size in (32, 64, 128, 256, 4096)],
        key=["n"],
        prune_configs_by={
            "early_config_prune": lambda configs, named, **_: [
                config for config in configs if config.kwargs["SIZE"] < named["n"]
            ],
            "perf_model": lambda SIZE, **_: -SIZE,
            "top_k": 2,
        },
    )
    @triton.heuristics({"BLOCK": lambda named: 2 * named["SIZE"]})
    @triton.jit
    def outer(x, y, n, SIZE: tl.constexpr, BLOCK: tl.constexpr, FAULT: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(y + at, 2 * tl.load(x + at, at < n) + FAULT, at < n)

    assert torch.equal(doubled(outer, randn(N)), 2 * randn(N))
    assert {config["SIZE"] for config, *_ in stored_trials(database)} == {128, 256}


def test_reset_to_zero_clears_in_the_first_call_whether_or_not_it_tunes():
    x = randn(N)
    for _ in range(2):
        kernel = autotune.triton(blocks(256, 512), ["n"], reset_to_zero=["out"])(total)
        out = torch.full((1,), 1e9, device=DEVICE)
        kernel[grid(N)](x, out, N)
        kernel[grid(N)](x, out, N)
        torch.testing.assert_close(out[0], 2 * x.sum(), rtol=1e-4, atol=1e-3)


def test_hooks_that_restore_do_not_hide_a_wrong_result(database):
    saved, calls = [], []

    def before(named, reset_only=False):
        calls.append("reset" if reset_only else "before")
        saved.append(named["y"].clone())

    def after(named, exception):
        calls.append("after")
        named["y"].copy_(saved.pop())

    for hooks in ({"pre_hook": before, "post_hook": after}, {"restore_value": ["y"]}):
        kernel = autotune.triton(with_fault(kernels.WRONG), ["n"], **hooks)(double)
        with pytest.warns(RuntimeWarning, match="FAULT=1"):
            assert torch.equal(doubled(kernel, randn(N)), 2 * randn(N))
        database.unlink()
    assert calls == ["before", "after"] * (len(calls) // 2) + ["reset"]


def test_do_bench_decides_among_the_right_ones():
    launched = []

    def prefers_small_blocks(call, quantiles):
        call()
        return [launched[-1] % 1000] * 3

    configs = with_fault(kernels.WRONG)
    for config in configs:
        config.pre_hook = lambda named: launched.append(named["BLOCK"])
    kernel = autotune.triton(configs, ["n"], do_bench=prefers_small_blocks)(double)
    with pytest.warns(RuntimeWarning, match="FAULT=1"):
        doubled(kernel, randn(N))
    assert kernel.best_config.kwargs["BLOCK"] == 64
    assert kernel.configs_timings[configs[0]][0] == pytest.approx(64)


def test_a_do_bench_that_only_wraps_the_default_surrounds_our_own_timing():
    events, default = [], triton.testing.do_bench

    def tidies_up(call, quantiles):
        try:
            return CudaDriver.get_benchmarker(None)(call, quantiles=quantiles)
        finally:
            events.append("tidied")

    configs = with_fault(kernels.WRONG)
    for config in configs:
        config.pre_hook = lambda named: events.append("launched")
    kernel = autotune.triton(configs, ["n"], do_bench=tidies_up)(double)
    with pytest.warns(RuntimeWarning, match="FAULT=1"):
        doubled(kernel, randn(N))
    # The first call only shows what the function does, and the last launch is the winner's.
    assert events == ["tidied", *["launched"] * (len(events) - 3), "tidied", "launched"]
    assert triton.testing.do_bench is default


def test_a_do_bench_that_changes_the_default_is_the_users_own():
    for own in (
        lambda call, quantiles: CudaDriver.get_benchmarker(None)(call, quantiles=quantiles)[2],
        lambda call, quantiles: CudaDriver.get_benchmarker(None)(call, quantiles=quantiles, rep=1),
        lambda call, quantiles: CudaDriver.get_benchmarker(None)(call, quantiles=[0.1]),
        lambda call, quantiles: triton.testing.do_bench(call, quantiles=quantiles),
    ):
        assert not only_wraps_default(own)


def test_tuples_and_descriptors_are_copied():
    @triton.jit
    def add(pair, out, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK
        places = at + tl.arange(0, BLOCK)
        out.store([at], out.load([at]) + tl.load(pair[0] + places) + tl.load(pair[1] + places))

    def set_block(named):
        named["out"].block_shape = [named["BLOCK"]]

    configs = [triton.Config({"BLOCK": size}, pre_hook=set_block) for size in (32, 64, 128)]
    x, out = randn(256), torch.ones(256, device=DEVICE)
    autotune.triton(configs, [])(add)[grid(256)]((x, x), TensorDescriptor.from_tensor(out, [16]))
    torch.testing.assert_close(out, 2 * x + 1)


def test_a_configuration_that_does_not_compile_is_skipped(database):
    doubled(autotune.triton(with_fault(kernels.REFUSED)[::-1], ["n"])(double), randn(N))
    [(_, status, reason)] = [one for one in stored_trials(database) if one[0]["FAULT"]]
    assert status in ("build_failed", "launch_failed")
    assert "this one is refused" in reason


def test_the_users_own_mistakes_raise_as_they_do_in_triton():
    kernel = autotune.triton(blocks(256, 512), ["n"])(double)
    with pytest.raises(ValueError, match="Conflicting meta-parameters: BLOCK"):
        kernel[grid(N)](randn(N), randn(N), N, BLOCK=64)
    with pytest.raises(TypeError, match="'n'"):
        kernel[grid(N)](randn(N), randn(N))
    with pytest.raises(TypeError, match="warmpu"):
        autotune.triton(blocks(256), ["n"], warmpu=3)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"trials": 0}, "trials: should be a whole number"),
        ({"rtol": -1}, "rtol: should be a number"),
        ({"scratch": "y"}, r'such as \["y"\]'),
        ({"scratch": ["Y"]}, "did you mean `y`"),
        ({"reference": "torch.add"}, "should be a function"),
    ],
)
def test_a_bad_option_is_refused_at_once(option, message):
    with pytest.raises(autotune.AutotuneError, match=message):
        autotune.triton(blocks(256, 512), ["n"], **option)(double)


def test_hundreds_of_configurations_are_searched_within_the_budget(database):
    @triton.jit
    def copy(x, y, A: tl.constexpr, B: tl.constexpr):
        tl.store(y + tl.arange(0, 16), tl.load(x + tl.arange(0, 16)) + (A == 19))

    launched = []

    def bowl(call, quantiles):
        call()
        return 1 + ((launched[-1]["A"] - 20) ** 2 + (launched[-1]["B"] - 5) ** 2) / 50

    pairs = [{"A": a, "B": b} for a in range(20) for b in range(20)]
    configs = [triton.Config(pair, pre_hook=launched.append) for pair in pairs]
    kernel = autotune.triton(configs, [], do_bench=bowl, trials=40)(copy)
    with pytest.warns(RuntimeWarning, match="A=19"):
        kernel[(1,)](randn(16), randn(16) + 5)
    assert len(stored_trials(database)) == 40
    assert kernel.best_config.kwargs["A"] in (17, 18)
    assert kernel.best_config.kwargs["B"] in (4, 5, 6)


def test_the_patch_reaches_a_librarys_own_subclass(monkeypatch):
    class Library(Autotuner):
        def run(self, *args, **kwargs):
            self.was_run = True
            return super().run(*args, **kwargs)

    monkeypatch.setattr(Autotuner, "run", Autotuner.run)
    earlier = triton.autotune(with_fault(kernels.PARTIAL), ["n"])(double)
    autotune.patch_triton()
    autotune.patch_triton()
    own = Library(double, double.arg_names, with_fault(kernels.WRONG), ["n"], None, None)
    for kernel in (earlier, own):
        with pytest.warns(RuntimeWarning, match="rejected"):
            assert torch.equal(doubled(kernel, randn(N)), 2 * randn(N))
    assert own.was_run


def test_without_memory_for_copies_the_program_runs_with_one_warning(monkeypatch):
    monkeypatch.setattr(regions, "GUARD_BYTES", 1 << 45)
    kernel = autotune.triton(with_fault(kernels.WRONG), ["n"])(double)
    x = randn(N)
    with pytest.warns(RuntimeWarning, match="It runs untuned") as caught:
        for _ in range(5):
            doubled(kernel, x, x)
    assert len(caught) == 1
    assert torch.equal(x, 32 * randn(N))


@pytest.mark.parametrize("obstacle", ["a file in the folder's place", "not a database"])
def test_without_a_usable_database_it_tunes_with_one_warning(database, obstacle):
    blocked = database if obstacle == "not a database" else database.parent
    blocked.parent.mkdir(parents=True)
    blocked.write_text("my own notes " * 20)
    kernel = autotune.triton(blocks(256, 512), ["n"])(double)
    with pytest.warns(RuntimeWarning, match="only until this process ends") as caught:
        for n in (N, 500, N):
            assert torch.equal(doubled(kernel, randn(n)), 2 * randn(n))
    assert len(caught) == 1
    assert len(kernel.cache) == 2
    assert blocked.read_text() == "my own notes " * 20


def test_a_table_of_addresses_goes_to_tritons_own_autotuner():
    @triton.jit
    def fill(table, BLOCK: tl.constexpr):
        out = tl.load(table).to(tl.pointer_type(tl.float32))
        tl.store(out + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), 3.0)

    out = torch.zeros(64, device=DEVICE)
    kernel = autotune.triton(blocks(16, 32), [], do_bench=by_launches)(fill)
    with pytest.warns(RuntimeWarning, match="unchecked, because `table` points to memory"):
        kernel[grid(64)](torch.tensor([out.data_ptr()], device=DEVICE))
    assert (out == 3).all()
