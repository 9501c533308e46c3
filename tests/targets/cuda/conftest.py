"""NVRTC needs no card, so these tests compile real kernels for an H100 on any machine."""

import io
import tempfile
from pathlib import Path

import pytest

from autotune.api.loading import load_study
from autotune.api.setup import _assignment
from autotune.model import Device
from autotune.study.case import Case
from autotune.targets import registry
from autotune.targets.cuda.compiler import CudaCompiler
from autotune.targets.cuda.resources import sections
from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.headers import Headers
from autotune.workers.child import Service

TARGET = Device("H100", "gpu", limits={"compute_capability": 90})


@pytest.fixture(scope="session")
def compiler(tmp_path_factory):
    return CudaCompiler(90, tmp_path_factory.mktemp("nvrtc"))


@pytest.fixture
def compilation():
    def make(source, kernel="k", options="", **macros):
        given = tuple((name, str(value)) for name, value in macros.items())
        return Compilation(f'#line 1 "k.cu"\n{source}', given, tuple(options.split()), (kernel,))

    return make


@pytest.fixture
def build(compiler, compilation):
    return lambda *args, **macros: compiler.compile(compilation(*args, **macros), Headers())


@pytest.fixture
def machine_code():
    def read(cubin, kernel="k"):
        name = f".text.{cubin.kernels[kernel].symbol}"
        return next(section.data for section in sections(cubin.image) if section.name == name)

    return read


@pytest.fixture
def assignment_for(project):
    def make(values="[64]", launch='kernel = "k", grid = 1, block = 32', keys="", work=None):
        study = f"""
            parameters.SIZE = {values}
            [cuda]
            source = "k.cu"
            reference = "y.npz"
            buffers.y = {{ dtype = "float32", shape = 32, role = "output" }}
            launches = [{{ args = ["y"], {launch} }}]
            {keys}
        """
        project.write("y.npz", "")
        case = Case(load_study(project.write("study.toml", study)), TARGET, {})
        work = work or Path(tempfile.mkdtemp(dir=project.path, prefix="work"))
        return _assignment(case, registry.target_of(case.spec), TARGET, work)

    return make


@pytest.fixture
def builder_for(assignment_for):
    def start(*args, **keys):
        assignment = assignment_for(*args, **keys)
        return assignment.target.open(assignment, Service(io.BytesIO()))

    return start
