"""Functions of Numba, torch and JAX on the processor."""

import json

import jax
import jax.numpy as jnp
import nbformat
import numba
import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from nbclient import NotebookClient
from torch.nn.attention import SDPBackend, sdpa_kernel

import autotune
from tests.api.test_function import case_of
from tests.targets.python.conftest import worker_for  # noqa: F401

# ruff: noqa: F811

KERNEL = """
import json, numba, numpy as np, autotune

COLUMNS, ROWS, TOO_FEW = range(3)

@numba.njit
def column_sums(a, out, order):
    out[:] = 0
    if order == COLUMNS:
        for j in range(a.shape[1]):
            for i in range(a.shape[0]):
                out[j] += a[i, j]
    else:
        for i in range(order == TOO_FEW, a.shape[0]):
            for j in range(a.shape[1]):
                out[j] += a[i, j]
"""
TUNING = """
a = np.random.default_rng(0).random((1024, 1024))
result = autotune.tune(column_sums, {"order": [COLUMNS, ROWS, TOO_FEW]}, db="sums.sqlite",
                       args=(a, np.empty(1024)), confirm=False)
trials = result.trials()
statuses = list(trials.sort_values("order").status)
print(json.dumps([result.config, statuses, list(trials.time_s.dropna())]))
"""


def run_notebook(folder, *cells):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    return json.loads(notebook.cells[-1].outputs[-1].text)


def test_a_notebook_tunes_a_numba_function_and_resumes_in_a_new_kernel(tmp_path):
    config, statuses, times = first = run_notebook(tmp_path, KERNEL, TUNING)
    assert config == {"order": 1}
    assert statuses == ["ok", "ok", "wrong"]
    assert max(times) < 0.1, "compiling was timed"
    assert run_notebook(tmp_path, "unrelated = 1", "\n" + KERNEL, TUNING) == first


def test_an_edited_numba_function_is_measured_afresh():
    def fingerprint(source):
        exec(source, scope := {"__name__": "__main__"})
        return case_of(scope["column_sums"], {"order": [1]}, args=(1, 2)).fingerprint

    assert fingerprint(KERNEL) == fingerprint(KERNEL) != fingerprint(KERNEL.replace("+=", "-="))


def test_a_torch_model_is_tuned_over_layouts_and_threads():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv2d(4, 8, 3), torch.nn.ReLU())

    def forward(x, layout, threads):
        torch.set_num_threads(threads)
        return model(x.contiguous(memory_format=layout))

    layouts = [torch.contiguous_format, torch.channels_last]
    parameters = {"layout": layouts, "threads": [1, 2]}
    result = autotune.tune(forward, parameters, args=torch.randn(4, 4, 32, 32), confirm=False)
    assert (list(result.trials().status), result.warnings) == (["ok"] * 4, [])
    assert result.config["layout"] in layouts


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_torch_outputs_and_views(worker_for, dtype):
    def double(x, out, way):
        assert x.stride() == (1, 40)
        assert x.untyped_storage().data_ptr() == out.untyped_storage().data_ptr()
        if way != "nothing":
            torch.mul(x, 2, out=out)
        if way == "spoils":
            x.zero_()

    whole = torch.rand(2, 20, 40).to(dtype)
    worker = worker_for(double, ["right", "nothing", "spoils"], args=(whole[0].T, whole[1].T))
    assert worker.reason("right") is None
    assert "never written" in worker.reason("nothing")
    assert "changed its input" in worker.reason("spoils")


def test_a_switch_for_cards_holds_only_for_the_configuration_that_set_it(worker_for):
    def switches(x, way):
        cuda = torch.backends.cuda
        if way == "sets":
            cuda.enable_flash_sdp(False)
            cuda.matmul.allow_fp16_accumulation = True
        else:
            assert cuda.flash_sdp_enabled()
            assert not cuda.matmul.allow_fp16_accumulation
        return torch.ops.aten.add(x, x)

    worker = worker_for(switches, ["reads", "sets"], args=torch.rand(50))
    assert [worker.reason(way) for way in ("reads", "sets", "reads")] == [None] * 3


def test_a_tensor_without_dimensions_can_be_an_output(worker_for):
    def total(x, out, way):
        if way == "sum":
            torch.sum(x, 0, out=out)

    worker = worker_for(total, ["sum", "nothing"], args=(torch.rand(50), torch.empty(())))
    assert worker.reason("sum") is None
    assert "never written" in worker.reason("nothing")


