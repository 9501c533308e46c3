"""What CUDA kernels use, each on the real card against numpy."""

import pytest

from autotune.errors import StudyError

pytestmark = pytest.mark.gpu

DOUBLED = "def right(x): return {'y': 2 * x}"
REVERSED = "def right(x): return {'y': x[::-1]}"


def study(launch, values="[64]", n=4096, dtype="float32", more="", args='["y", "x"]', kernel="k"):
    return f"""
        [parameters]
        P = {values}
        [problem]
        n = {n}
        [cuda]
        source = "k.cu"
        reference = "reference.py:right"
        buffers.x = {{ dtype = "{dtype}", shape = "n" }}
        buffers.y = {{ dtype = "{dtype}", shape = "n", role = "output" }}
        launches = [{{ kernel = "{kernel}", args = {args}, {launch} }}]
        {more}
    """


def passes(outcome):
    assert (outcome.status, outcome.reason) == ("ok", None)
    return outcome.timed[0]


ELEMENTWISE = """
__global__ void k(float *y, const float *x) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = 2 * x[i];
}"""


@pytest.mark.parametrize(
    "launch",
    [
        'grid = "n // P", block = "P"',
        'global = "n", local = "P"',
        'problem_size = 64, block = "P", grid_div_x = []',
    ],
)
def test_a_launch_counts_blocks_or_threads(cuda_worker, launch):
    sample = passes(cuda_worker(ELEMENTWISE, study(launch), DOUBLED).first({"P": 64}))
    assert (sample.measurements["work_items"], sample.measurements["work_groups"]) == (4096, 64)
    assert 0 < sample.measurements["registers"] < 32


def test_a_template_takes_parameters_as_its_arguments(cuda_worker):
    source = """
    namespace math {
    template <class T, int EACH> __global__ void scale(T *y, const T *x) {
        for (int j = 0, i = (blockIdx.x * blockDim.x + threadIdx.x) * EACH; j < EACH; j++)
            y[i + j] = 2 * x[i + j];
    }}"""
    text = study('global = "n // P", local = 32', "[1, 4]", kernel="math::scale<float, P>")
    worker = cuda_worker(source, text, DOUBLED)
    assert not any("no effect" in warning for warning in worker.first({"P": 1}).warnings)
    assert passes(worker.measure({"P": 4})).measurements["work_items"] == 1024


def test_a_kernel_for_kernel_tuner_runs_as_it_is(cuda_worker):
    source = """
    #ifndef kernel_tuner
    #error
    #endif
    __global__ void k(float *y, float *x) {
        const int step = grid_size_x * block_size_x;
        for (int i = blockIdx.x * block_size_x + threadIdx.x; i < 4096; i += step)
            y[i * block_size_y] = 2 * x[i];
    }"""
    text = study('problem_size = "n", grid_div_x = [256, "P"]', "[1, 4]")
    sample = passes(cuda_worker(source, text, DOUBLED).first({"P": 4}))
    assert sample.measurements["work_groups"] == 4


def test_dynamic_shared_memory_may_pass_48_kib(cuda_worker):
    source = """
    __global__ void k(float *y, const float *x) {
        extern __shared__ float kept[];
        for (int i = threadIdx.x; i < 15000; i += blockDim.x) kept[i] = x[i];
        __syncthreads();
        for (int i = threadIdx.x; i < 15000; i += blockDim.x) y[i] = kept[14999 - i];
    }"""
    text = study('grid = 1, block = 256, shared = "P"', "[60000, 600000]", n=15000)
    worker = cuda_worker(source, text, REVERSED)
    assert passes(worker.first({"P": 60000})).measurements["shared_bytes"] >= 60000
    too_much = worker.measure({"P": 600000})
    assert too_much.status == "launch_failed"
    assert "bytes of shared memory, but device.max_shared_memory is" in too_much.reason


def test_a_constant_is_filled_from_a_buffer(cuda_worker):
    source = """
    __constant__ float table[4096];
    __global__ void k(float *y) { y[blockIdx.x] = 2 * table[blockIdx.x]; }"""
    text = study('grid = "n", block = 1', args='["y"]', more='constants = { table = "x" }')
    passes(cuda_worker(source, text, DOUBLED).first({"P": 64}))
    with pytest.raises(StudyError, match="`x` has 16,384 bytes, but `table` holds 400"):
        cuda_worker(source.replace("4096", "100"), text, DOUBLED).first({"P": 64})
    with pytest.raises(StudyError, match="no such __constant__"):
        cuda_worker(source.replace("table", "other"), text, DOUBLED).first({"P": 64})


