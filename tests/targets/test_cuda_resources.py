"""What a worker stores with each run comes from the compiled code, and so needs no card."""

from autotune.api.loading import load_study
from autotune.api.setup import _assignment
from autotune.model import Config, Device
from autotune.study.case import Case
from autotune.targets import registry
from autotune.targets.device.plans import plan
from autotune.workers.child import Service

SOURCE = """
__global__ void __launch_bounds__(1024, 2) k(float *y, int n) {
    __shared__ float tile[64];
    float kept[P];
    #pragma unroll
    for (int i = 0; i < P; i++) kept[i] = y[i + threadIdx.x];
    for (int round = 0; round < n; round++)
        #pragma unroll
        for (int i = 0; i < P; i++) kept[i] *= kept[(i + 1) % P];
    tile[threadIdx.x] = kept[0];
    __syncthreads();
    y[threadIdx.x] = tile[63 - threadIdx.x];
}
"""
STUDY = """
parameters.P = [2, 48]
baseline.P = 2
[cuda]
source = "k.cu"
reference = "baseline"
buffers.y = { dtype = "float32", shape = 128, role = "inout" }
launches = [{ kernel = "k", grid = 1, block = 64, shared = "8 * P", args = ["y", 3] }]
"""


def test_registers_spills_and_all_shared_memory_have_the_names_that_reports_show(project):
    project.write("k.cu", SOURCE)
    device = Device("H100", "gpu", limits={"compute_capability": 90})
    case = Case(load_study(project.write("study.toml", STUDY)), device, {})
    target = registry.target_of(case.spec)
    assignment = _assignment(case, target, device, project.path)
    with (project.path / "replies").open("wb") as replies:
        backend = target.open(assignment, Service(replies))
        launches = [
            plan(assignment, target.table, Config({"P": p}), 0).launches[0] for p in (2, 48)
        ]
        few, many = (
            backend._resources(
                backend._programs.get(launch.compilation, alone=True, from_source=True), launch
            )
            for launch in launches
        )
    assert few.keys() == target.resources.keys() <= target.table.measurements
    assert few["registers"] < many["registers"] == 65536 // (2 * 1024)
    assert few["spill_bytes"] == 0 < many["spill_bytes"]
    assert many["shared_bytes"] - few["shared_bytes"] == 8 * 46
    assert few["shared_bytes"] == 4 * 64 + 8 * 2
