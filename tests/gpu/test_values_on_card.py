"""Vectors, structs, offsets and null pointers reach a kernel on the real card."""

import os
import subprocess
import sys

import pytest

from autotune.errors import StudyError
from tests.conftest import NVIDIA_OPENCL

pytestmark = pytest.mark.gpu

SOURCE = """
#include <cuda_bf16.h>
#define OUT(...) { const double all[] = {__VA_ARGS__}; \\
    for (int i = 0; i < 16; i++) y[i] = i < sizeof(all) / 8 ? all[i] : 0; }
#define F(x) double(x)
struct Inner { char tag; float scale; };
struct Outer { bool on; float3 at; Inner in[2]; double2 z; __half h; dim3 size; };
struct View { int count; const float *first, *second, *none; };
__global__ void vectors(float *y, int2 a, float3 b, uchar4 c, float2 z, __half2 h)
    OUT(F(a.x), F(a.y), b.x, b.z, F(c.w), z.x, z.y, float(h.y))
__global__ void halves(float *y, __half a, __half b, __nv_bfloat16 c, __nv_bfloat16 d, bool e)
    OUT(float(a), float(b), float(c), float(d), F(e))
__global__ void pointers(float *y, const float *a, const float4 *b, const float *c)
    OUT(a[0], b->y, c ? c[0] : -1)
__global__ void nested(float *y, const __grid_constant__ Outer s)
    OUT(F(s.on), s.at.z, F(s.in[1].tag), s.in[1].scale, s.z.y, float(s.h), F(s.size.y))
__global__ void view(float *y, View v)
    OUT(F(v.count), v.first[1], v.second[0], v.none ? v.none[0] : -1)
"""
OUTER = "struct(true, [1, 2, 3], [struct(4, 5), struct(-6, 7)], complex128(8, 9), 0.5, [1, P, 1])"


@pytest.fixture
def launch(cuda_worker):
    def start(kernel, args, seen=()):
        if kernel in ("nested", "view"):
            pytest.importorskip("elftools")
        study = f"""
            [parameters]
            P = [64]
            [cuda]
            source = "k.cu"
            reference = "reference.py:right"
            rtol = 0
            buffers.x = {{ dtype = "float32", shape = 4096, fill = "reference.py:counting" }}
            buffers.y = {{ dtype = "float32", shape = 16, role = "output" }}
            launches = [{{ kernel = "{kernel}", grid = 1, block = 1, args = {["y", *args]} }}]
        """
        reference = (
            "def counting(): return np.arange(4096, dtype='f4')\n"
            f"def right(): return {{'y': np.float32({[*seen, *[0] * (16 - len(seen))]})}}"
        )
        return cuda_worker(SOURCE, study, reference).first({"P": 64})

    return start


@pytest.mark.parametrize(
    ("kernel", "args", "seen"),
    [
        (
            "vectors",
            ["int2(1, P)", "float3(2, 3, 4)", "uchar4(200)", "complex64(5, 6)", "[7, 8]"],
            [1, 64, 2, 4, 200, 5, 6, 8],
        ),
        ("halves", ["half(1.5)", 2.5, "bfloat16(3.5)", 2.0**40, "true"], [1.5, 2.5, 3.5, 2**40, 1]),
        ("pointers", ["offset(x, 3)", "offset(x, P)", "NULL"], [3, 65, -1]),
        ("nested", [OUTER], [1, 3, -6, 7, 9, 0.5, 64]),
        ("view", ["struct(P, x, offset(x, 7), NULL)"], [64, 1, 7, -1]),
    ],
)
def test_the_kernel_sees_what_the_study_wrote(launch, kernel, args, seen):
    outcome = launch(kernel, args, seen)
    assert (outcome.status, outcome.reason) == ("ok", None)


@pytest.mark.parametrize(
    ("kernel", "args", "message"),
    [
        ("pointers", ["x", "offset(x, 2)", "x"], "starts inside a float4"),
        ("halves", ["bfloat16(1)", 1, 1, 1, 1], r"pass float16\(…\)"),
        ("view", ["struct(1, x, 4096, x)"], r"\(`second`\) is a pointer"),
        ("view", ["struct(1, x, x, offset(x, 5000))"], "`x` has 4,096 elements"),
    ],
)
def test_what_the_kernel_would_misread_is_refused(launch, kernel, args, message):
    with pytest.raises(StudyError, match=message):
        launch(kernel, args)


def test_the_same_holds_through_opencl(pytestconfig):
    """The suite has a process of its own, because a process chooses its OpenCL drivers once."""
    path = "tests/targets/device/test_argument_values.py"
    suite = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", path],
        cwd=pytestconfig.rootpath,
        env={**os.environ, "TEST_DEVICE": "gpu", "OCL_ICD_VENDORS": NVIDIA_OPENCL},
        check=False,
    )
    assert suite.returncode == 0
