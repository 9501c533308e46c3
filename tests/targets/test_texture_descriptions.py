"""What a compiled CUDA kernel shows of its textures, and what the driver is then told."""

from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("cuda.bindings")

from autotune.errors import StudyError
from autotune.targets.cuda import textures
from autotune.targets.cuda.compiler import CudaCompiler
from autotune.targets.cuda.texture_uses import is_used_as_texture, texture_of
from autotune.targets.device.arguments.forms import parse_argument
from autotune.targets.device.arguments.values import value_of
from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.headers import Headers
from autotune.targets.device.images.descriptions import AXES, Image, ImageLayout
from autotune.targets.device.images.words import CHANNEL_TYPES, FUNCTIONS, Sampler

SOURCE = """
typedef cudaTextureObject_t Table;
#define FETCH(from) tex3D<float>(from, 0, 0, 0)
template <class T> __device__ T corner(cudaTextureObject_t of) { return tex2D<T>(of, 0, 0); }
__global__ void __launch_bounds__(64) k(
    cudaTextureObject_t plane, const cudaTextureObject_t volume, Table row, cudaSurfaceObject_t out,
    cudaTextureObject_t either, cudaTextureObject_t unused, size_t n, float a
) {
#if 1
    a += tex1D<float>(either, 0);
#else
    a += tex2D<float>(either, 0, 0);
#endif
    surf2Dwrite(a + corner<float>(plane) + FETCH(volume) + tex1Dfetch<float4>(row, n).x, out, 0, 0);
}"""


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    compilation = Compilation(SOURCE, (), (), ("k",))
    compiler = CudaCompiler(90, tmp_path_factory.mktemp("work"))
    signature = compiler.compile(compilation, Headers()).kernels["k"].signature
    launch = SimpleNamespace(compilation=compilation, kernel="k")
    return launch, {declared.name: declared for declared in signature}


def texture(kernel, parameter, words="", shape=(3, 5), dtype="float32"):
    launch, parameters = kernel
    buffer = SimpleNamespace(name="x", shape=shape, dtype=np.dtype(dtype))
    options = value_of(parse_argument(f"image(x, {words})"), {})
    return texture_of(launch, parameters[parameter], options, buffer)


@pytest.mark.parametrize(
    ("parameter", "words", "shape", "expected"),
    [
        ("plane", "", (3, 4), ("2d", (4, 3), "R", False)),
        ("volume", "", (2, 3, 4), ("3d", (4, 3, 2), "R", False)),
        ("row", "", (2, 3, 4), ("1d_buffer", (6,), "RGBA", False)),
        ("out", "", (3, 5, 2), ("2d", (5, 3), "RG", True)),
        ("either", "tex1D", (5,), ("1d", (5,), "R", False)),
    ],
)
def test_the_geometry_is_that_of_the_calls(kernel, parameter, words, shape, expected):
    image, doubt = texture(kernel, parameter, words, shape)
    layout = image.layout
    assert (layout.geometry, layout.sizes, layout.order, image.is_writable) == expected
    assert doubt is None


def test_an_integer_is_a_texture_only_if_it_is_used_as_one(kernel):
    launch, parameters = kernel
    assert [n for n in ("row", "n", "a") if is_used_as_texture(launch, parameters[n])] == ["row"]


@pytest.mark.parametrize(
    ("parameter", "words", "dtype", "message"),
    [
        ("either", "", "float32", "calls tex1D and tex2D, so name the function"),
        ("unused", "", "float32", "name the function"),
        ("a", "", "float32", "neither a texture object nor"),
        ("plane", "surf2D", "float32", "surf2D is for a surface"),
        ("plane", "sampler(clamp)", "float32", "write `clamp_to_edge`"),
        ("plane", "sampler(linear)", "uint8", "integers cannot be filtered"),
        ("plane", "LUMINANCE", "float32", "CUDA has no order LUMINANCE"),
        ("row", "pitched", "float32", "only tex2D reads `pitched`"),
        ("row", "sampler(linear)", "float32", "does not filter"),
        ("out", "normalized", "uint8", "a surface gives the bytes as they are"),
    ],
)
def test_what_the_driver_would_ignore_is_refused(kernel, parameter, words, dtype, message):
    with pytest.raises(StudyError, match=message):
        texture(kernel, parameter, words, dtype=dtype)


def test_a_read_of_another_type_is_pointed_out(kernel):
    _, doubt = texture(kernel, "volume", shape=(2, 3, 5), dtype="uint8")
    assert "tex3D<float>, but `x` is read as integers. Pass image(x, normalized)" in doubt.text
    assert "Pass image(x, RGBA)" in texture(kernel, "row", shape=(60,))[1].text


def test_the_driver_has_a_name_for_every_limit_and_format():
    for function, geometry in FUNCTIONS.items():
        sizes = (5, 3, 2)[: len(AXES[geometry])]
        layout = ImageLayout(geometry, sizes, "RG", "FLOAT")
        limits = textures.limits_of(Image(None, layout, function.startswith("surf")))
        assert len(set(limits)) == len(sizes)
    formats = {
        name: textures.array_description(ImageLayout("1d", (5,), "R", name), False).Format.name
        for name in CHANNEL_TYPES
    }
    assert formats["UNORM_INT8"] == "CU_AD_FORMAT_UNSIGNED_INT8"
    assert formats["SIGNED_INT16"] == "CU_AD_FORMAT_SIGNED_INT16"
    assert len(set(formats.values())) == 8


def test_layers_are_the_depth_of_an_array_and_of_its_copy():
    layout = ImageLayout("1d_array", (5, 3), "RG", "HALF_FLOAT")
    array = textures.array_description(layout, is_surface=True)
    assert (array.Width, array.Height, array.Depth, array.Flags) == (5, 0, 3, 3)
    packed, own = textures.linear_side(layout, 512, 20), textures.array_side(7)
    copy = textures.copy_between(layout, packed, own)
    assert (copy.WidthInBytes, copy.Height, copy.Depth) == (20, 1, 3)
    assert (int(copy.srcDevice), copy.srcPitch, copy.srcHeight) == (512, 20, 1)
    assert int(copy.dstArray) == int(textures.array_resource(7).res.array.hArray) == 7


def test_linear_memory_and_a_sampler_reach_their_descriptions():
    layout = ImageLayout("2d", (5, 3), "RGBA", "UNSIGNED_INT8", pitched=True)
    rows = textures.pitched_resource(layout, 1024, 512).res.pitch2D
    assert (int(rows.devPtr), rows.width, rows.height, rows.pitchInBytes) == (1024, 5, 3, 512)
    assert textures.linear_resource(layout, 1024).res.linear.sizeInBytes == 20
    assert textures.limits_of(Image(None, layout, False))[1].name.endswith("2D_LINEAR_HEIGHT")
    reading = textures.texture_description(layout, Sampler(True, "repeat"))
    assert [mode.name for mode in reading.addressMode] == ["CU_TR_ADDRESS_MODE_WRAP"] * 3
    assert reading.flags == 3
