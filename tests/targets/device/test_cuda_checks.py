"""The CUDA checks compile for every type that a buffer can have, which takes no GPU."""

from dataclasses import replace

from autotune.targets.cuda.check_source import checks_for
from autotune.targets.cuda.compiler import CudaCompiler
from autotune.targets.device.buffer_table import BufferTable, compared_dtypes
from autotune.targets.device.headers import Headers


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
