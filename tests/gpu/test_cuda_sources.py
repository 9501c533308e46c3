"""Generated and joined source on the real card, with options that hold spaces and quotes."""

import pytest

from autotune.model import Config

pytestmark = pytest.mark.gpu

STUDY = r"""
[parameters]
N = [1, 2, 3]
[cuda]
join = ["first.cu", "reference.py:make", "k.cu"]
options = ["-D T='unsigned short'", '-DH=\"one.h\"', "-I 'my dir'"]
reference = "reference.py:twos"
buffers.y = { dtype = "float32", shape = 32, role = "output" }
launches = [{ kernel = "k", global = 32, local = 32, args = ["y"] }]
"""
FUNCTIONS = """
def make(N): return f"__device__ float made() {{ return {N if N < 3 else 'gone'}; }}"
def twos(): return {"y": np.full(32, 2.0)}
"""
KERNEL = "__global__ void k(float *y) { y[threadIdx.x] = ONE * sizeof(T) * made(); }"


def test_joined_and_generated_source_runs(project, cuda_worker):
    project.write("my dir/one.h", "#define ONE 1")
    (project.path / "first.cu").write_bytes(b"\xef\xbb\xbf#include H // \xb5\r\n")
    worker = cuda_worker(KERNEL, STUDY, FUNCTIONS)
    assert worker.service.build([Config({"N": 1}), Config({"N": 2})], False) == [None, None]
    right, wrong, broken = (worker.measure({"N": n}) for n in (1, 2, 3))
    assert (right.status, wrong.status, broken.status) == ("ok", "wrong", "build_failed")
    assert "<reference.py:make>(1)" in broken.reason
    assert "that line is `__device__ float made() { return gone; }`" in broken.reason
