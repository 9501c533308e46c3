"""A copy in a merged build means what it means alone, or its source is not merged."""

from dataclasses import replace

import numpy as np
import pytest

from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.merging import can_merge

KERNEL = "\n__kernel void k(__global float *y) { %s }"
SHARING = """
#ifndef M_PI_F
#define M_PI_F 3.0f
#endif
#ifndef GUARD
#define GUARD
typedef struct pair { float parts[N]; } pair;
enum { COUNT = N };
__constant float table[] = {10 * N};
static float helper(void) { return sizeof(pair); }
#endif
#if N == 1
#pragma OPENCL EXTENSION cl_khr_global_int32_base_atomics : enable
#define ONLY_FIRST 1
#undef FLT_RADIX
#undef FROM_OPTION
#define FROM_OPTION 0
#endif
#ifndef ONLY_FIRST
#define ONLY_FIRST 0
#endif
#ifndef FLT_RADIX
#define FLT_RADIX 0
#endif
__kernel void k(__global float *y) {
    __local float shared[N];
    shared[0] = sizeof(shared);
    const float all[] = {M_PI_F, COUNT, table[0], helper(), ONLY_FIRST, FLT_RADIX, FROM_OPTION,
                         shared[0], __LINE__};
    #pragma unroll
    for (int i = 0; i < 9; i++) y[i] = all[i];
}
// The last line is continued. \\"""


def compilation(source, n=1, options=()):
    return Compilation(f'#line 1 "k.cl"\n{source}', (("N", str(n)),), tuple(options))


@pytest.mark.filterwarnings("ignore:Non-empty compiler output")
def test_no_copy_sees_what_another_has_defined(device, tmp_path):
    import pyopencl as cl

    from autotune.targets.opencl.compiler import OpenCLCompiler
    from autotune.targets.opencl.devices import open_device

    context, _ = open_device(device)
    copies = {compilation(SHARING, n, ["-DFROM_OPTION=7"]): f"_at{n}" for n in (1, 2, 3)}
    assert all(map(can_merge, copies))
    program, queue = (
        OpenCLCompiler(context, tmp_path).compile_merged(copies),
        cl.CommandQueue(context),
    )
    for n in (1, 3):
        found, buffer = np.zeros(9, np.float32), cl.Buffer(context, cl.mem_flags.WRITE_ONLY, 36)
        cl.Kernel(program, f"k_at{n}")(queue, (1,), None, buffer)
        cl.enqueue_copy(queue, found, buffer)
        changed = [1, 0, 0] if n == 1 else [0, 2, 7]
        assert found.tolist() == [np.float32(np.pi), n, 10 * n, 4 * n, *changed, 4 * n, 29]


@pytest.mark.parametrize(
    ("before", "body", "options"),
    [
        ("#pragma OPENCL FP_CONTRACT OFF", "", []),
        ("#pragma pack(1)", "", []),
        ("#pragma OPENCL EXTENSION cl_khr_fp64 : disable", "", []),
        ("#pragma OPENCL EXTENSION cl_khr_fp64 : enable", "", ["-cl-std=CL1.1"]),
        ('#pragma push_macro("N")', "", []),
        ("# /* a */ pragma \\\n GCC poison sin", "", []),
        ('_Pragma("pack(1)")', "", []),
        ("#define DO(x) _Pragma(#x)", "", []),
        ("", "*y = __COUNTER__;", []),
        ("", "*y = NEXT;", ["-DNEXT=__COUNTER__"]),
        ("", "*y = sizeof(__func__);", []),
        ("#define S(x) #x\n#define NAME(x) S(x)", "*y = sizeof(NAME(k));", []),
        ("#include HEADER", "", []),
        ("typedef int whole;\n#ifndef whole\n#define MISSING\n#endif", "", []),
        ("int aligned(int a) { return a; }", "int b __attribute__((aligned(16)));", []),
        ("__attribute__((overloadable)) float fmax(int a) { return a; }", "", []),
        ('int f(void) __asm__("g");', "", []),
        ("int k_at0(void) { return 1; }", "", []),
        ("#define NAME count\n__global int NAME;", "", ["-cl-std=CL2.0"]),
        ("#define DECLARE(a) __global int a\nDECLARE(count);", "", ["-cl-std=CL2.0"]),
    ],
)
def test_a_source_that_could_leave_state_or_see_its_new_names_is_refused(before, body, options):
    assert not can_merge(compilation(before + KERNEL % body, options=options))


@pytest.mark.parametrize(
    ("before", "body", "options"),
    [
        ("// #pragma pack(1) and __COUNTER__", '_Pragma("unroll") for (;;);', []),
        ("enum { WG = 4 };\n__attribute__((reqd_work_group_size(WG, 1, 1)))", "", []),
        ("__global int count;", "static __global int own;", ["-cl-std=CL2.0"]),
        ("#pragma promote_to_registers", 'asm volatile("mov.b32 %0, 0;" : "=f"(*y));', []),
        ("#define STEP(a) a++;", "STEP(y)", ["-cl-std=CL2.0"]),
    ],
)
def test_a_source_that_renaming_keeps_apart_is_merged(before, body, options):
    assert can_merge(compilation(before + KERNEL % body, options=options))


def test_the_value_of_a_parameter_counts_as_source():
    plain = compilation(KERNEL % "*y = N;")
    assert can_merge(plain)
    assert not can_merge(replace(plain, macros=(("N", "__COUNTER__"),)))
