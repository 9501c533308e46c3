"""What a study says about images and samplers, and what the source shows of their use."""

import numpy as np
import pytest

from autotune.errors import StudyError
from autotune.targets.device.arguments.forms import parse_argument, resolve_name
from autotune.targets.device.arguments.values import value_of
from autotune.targets.device.images.calls import functions_given
from autotune.targets.device.images.descriptions import AXES, ImageLayout, layout_of
from autotune.targets.device.images.words import ImageOptions, Sampler
from autotune.targets.opencl.images import FUNCTION, function_doubt

SCOPE = {"w": 8, "FILTER": "CLK_FILTER_LINEAR", "clamp": True}


def value(text):
    return value_of(resolve_name(parse_argument(text), ["x"], SCOPE), SCOPE)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sampler(CLK_ADDRESS_CLAMP | FILTER)", Sampler(False, "clamp", "linear")),
        ("sampler(clamp if clamp else none)", Sampler(False, "clamp")),
        ("sampler('repeat', normalized)", Sampler(True, "repeat")),
        ("sampler(normalized | repeat if w > 4 else none)", Sampler(True, "repeat")),
        ("image(x, bgra, height=2, width=w // 2)", ImageOptions("x", (4, 2), "BGRA")),
    ],
)
def test_words_mix_with_parameters(text, expected):
    assert value(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sampler(lineer)", "not a word for a sampler; did you mean `linear`"),
        ("sampler(CLK_FILTER_LINAER)", "did you mean `CLK_FILTER_LINEAR`"),
        ("sampler(linear, CLK_FILTER_NEAREST)", "contradict each other"),
        ("sampler(repeat)", "add the word `normalized`"),
        ("sampler(filter=linear)", "takes only words"),
        ("image(y)", "unknown buffer `y`"),
        ("image()", "starts with its buffer's name"),
        ("image(x, height=4)", "all of its sizes"),
        ("image(x, width=0)", "must be 1 or more"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(StudyError, match=message):
        value(text)


def test_an_image_has_the_bytes_of_its_buffer_in_the_same_order():
    rng = np.random.default_rng(0)
    for _ in range(200):
        geometry, channels = str(rng.choice(list(AXES))), int(rng.choice([1, 2, 4]))
        pixels = tuple(rng.integers(1, 6, len(AXES[geometry])).tolist())
        dtype = np.dtype(rng.choice(["uint8", "int16", "float16", "float32"]))
        layout = layout_of(geometry, ImageOptions("x"), (*pixels, channels), dtype)
        assert (layout.sizes[::-1], layout.channels) == (pixels, channels)
        assert layout.stored == (dtype.name, False)
        rows = (*pixels[:-1], pixels[-1] * channels)
        assert layout_of(geometry, ImageOptions("x", order=layout.order), rows, dtype) == layout
        flat = (int(np.prod(rows)),)
        assert layout_of(geometry, ImageOptions("x", layout.sizes), flat, dtype) == layout


SOURCE = """
#define FETCH(from, at) \\
    read_imagef((from), at)
#define CENTRE read_imagef(c, at)
#define READ read_imagef
float4 near(int2 at, read_only image2d_t picture) { return FETCH(picture, at); }
kernel void other(read_only image2d_t e) { read_imagef(e, at); }
kernel void k(image2d_t a, image2d_t b, image2d_t c, image2d_t d, image2d_t e, image2d_t f) {
    if (any(at)) { read_imagef(a, at); }
    near((int2)(0, 1), b) + CENTRE + READ(d, at);
    // read_imagef(e, at)
#if BYTES
    read_imageui(f, at);
#else
    read_imagef(f, at);
#endif
}
"""


@pytest.mark.parametrize(
    ("channel_type", "doubted"),
    [("UNSIGNED_INT8", "abcd"), ("SIGNED_INT8", "abcdf"), ("FLOAT", "")],
)
def test_an_image_is_followed_through_functions_and_macros(channel_type, doubted):
    layout = ImageLayout("2d", (1, 1), "R", channel_type)
    called = {name: functions_given(SOURCE, "k", name, FUNCTION) for name in "abcdef"}
    assert [name for name in called if function_doubt(called[name], "x", layout)] == list(doubted)
