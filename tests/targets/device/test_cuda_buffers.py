"""What CUDA needs for its buffers, as far as that can be tested without a GPU."""

from dataclasses import replace

import numpy as np
import pytest

from autotune.model import Config, Device
from autotune.targets.cuda.check_source import checks_for
from autotune.targets.cuda.compiler import CudaCompiler
from autotune.targets.device.buffers.table import BufferTable, compared_dtypes
from autotune.targets.device.building.headers import Headers
from autotune.targets.device.plans import plan, programs_of

CARD = Device("card", "gpu", limits={"compute_capability": 90})


def test_every_type_has_a_check_that_takes_a_mask_for_the_padding(tmp_path):
    output = BufferTable.read({"dtype": "{REAL}", "shape": 1, "role": "output"})
    dtypes = compared_dtypes([output], has_fp64=True)
    assert {"bfloat16", "float16", "uint8", "complex128"} < dtypes
    names = (*(f"differs_{dtype}" for dtype in sorted(dtypes)), "changed")
    checks = replace(checks_for(dtypes), instantiated=names)
    kernels = CudaCompiler(90, tmp_path).compile(checks, Headers()).kernels
    for dtype in dtypes:
        kinds = [declared.kind for declared in kernels[f"differs_{dtype}"].signature]
        assert kinds == ["buffer"] * 3 + ["scalar"] * 3 + ["buffer"]


@pytest.mark.parametrize(
    ("macro", "value", "is_built_ahead"),
    [("block_size_x", "32", True), ("grid_size_x", "4", False)],
)
def test_a_grid_follows_from_a_fill(project, worker_for, macro, value, is_built_ahead):
    np.save(project.path / "x.npy", np.ones(100, np.float32))
    project.write("k.cu", f"__global__ void k(float3 *y, float *x) {{ y[0].x = {macro}; }}")
    study = """
        parameters.WG = [32]
        baseline.WG = 32
        [cuda]
        source = "k.cu"
        reference = "baseline"
        buffers.x = { fill = "x.npy" }
        buffers.y = { dtype = "float32", shape = "x_size", role = "output" }
        buffers.t = { dtype = "float3", shape = "x_size", role = "scratch" }
        launches = [{ kernel = "k", problem_size = "x_size", block = "WG", args = ["t", "x"] }]
    """
    worker = worker_for(study, CARD)
    given = worker.assignment, worker.service._backend._table, Config({"WG": 32})
    planned = plan(*given, 0)
    [launch], [scratch] = planned.launches, planned.scratch
    assert (launch.global_size, launch.compilation.macros) == ((128,), ((macro, value),))
    assert scratch.shape == (100, 3)  # CUDA does not pad a vector of three.
    assert programs_of(*given) == [launch.compilation] * is_built_ahead