def test_gradients_do_not_add_up_over_calls(worker_for):
    def gradient(x, way):
        (x**way).sum().backward()
        return x.grad.sort()

    worker = worker_for(gradient, [2, 3], args=(torch.rand(50, requires_grad=True),))
    assert worker.reason(2) is None
    assert "differ" in worker.reason(3)


class Deferred(torch.Tensor):
    pass


def test_torch_cheats_lose(worker_for):
    answers = {}

    def double(x, way):
        if way == "remembers":
            return answers.setdefault(x.data_ptr(), 2 * x)
        return {"right": 2 * x, "lazy": (2 * x).as_subclass(Deferred)}.get(way, torch.empty_like(x))

    worker = worker_for(double, ["right", "remembers", "lazy", "empty"], args=(torch.rand(999),))
    assert worker.reason("right") is None
    assert "remembers" in worker.reason("remembers")
    assert "result is a Deferred" in worker.reason("lazy")
    assert worker.reason("empty")


def test_a_compiled_torch_function_is_sent_with_its_options(worker_for):
    def make():
        return torch.compile(lambda x, way: x.sin() * way, backend="eager")

    x = torch.rand(50)
    assert len({case_of(make(), {"way": [1]}, args=x).fingerprint for _ in range(2)}) == 1
    worker = worker_for(make(), [1, 2], args=(x,))
    assert worker.reason(1) is None
    assert "differ" in worker.reason(2)


def test_a_jax_function_is_awaited_and_its_pytree_compared(worker_for):
    @jax.jit(static_argnames="way")
    def power(tree, way):
        return {"y": jnp.linalg.matrix_power(tree["a"], 8) * way, "n": tree["a"].size}

    a = jnp.asarray(np.random.default_rng(0).random((500, 500), np.float32) / 250)
    worker = worker_for(power, [1, 2], args=({"a": a},), scratch="tree")
    assert worker.warnings(1) == ""
    # No processor multiplies these matrices in the time that JAX takes to return.
    assert min(sample.time_s for sample in worker.outcome(1).timed) > 3e-4
    assert worker.reason(2).startswith("result['y'][0, 0] = ")


def test_jax_may_compile_for_each_shape_but_not_donate_an_input(worker_for):
    def large(x, key, way):
        if way == "donates":
            x = jax.jit(lambda x: x + 0, donate_argnums=0)(x)
        return x[x > 0.5].sum() + jax.random.uniform(key)

    arguments = jnp.asarray(np.random.default_rng(0).random(999, np.float32)), jax.random.key(0)
    worker = worker_for(large, ["masks", "donates"], args=arguments)
    assert worker.reason("masks") is None
    assert "x has been deleted" in worker.reason("donates")


def test_a_triton_kernel_of_the_callers_own_is_sent_with_its_text(worker_for, monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")

    @triton.jit
    def kernel(x, y, n, BLOCK: tl.constexpr):
        places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(y + places, 2 * tl.load(x + places, places < n), places < n)

    def double(x, way):
        y = torch.empty_like(x)
        kernel[(len(x) // way,)](x, y, len(x), way)
        return y

    worker = worker_for(double, [32, 64], args=torch.rand(96))
    assert worker.reason(32) is None
    assert "differ" in worker.reason(64)


def test_numba_cannot_win_by_running_past_the_end(worker_for):
    @numba.njit
    def double(x, out, way):
        for i in range((x.size + way - 1) // way * way):
            out[i] = 2 * x[i]

    worker = worker_for(double, [10, 16], args=(np.linspace(0, 1, 100), np.empty(100)))
    assert worker.reason(10) is None
    assert worker.reason(16) == "wrote outside an array, past the end of out"


def test_torchs_attention_backends_can_be_values(worker_for):
    def attend(q, way):
        with sdpa_kernel(way):
            return torch.nn.functional.scaled_dot_product_attention(q, q, q)

    backends = [SDPBackend.MATH, SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]
    worker = worker_for(attend, backends, args=torch.randn(2, 2, 64, 16))
    assert worker.reason("FLASH_ATTENTION") is None
    assert worker.reason("EFFICIENT_ATTENTION").startswith("raised RuntimeError")
