"""Textures and surfaces, each on the real card against numpy. All sizes are odd on purpose."""

import pytest

from autotune.errors import StudyError

pytestmark = pytest.mark.gpu

PLACES = "#define X threadIdx.x\n#define Y threadIdx.y\n#define AT (Y * blockDim.x + X)\n"
PLANE = 'dtype = "float32", shape = [3, 5]'
RIGHT = {"P": 0}


@pytest.fixture
def start(cuda_worker):
    def start(source, expected, *launches, x=PLANE, y=PLANE, block=(5, 3)):
        tables = [
            f'{{ kernel = "{kernel}", args = {args}, grid = 1, block = {list(block)} }}'
            for kernel, args in launches
        ]
        study = f"""
            [parameters]
            P = [0, 1, 2, 3]
            [cuda]
            source = "k.cu"
            reference = "reference.py:right"
            buffers.x = {{ {x} }}
            buffers.y = {{ {y}, role = "output" }}
            buffers.t = {{ {PLANE}, role = "scratch" }}
            launches = [{", ".join(tables)}]
        """
        reference = f"def right(x): return {{'y': {expected}}}\ndef ramp(): return np.arange(4)"
        return cuda_worker(PLACES + source, study, reference)

    return start


def passes(outcome):
    assert (outcome.status, outcome.reason) == ("ok", None)
    assert [warning for warning in outcome.warnings if "Argument" in warning] == []


def reading(expression, type="float"):
    return f"__global__ void k({type} *y, cudaTextureObject_t x) {{ y[AT] = {expression}; }}"


@pytest.mark.parametrize(
    ("read", "shape", "entry", "expected"),
    [
        ("tex2D<float>(x, X, Y)", [3, 5], "x", "x"),
        ("tex2D<float>(x, X, Y)", [3, 5], "image(x, pitched)", "x"),
        ("tex2D<float4>(x, X, Y).z", [3, 5, 4], "x", "x[..., 2]"),
        ("tex2D<float2>(x, X, Y).y", [30], "image(x, width=5, height=3)", "x[1::2]"),
        ("tex1Dfetch<float>(x, AT)", [3, 5], "x", "x"),
        ("tex1Dfetch<float4>(x, AT).w", [60], "image(x, RGBA)", "x[3::4]"),
        ("tex1D<float>(x, AT)", [15], "x", "x"),
        ("tex3D<float>(x, X, Y, 5)", [7, 3, 5], "x", "x[5]"),
        ("tex1DLayered<float>(x, X, Y)", [3, 5], "x", "x"),
        ("tex2DLayered<float>(x, X, Y, 5)", [7, 3, 5], "x", "x[5]"),
    ],
)
def test_a_texture_has_the_geometry_that_the_kernel_reads(start, read, shape, entry, expected):
    x = f'dtype = "float32", shape = {shape}'
    passes(start(reading(read), expected, ("k", ["y", entry]), x=x).first(RIGHT))


@pytest.mark.parametrize(
    ("dtype", "pixel", "entry", "expected"),
    [
        ("float16", "float", "x", "x"),
        ("uint8", "unsigned char", "x", "x"),
        ("int32", "int", "x", "x"),
        ("uint8", "float", "image(x, normalized)", "x / 255"),
        ("int16", "float", "image(x, cudaReadModeNormalizedFloat)", "x / 32767"),
    ],
)
def test_the_format_follows_from_the_dtype(start, dtype, pixel, entry, expected):
    source, x = reading(f"tex2D<{pixel}>(x, X, Y)"), PLANE.replace("float32", dtype)
    passes(start(source, expected, ("k", ["y", entry]), x=x).first(RIGHT))


@pytest.mark.parametrize(
    ("words", "at", "expected"),
    [
        ("", 9.0, 3),
        ("border", 9.0, 0),
        ("cudaFilterModeLinear", 2.0, 1.5),
        ("normalized, cudaAddressModeWrap", 1.4, 1),
        ("normalized, mirrored_repeat", 1.4, 2),
    ],
)
def test_a_texture_is_read_as_its_sampler_says(start, words, at, expected):
    source = reading(f"10 + tex2D<float>(x, {at}f, 0.5f)")
    x = 'dtype = "float32", shape = [1, 4], fill = "reference.py:ramp"'
    launch = ("k", ["y", f"image(x, sampler({words}))"])
    passes(start(source, f"np.full(15, 10 + {expected})", launch, x=x).first(RIGHT))


SURFACES = """
__global__ void twice(cudaSurfaceObject_t y, cudaTextureObject_t x, int fault) {
    if (fault == 1 && X == 2 && Y == 1) return;
    surf2Dwrite((fault == 2 ? 3 : 2) * tex2D<float>(x, X, Y), y, 4 * X, Y);
}
__global__ void spoil(cudaSurfaceObject_t x, int fault) {
    if (fault == 3 && X == 1 && Y == 2) surf2Dwrite(7.0f, x, 4 * X, Y);
}
__global__ void halve(float *y) { y[AT] /= 2; }
__global__ void layer(cudaSurfaceObject_t y, cudaSurfaceObject_t x) {
    surf1DLayeredwrite(surf3Dread<float>(x, 4 * X, Y, 1), y, 4 * X, Y);
}"""


def test_a_surface_gets_the_checks_of_its_buffer(start):
    worker = start(SURFACES, "2 * x", ("twice", ["y", "x", "P"]), ("spoil", ["x", "P"]))
    passes(worker.first(RIGHT))
    assert "y[1, 2] = nan" in worker.measure({"P": 1}).reason
    assert "15 of 15 differ" in worker.measure({"P": 2}).reason
    assert "changed its input: x[2, 1] = 7" in worker.measure({"P": 3}).reason
    passes(worker.measure(RIGHT))


def test_results_pass_between_surfaces_pointers_and_textures(start):
    launches = ("twice", ["t", "x", 0]), ("halve", ["t"]), ("twice", ["y", "image(t, pitched)", 0])
    passes(start(SURFACES, "2 * x", *launches).first(RIGHT))


def test_surfaces_have_layers_and_depth(start):
    x = 'dtype = "float32", shape = [2, 3, 5]'
    passes(start(SURFACES, "x[1]", ("layer", ["y", "x"]), x=x).first(RIGHT))


def test_a_parameter_chooses_between_a_texture_and_a_pointer(start):
    source = """
    __global__ void k(float *y,
    #if P
        cudaTextureObject_t texture) { y[AT] = tex2D<float>(texture, X, Y); }
    #else
        const float *x) { y[AT] = x[AT]; }
    #endif"""
    worker = start(source, "x", ("k", ["y", "x"]))
    passes(worker.first(RIGHT))
    passes(worker.measure({"P": 1}))


def test_a_texture_that_is_too_wide_is_a_mistake_in_the_study(start):
    x = 'dtype = "float32", shape = [1, 300_000]'
    with pytest.raises(StudyError, match=r"width would be 300,000, but .* allows"):
        start(reading("tex2D<float>(x, X, Y)"), "x[0, :15]", ("k", ["y", "x"]), x=x).first(RIGHT)
