"""Several configurations in one compilation."""

import pytest

from autotune.targets.backend import Rejection

SOURCE = """
#include <cuda_fp16.h>
#if SIZE == 2
#define FACTOR 3
#endif
#ifndef FACTOR
#define FACTOR 7
#endif
const int FIRST = 0, ROW = 32;
template <int N> struct Tile { static constexpr int rows = N; };
constexpr float HALF = 0.5f;
struct Scale { float by; };
__device__ float scaled(float value, Scale scale) { return FACTOR * value / scale.by; }
HEAD __global__ void __launch_bounds__(32 * SIZE) k(half *y, Scale scale) {
    __shared__ float kept[32 * SIZE];
    kept[threadIdx.x] = y[threadIdx.x];
    __syncthreads();
    for (int i = FIRST; i < Tile<SIZE>::rows; i++) y[i] = scaled(HALF * kept[i * ROW], scale);
}"""
PLAIN = "__global__ void k(float *y) { y[0] = SIZE; }"


@pytest.mark.parametrize(("head", "kernel"), [('extern "C"', "k"), ("template <int>", "k<SIZE>")])
def test_each_copy_gets_the_machine_code_that_it_gets_alone(
    compiler, compilation, build, machine_code, head, kernel
):
    source = SOURCE.replace("HEAD", head)
    copies = {compilation(source, kernel, SIZE=size): f"_at{size}" for size in (2, 4, 10)}
    assert all(map(compiler.can_merge, copies))
    merged = compiler.compile_merged(copies)
    for size in (2, 4, 10):
        alone = build(source, kernel, SIZE=size)
        assert machine_code(merged, f"{kernel}_at{size}") == machine_code(alone, kernel)
        copy, own = merged.kernels[f"{kernel}_at{size}"], alone.kernels[kernel]
        assert (copy.signature, copy.registers) == (own.signature, own.registers)
        assert (copy.shared_bytes, copy.max_threads) == (128 * size, 32 * size)


@pytest.mark.parametrize(
    "before",
    [
        "__constant__ float table[4];",
        "__device__ int count;",
        "const int unique = __COUNTER__;",
        "#pragma pack(1)",
        "#include HEADER",
        "#if SIZE > 1\n#include <cuda_fp16.h>\n#endif",
        "#define NDEBUG\n#include <assert.h>",
    ],
)
def test_a_source_with_state_is_built_alone(compiler, compilation, before):
    assert not compiler.can_merge(compilation(f"{before}\n{PLAIN}", SIZE=1))


@pytest.mark.parametrize(
    "source",
    [
        "#define KEPT __device__\nKEPT int count; __global__ void k(int *y) { count += SIZE; }",
        # In a namespace, this would hide the built-in function that the kernel calls.
        "__device__ short min(short, short) { return 0; }"
        "__global__ void k(int *y) { y[0] = min(y[1], SIZE); }",
    ],
)
def test_a_merged_build_that_could_differ_is_refused(compiler, compilation, build, source):
    assert "k" in build(source, SIZE=1).kernels
    with pytest.raises(Rejection):
        compiler.compile_merged({compilation(source, SIZE=n): f"_at{n}" for n in (1, 2)})
