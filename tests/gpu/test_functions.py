"""Functions of torch, CuPy, Numba and JAX on a card. A library's tests are skipped without it."""

import numpy as np
import pytest

import autotune
from autotune.targets.cuda.driver import CUDA
from autotune.targets.python.devices import HOST_AND_CARDS
from autotune.workers.shared_card import lock_path

pytestmark = pytest.mark.gpu


def tuned(function, ways, **keywords):
    result = autotune.tune(function, {"way": ways}, confirm=False, **keywords)
    return result, result.trials().set_index("way")


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this torch has no CUDA")
    return torch


def test_a_card_has_the_name_and_the_lock_that_it_has_for_kernels():
    ours, theirs = HOST_AND_CARDS.list_devices()[0], CUDA.list_devices()[0]
    assert (ours.name, ours.driver, lock_path(ours)) == (
        theirs.name,
        theirs.driver,
        lock_path(theirs),
    )
    assert ours.limits.items() <= theirs.limits.items()


def test_a_function_of_numpy_is_kept_for_the_processor():
    result, _ = tuned(lambda x, way: x * way, [1], args=np.linspace(0, 1, 99))
    assert result.to_dict()["device"] == HOST_AND_CARDS.list_devices()[-1].name


def test_torch_is_awaited_and_its_cheats_lose(torch):
    kept = {}

    def power(a, way):
        if way == "remembers" and "answer" in kept:
            return kept["answer"]
        if way == "faults":
            return a[torch.full((1,), 10**9, device=a.device)]
        stream = torch.cuda.current_stream()
        if way in ("hides", "joins"):
            stream = kept.setdefault("stream", torch.cuda.Stream())
            stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            answer = a @ a @ a @ a
        if way == "joins":
            torch.cuda.current_stream().wait_stream(stream)
        if way == "remembers":
            kept["answer"] = answer
        if way == "spoils":
            a.zero_()
        return answer

    a = torch.rand(4096, 4096, device="cuda") / 2048
    ways = ["plain", "joins", "hides", "remembers", "spoils", "faults"]
    result, trials = tuned(power, ways, args=(a,))
    assert result.to_dict()["device"] == torch.cuda.get_device_name(0)
    assert list(trials.status[ways]) == ["ok", "ok", "wrong", "wrong", "wrong", "crashed"]
    assert "another stream" in trials.reason["hides"]
    # These are 4e11 operations in float32, which no card does in the time of three launches.
    assert min(trials.time_s["plain"], trials.time_s["joins"]) > 5e-4


def test_random_numbers_on_the_card_are_the_same_from_the_first_call_on(torch):
    _, trials = tuned(lambda n, way: torch.rand(n, device="cuda") * way, [1, 2], args=(1000,))
    assert list(trials.status[[1, 2]]) == ["ok", "wrong"]


def test_a_bfloat16_output_on_the_card_is_poisoned(torch):
    def double(x, out, way):
        count = len(x) - (way == "most")
        torch.mul(x[:count], 2, out=out[:count])

    x = torch.rand(1 << 20, device="cuda").bfloat16()[::2]
    _, trials = tuned(double, ["all", "most"], args=(x, 2 * x))
    assert trials.status["all"] == "ok"
    assert "1 elements of out were never written" in trials.reason["most"]


def test_a_view_of_cupy_is_checked_against_numpy():
    cupy = pytest.importorskip("cupy")

    def sort(x, way):
        assert x.strides == (8,)
        if way == "plain":
            return cupy.sort(x)
        return x.copy() if way == "copies" else cupy.empty_like(x)

    x = cupy.asarray(np.random.default_rng(0).random(1 << 23, np.float32))[::2]
    result, trials = tuned(
        sort, ["plain", "copies", "nothing"], args=(x,), reference=lambda x: np.sort(x.get())
    )
    assert result.to_dict()["device"] == CUDA.list_devices()[0].name
    assert list(trials.status[["plain", "copies", "nothing"]]) == ["ok", "wrong", "wrong"]


def test_cupys_kernels_are_sent_without_the_code_that_they_have_loaded_here():
    cupy, jit = pytest.importorskip("cupy"), pytest.importorskip("cupyx.jit")
    elementwise, add = cupy.ElementwiseKernel("T x", "T y", "y = 2 * x", "twice"), cupy.add

    @jit.rawkernel()
    def raw(x, y):
        y[jit.threadIdx.x] = 2 * x[jit.threadIdx.x]

    def double(x, way):
        if way == "raw":
            raw((1,), (len(x),), (x, y := cupy.empty_like(x)))
            return y
        return elementwise(x) if way == "elementwise" else add(x, x)

    x, ways = cupy.linspace(0, 1, 512), ["elementwise", "ufunc", "raw"]
    for way in ways:
        double(x, way)
    _, trials = tuned(double, ways, args=(x,))
    assert set(trials.status) <= {"ok", "cut_off"}


def test_a_numba_kernel_that_has_run_here_is_tuned_on_cupys_arrays():
    cupy, cuda = pytest.importorskip("cupy"), pytest.importorskip("numba.cuda")

    @cuda.jit
    def kernel(x, out):
        place = cuda.grid(1)
        out[place] = 2 * x[place]

    def double(x, out, way):
        kernel[len(x) // way, way](x, out)

    x = cupy.asarray(np.random.default_rng(0).random(1 << 20, np.float32))
    try:
        double(x, out := cupy.empty_like(x), 256)
    except AttributeError as error:  # numba-cuda 0.30 uses names that numpy 2.5 has removed.
        pytest.skip(f"this Numba cannot compile a kernel: {error}")
    _, trials = tuned(double, [256, 1000], args=(x, out))
    assert trials.status[256] == "ok"
    assert "576 elements of out were never written" in trials.reason[1000]


def test_a_study_file_runs_on_the_card_that_its_code_speaks_of(project):
    pytest.importorskip("cupy")
    project.write(
        "work.py",
        """
        import cupy
        def inputs(): return cupy.linspace(0, 1, 1 << 20)
        def double(x, way): return x + x if way == "add" else 2 * x
        """,
    )
    project.write(
        "study.toml",
        """
        parameters.way = ["add", "multiply"]
        baseline.way = "add"
        python = { function = "work.py:double", args = "work.py:inputs" }
        """,
    )
    found = autotune.run("study.toml", confirm=False).to_dict()
    assert (found["device"], found["counts"]) == (CUDA.list_devices()[0].name, {"ok": 2})


def test_jax_is_awaited(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("this JAX has no CUDA")
    power = jax.jit(lambda a, way: way * (a @ a @ a @ a), static_argnames="way")
    a = jax.random.uniform(jax.random.key(0), (4096, 4096))
    result, trials = tuned(power, [1, 2], args=a)
    assert result.to_dict()["device"] == CUDA.list_devices()[0].name
    assert list(trials.status[[1, 2]]) == ["ok", "wrong"]
    assert trials.time_s[1] > 3e-4
