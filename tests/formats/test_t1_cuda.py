"""T1 files in CUDA, converted and then planned and compiled as a worker would."""

import json

import pytest

from autotune.api.converting import convert_t1
from autotune.api.loading import load_study
from autotune.api.setup import _assignment
from autotune.model import Config, Device
from autotune.study.case import Case
from autotune.targets import registry
from autotune.targets.cuda.compiler import CudaCompiler
from autotune.targets.cuda.limits import grid_and_block
from autotune.targets.device.building.headers import HeaderSearch
from autotune.targets.device.plans import plan

SOURCE = """
__constant__ float weights[4], gain;
__global__ void blur(float *y, const float *x, const float *unused, int n) {
    extern __shared__ float tile[];
    int i = blockIdx.x * block_size_x + threadIdx.x;
    tile[threadIdx.x] = x[i % n];
    if (i < n) y[i] = gain * weights[i % 4] * tile[threadIdx.x] * kernel_tuner * FACTOR;
}
"""
VECTOR = {"Type": "float", "MemoryType": "Vector", "Size": 1000}
Y = VECTOR | {"Name": "y", "AccessType": "WriteOnly"}


def converted(folder, **kernel):
    """The worker's assignment, its launch for blocks of 64 threads, and the notes."""
    parameter = {"Name": "B", "Type": "int", "Values": "[32, 64]", "Default": 32}
    usual = {"Language": "CUDA", "KernelName": "blur", "KernelFile": "blur.cu", "Arguments": [Y]}
    sizes = {"GlobalSize": {"X": "1024 // B"}, "LocalSize": {"X": "B", "Y": "1"}}
    t1 = {
        "ConfigurationSpace": {"TuningParameters": [parameter]},
        "Budget": {"Type": "ConfigurationCount", "BudgetValue": 2},
        "KernelSpecification": usual | sizes | kernel,
    }
    (folder / "blur.cu").write_text(SOURCE)
    (folder / "t1.json").write_text(json.dumps(t1))
    _, notes = convert_t1(folder / "t1.json", folder / "study.toml")
    case = Case(load_study(folder / "study.toml"), Device("any", "gpu"), {})
    assignment = _assignment(case, registry.target_of(case.spec), case.device, folder)
    (launch,) = plan(assignment, assignment.target.table, Config({"B": 64}), 0).launches
    assert case.spec.search.trials == 2
    return assignment, launch, [note for note in notes if "no expected results" not in note]


@pytest.mark.parametrize(
    ("kernel", "grid"),
    [
        ({}, (16, 1, 1)),
        ({"GlobalSizeType": "CUDA", "GlobalSize": {"X": "3", "Z": "5"}}, (3, 1, 5)),
        ({"GlobalSizeType": "OpenCL", "GlobalSize": {"X": "1000"}}, (16, 1, 1)),
        ({"ProblemSize": 1000, "GridDivX": ["B", "2"], "GridDivY": []}, (8, 1, 1)),
        ({"ProblemSize": [1000, 9], "GridDivX": ["B"], "GridDivY": ["2"]}, (16, 5, 1)),
        ({"ProblemSize": [1000, 9], "GridDivY": ["2"]}, (16, 5, 1)),
    ],
)
def test_each_way_of_giving_the_grid_becomes_blocks(kernel, grid, tmp_path):
    _, launch, notes = converted(tmp_path, **kernel)
    assert (grid_and_block(launch), notes) == ((grid, (64, 1, 1)), [])


@pytest.mark.parametrize("options", [["-std=c++11", "-DFACTOR=2"], "-use_fast_math -DFACTOR=2"])
def test_constant_and_shared_memory_are_carried_over_and_the_kernel_compiles(options, tmp_path):
    arguments = [
        Y,
        VECTOR | {"Name": "x", "AccessType": "ReadOnly"},
        VECTOR | {"Name": "weights", "Size": 4, "MemType": "Constant"},
        {"Name": "gain", "Type": "float", "MemoryType": "Symbol", "FillValue": 1.5},
        {"Type": "float", "MemoryType": "Local", "Size": "B"},
        {"Type": "int32", "MemoryType": "Scalar", "FillValue": "ProblemSize[0]"},
    ]
    assignment, launch, notes = converted(
        tmp_path,
        Arguments=arguments,
        CompilerOptions=options,
        SharedMemory=16,
        ProblemSize=1000,
        GridDivX=["B"],
    )
    table = assignment.target.table
    assert (notes, table.outputs, launch.geometry.shared_bytes) == ([], ["y"], 16 + 64 * 4)
    assert table.constants == {"weights": "weights", "gain": "gain"}
    assert "np.full(1, 1.5, np.float32)" in (tmp_path / "study_data.py").read_text()
    headers = HeaderSearch(assignment, table).read_by(launch.compilation)
    cubin = CudaCompiler(90, tmp_path).compile(launch.compilation, headers)
    assert table.constants.keys() <= cubin.symbols.keys()
    assert len(launch.args) == len(cubin.kernels["blur"].parameter_sizes) == 4
