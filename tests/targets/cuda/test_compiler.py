"""What CUDA kernels use, and what the compiler says of them."""

import pytest

from autotune.targets.backend import Rejection
from autotune.targets.cuda.options import nvrtc_options

PLAIN = "__global__ void k(float *y) { y[0] = 1; }"
TEMPLATES = """
namespace a { template <class T, int N> __global__ void fill(T *y) { static_assert(N); y[0] = N; } }
__device__ void helper() {}
__global__ void other() {}"""


def types(kernel):
    return [(one.kind, one.element.dtype, one.element.width) for one in kernel.signature]


@pytest.mark.parametrize(
    ("source", "kernel"),
    [
        (f'extern "C" {PLAIN}', "k"),
        (f"static {PLAIN}", "k"),
        (f"namespace {{ {PLAIN} }}", "k"),
        (TEMPLATES, "a::fill<REAL, SIZE / 2>"),
        (f"// caf\udce9 \udcff\udcfe é\n{PLAIN}", "k"),
    ],
)
def test_a_kernel_is_found_under_its_cpp_name(build, source, kernel):
    found = build(source, kernel, REAL="float", SIZE=8).kernels[kernel]
    assert types(found) == [("buffer", "float32", 1)]
    assert found.signature[0].name == "y"


def test_the_cubin_tells_types_resources_and_variables(build):
    cubin = build("""
        #include <cuda_bf16.h>
        #include <mma.h>
        namespace tables { __constant__ float weights[8]; }
        struct Range { int first; double step; };
        __global__ void __launch_bounds__(96) __cluster_dims__(2, 1, 1)
        k(half2 *y, const __nv_bfloat16 *__restrict__ x, Range range, size_t n) {
            __shared__ float kept[100];
            asm volatile("wgmma.fence.sync.aligned;");
            kept[threadIdx.x] = tables::weights[range.first] * float(x[n]);
            __syncthreads();
            y[0] = __float2half2_rn(kept[n]);
        }""")
    kernel = cubin.kernels["k"]
    assert types(kernel) == [
        ("buffer", "float16", 2),
        ("buffer", "bfloat16", 1),
        ("scalar", None, 1),
        ("scalar", "uint64", 1),
    ]
    assert kernel.parameter_sizes == (8, 8, 16, 8)
    assert (kernel.max_threads, kernel.shared_bytes, kernel.spill_bytes) == (96, 400, 0)
    assert set(cubin.symbols) == {"weights", "tables::weights"}


def test_standard_headers_give_what_nvcc_takes_from_the_host(build, machine_code):
    source = """
        #include <stdio.h>
        #include <cstdint>
        #include <cmath>
        #include <algorithm>
        #include <iostream>
        using namespace std;
        __global__ void k(float *y) { y[0] = VALUE; }"""
    value = "std::max(std::sqrt(4.0f), 1.0f) * std::uint8_t(257) + int(M_PI) + (FLT_MAX > INT_MAX)"
    assert machine_code(build(source, VALUE=value)) == machine_code(build(source, VALUE=6))


def test_all_of_cub_may_be_included_beside_a_parameter_of_the_same_name_as_its_own(build):
    source = """
        #include <cub/cub.cuh>
        __global__ void k(T *y) {
            __shared__ cub::BlockReduce<T, BLOCK_THREADS>::TempStorage kept;
            y[0] = cub::BlockReduce<T, BLOCK_THREADS>(kept).Sum(y[threadIdx.x]);
        }"""
    assert build(source, T="double", BLOCK_THREADS=256).kernels["k"].shared_bytes >= 64


def test_an_unroll_factor_of_zero_leaves_the_loop_to_the_compiler(build, machine_code):
    source = """__global__ void k(float *y, int n) {
        #pragma unroll loop_unroll_factor_i
        for (int i = 0; i < n; i++) y[i] *= y[i + n];
    }"""
    zero, two = (machine_code(build(source, loop_unroll_factor_i=n)) for n in (0, 2))
    assert zero == machine_code(build(source.replace("#pragma", "//"))) != two
    assert two == machine_code(build(source.replace("loop_unroll_factor_i", "2")))


def test_a_command_line_of_nvcc_keeps_its_effect_on_the_kernel(build, machine_code):
    source = "__global__ void k(float *y) { y[0] = y[1] / y[2]; }"
    host = "-O3 -std=c++11 -arch=sm_70 -Xcompiler -fPIC -Xptxas -v -lcudart -o app"
    plain = machine_code(build(source))
    assert machine_code(build(source, "k", host)) == plain
    assert len(machine_code(build(source, "k", f"{host} --use_fast_math"))) < len(plain)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-arch sm_70", "-arch=sm_90a"),
        ("-gencode arch=compute_90,code=sm_90 -gencode arch=compute_80,code=sm_80", "-arch=sm_90"),
        ("-lineinfo -maxrregcount 32", "-arch=sm_90a -lineinfo -maxrregcount=32"),
        ("-Xptxas -O1,-v", "-arch=sm_90a --ptxas-options=-O1 --ptxas-options=-v"),
    ],
)
def test_options_are_translated_for_the_card(options, expected):
    assert nvrtc_options(options.split(), "sm_90a") == expected.split()


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        ("scale", "there is no kernel `scale`; choose from fill, other"),
        ("helper", "there is no kernel `helper`"),
        ("a::fil<float, 1>", "did you mean `fill`?"),
        ("fill<float, 1>", "write it with exactly its namespaces"),
        ("a::fill", "write a template with its arguments"),
        ("a::fill<float, SIZES>", "`SIZES` in the kernel's name"),
        ("a::fill<1, float>", "the order of its template arguments"),
    ],
)
def test_a_wrong_name_is_the_fault_of_the_study(build, kernel, reason):
    assert reason in build(TEMPLATES, kernel, SIZE=1).wrong_names[kernel]


@pytest.mark.parametrize(
    ("source", "kernel", "reason"),
    [
        ("\n\n__global__ void k() { SIZE + x; }", "k", r'^k.cu\(3\): error: identifier "x"'),
        (TEMPLATES, "a::fill<float, SIZE>", r"^k.cu\(2\): error: static assertion failed"),
        (f"namespace a {{ {PLAIN}", "k", "ends before a `{` is closed"),
        (f"#include <absent.h>\n{PLAIN}", "k", '"absent.h" .add its folder with -I'),
        (
            "__global__ void k(int *y) { __shared__ int s[99999]; s[y[0]] = 1; y[1] = s[y[2]]; }",
            "k",
            "^ptxas error.*too much shared data",
        ),
    ],
)
def test_a_failed_build_gives_its_first_error(build, source, kernel, reason):
    with pytest.raises(Rejection, match=reason) as failure:
        build(source, kernel, SIZE=0)
    assert failure.value.outcome.status == "build_failed"
    assert "PCH" not in failure.value.outcome.log