def test_a_cooperative_launch_must_fit_on_the_card(cuda_worker):
    source = """
    #include <cooperative_groups.h>
    __global__ void k(float *y, const float *x, float *between) {
        const auto grid = cooperative_groups::this_grid();
        for (int i = grid.thread_rank(); i < 4096; i += grid.size()) between[i] = x[i];
        grid.sync();
        for (int i = grid.thread_rank(); i < 4096; i += grid.size()) y[i] = between[4095 - i];
    }"""
    scratch = 'buffers.z = { dtype = "float32", shape = "n", role = "scratch" }'
    launch = 'grid = "P", block = 64, cooperative = true'
    text = study(launch, "[16, 100000]", args='["y", "x", "z"]', more=scratch)
    worker = cuda_worker(source, text, REVERSED)
    passes(worker.first({"P": 16}))
    assert "can run at once" in worker.measure({"P": 100000}).reason


def test_blocks_of_a_cluster_read_each_others_shared_memory(cuda_worker, card):
    if card.limits["compute_capability"] < 90:
        pytest.skip("this card has no clusters")
    source = """
    #include <cooperative_groups.h>
    __global__ void k(float *y, const float *x) {
        __shared__ float kept[64];
        const auto cluster = cooperative_groups::this_cluster();
        const int first = blockIdx.x * 64, other = (blockIdx.x ^ 1) * 64;
        kept[threadIdx.x] = x[other + threadIdx.x];
        cluster.sync();
        const float *theirs = cluster.map_shared_rank(kept, cluster.block_rank() ^ 1);
        y[first + threadIdx.x] = 2 * theirs[threadIdx.x];
        cluster.sync();
    }"""
    text = study('grid = 64, block = 64, cluster = "P"', "[2, 3, 16, 64]")
    worker = cuda_worker(source, text, DOUBLED)
    passes(worker.first({"P": 2}))
    passes(worker.measure({"P": 16}))
    assert "clusters of 3 do not divide" in worker.measure({"P": 3}).reason
    assert worker.measure({"P": 64}).status == "launch_failed"
    passes(worker.measure({"P": 2}))


def test_launch_bounds_reject_a_larger_block(cuda_worker):
    source = ELEMENTWISE.replace("void", "void __launch_bounds__(128)")
    worker = cuda_worker(source, study('global = "n", local = "P"', "[128, 256]"), DOUBLED)
    passes(worker.first({"P": 128}))
    assert "its __launch_bounds__ allow 128" in worker.measure({"P": 256}).reason


@pytest.mark.parametrize(
    ("dtype", "c_type", "doubled"),
    [
        ("float16", "__half", "v + v"),
        ("float64", "double", "v + v"),
        ("int8", "signed char", "v + v"),
        ("uint64", "unsigned long long", "v + v"),
        ("complex64", "float2", "make_float2(2 * v.x, 2 * v.y)"),
        ("complex128", "double2", "make_double2(2 * v.x, 2 * v.y)"),
    ],
)
def test_each_type_is_checked_to_its_last_element(cuda_worker, dtype, c_type, doubled):
    source = f"""
    {"#include <cuda_fp16.h>" * (dtype == "float16")}
    __global__ void k({c_type} *y, const {c_type} *x) {{
        const auto v = x[blockIdx.x];
        y[blockIdx.x] = P && blockIdx.x == 1000 ? x[3] : {c_type.split()[-1]}({doubled});
    }}"""
    text = study('grid = "n", block = 1', "[0, 1]", n=1001, dtype=dtype)
    worker = cuda_worker(source, text, DOUBLED)
    outcome = worker.first({"P": 0})
    passes(outcome)
    assert not any("trusted" in warning for warning in outcome.warnings)
    assert worker.measure({"P": 1}).reason.startswith("y[1000] = ")


def test_a_cold_cache_and_an_untimed_launch_leave_the_result_right(cuda_worker):
    text = """
        [parameters]
        P = [64]
        [cuda]
        source = "k.cu"
        reference = "reference.py:right"
        cache = "cold"
        buffers.x = { dtype = "float32", shape = 4096 }
        buffers.y = { dtype = "float32", shape = 4096, role = "output" }
        buffers.z = { dtype = "float32", shape = 4096, role = "scratch" }
        launches = [
            { kernel = "k", args = ["z", "x"], global = 4096, local = "P", timed = false },
            { kernel = "k", args = ["y", "z"], global = 4096, local = "P" },
        ]
    """
    outcome = cuda_worker(ELEMENTWISE, text, "def right(x): return {'y': 4 * x}").first({"P": 64})
    assert "kernel:k" not in passes(outcome).measurements
    assert outcome.warnings == ()
