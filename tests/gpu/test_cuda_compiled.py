"""Sources as CUDA programmers write them, each on the real card against numpy."""

import pytest

from autotune.errors import StudyError
from autotune.model import Config

pytestmark = pytest.mark.gpu

DOUBLED = "def right(x): return {'y': 2 * x}"


def study(values, launch='global = 4096, local = "P"', kernel="k", x=4096, y=4096, dtype="float32"):
    return f"""
        [parameters]
        P = {values}
        [cuda]
        source = "k.cu"
        reference = "reference.py:right"
        buffers.x = {{ dtype = "{dtype}", shape = {x} }}
        buffers.y = {{ dtype = "float32", shape = {y}, role = "output" }}
        launches = [{{ kernel = "{kernel}", args = ["y", "x"], {launch} }}]
    """


def verdict(outcome):
    return outcome.status, outcome.reason


def test_each_copy_in_a_merged_build_runs_its_own_code(cuda_worker, project):
    source = """
    #if P == 64
    #define FACTOR 3
    #endif
    #ifndef FACTOR
    #define FACTOR 2
    #endif
    __device__ __noinline__ float scaled(float value) { return FACTOR * value; }
    extern "C" __global__ void k(float *y, const float *x) {
        y[blockIdx.x * P + threadIdx.x] = scaled(x[blockIdx.x * P + threadIdx.x]);
    }"""
    worker = cuda_worker(source, study([32, 64, 128, 256]), DOUBLED)
    assert verdict(worker.first({"P": 32})) == ("ok", None)
    configs = [Config({"P": p}) for p in (64, 128, 256)]
    assert worker.service._backend.build(configs, alone=False) == [None] * 3
    assert len(list(project.path.glob("work*/*.shared.program"))) == 3
    assert [worker.measure({"P": p}).status for p in (64, 128, 256)] == ["wrong", "ok", "ok"]


def test_a_whole_program_is_tuned_without_its_host_code(cuda_worker):
    source = """
    #include <cstdio>
    #include <cuda_runtime.h>
    #include <vector>
    template <int BLOCK> __global__ void k(float *y, const float *x) {
        const uint32_t i = blockIdx.x * BLOCK + threadIdx.x;
        y[i] = x[i] * float(M_PI / M_PI_2);
    }
    static std::vector<float> x(4096);
    int main() {
        float *on_card;
        cudaMalloc(&on_card, x.size() * sizeof(float));
        k<64><<<64, 64>>>(on_card, on_card);
        std::printf("done\\n");
    }"""
    worker = cuda_worker(source, study([64, 128], kernel="k<P>"), DOUBLED)
    assert verdict(worker.first({"P": 64})) == ("ok", None)
    assert verdict(worker.measure({"P": 128})) == ("ok", None)


def test_tensor_cores_multiply_halves(cuda_worker):
    source = """
    #include <mma.h>
    using namespace nvcuda::wmma;
    __global__ void k(float *y, const half *x) {
        fragment<matrix_a, 16, 16, 16, half, row_major> a;
        fragment<matrix_b, 16, 16, 16, half, row_major> b;
        fragment<accumulator, 16, 16, 16, float> c;
        fill_fragment(c, 0.0f);
        load_matrix_sync(a, x, 16);
        load_matrix_sync(b, x, 16);
        mma_sync(c, a, b, c);
        store_matrix_sync(y, c, 16, mem_row_major);
    }"""
    text = study([32], 'grid = 1, block = "P"', x=[16, 16], y=[16, 16], dtype="float16")
    worker = cuda_worker(source, text, "def right(x): return {'y': x.astype(float) @ x}")
    assert verdict(worker.first({"P": 32})) == ("ok", None)


def test_instructions_that_only_hopper_has_need_no_option(cuda_worker, card):
    if card.limits["compute_capability"] != 90:
        pytest.skip("this card is not a Hopper")
    source = """
    __global__ void k(float *y, const float *x) {
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        y[blockIdx.x * P + threadIdx.x] = 2 * x[blockIdx.x * P + threadIdx.x];
    }"""
    assert verdict(cuda_worker(source, study([128]), DOUBLED).first({"P": 128})) == ("ok", None)


def test_a_wrong_name_stops_the_study_and_lists_the_templates(cuda_worker):
    source = "template <int N> __global__ void scale(float *y, const float *x) {}"
    with pytest.raises(StudyError, match="no kernel `twice<P>`; choose from scale"):
        cuda_worker(source, study([64], kernel="twice<P>"), DOUBLED).first({"P": 64})
