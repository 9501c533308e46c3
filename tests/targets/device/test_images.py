"""Images and samplers reach a kernel, and an image gets the checks of its buffer."""

import gc
import time
from types import SimpleNamespace

import pyopencl as cl
import pytest

from autotune.errors import StudyError
from autotune.model import Config, Request, Status
from autotune.targets.device import runner
from autotune.targets.device.images import arguments as image_arguments
from autotune.targets.opencl import images

KERNELS = """
#define X get_global_id(0)
#define Y get_global_id(1)
#define AT ((int2)(X, Y))
#define PLACE (Y * get_global_size(0) + X)
typedef read_only image2d_t picture;
constant sampler_t PLAIN = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

kernel void twice(read_only image2d_t x, write_only image2d_t y, int fault) {
    if (fault == 1 && X == 2 && Y == 1) return;
    write_imagef(y, AT, (fault == 2 ? 3 : 2) * read_imagef(x, PLAIN, AT));
}
kernel void spoil(write_only image2d_t x, int fault) {
    if (fault == 3 && X == 1 && Y == 2) write_imagef(x, AT, (float4)(7));
}
kernel void halve(global float4 *y) { y[PLACE] /= 2; }
kernel void unpack(image2d_t x, global float4 *y) { y[PLACE] = read_imagef(x, PLAIN, AT); }
kernel void aliased(picture x, global float4 *y) { y[PLACE] = read_imagef(x, PLAIN, AT); }
kernel void add_one(read_only image2d_t x, write_only image2d_t y) {
    write_imageui(y, AT, read_imageui(x, PLAIN, AT) + 1);
}
kernel void sample(read_only image2d_t x, global float *y, sampler_t how, float at) {
    y[0] = read_imagef(x, how, (float2)(at, 0.5f)).x;
}
#define PEEK(name, type, at) \\
    kernel void name(read_only type x, global float *y) { y[0] = read_imagef(x, PLAIN, at).x; }
PEEK(line, image1d_t, 3)
PEEK(lines, image1d_array_t, (int2)(3, 1))
PEEK(planes, image2d_array_t, (int4)(3, 2, 1, 0))
PEEK(volume, image3d_t, (int4)(3, 2, 1, 0))
kernel void twice_lines(read_only image1d_array_t x, write_only image1d_array_t y) {
    write_imagef(y, AT, 2 * read_imagef(x, PLAIN, AT));
}
kernel void row(read_only image1d_buffer_t x, write_only image1d_buffer_t y) {
    write_imagef(y, (int)X, 2 * read_imagef(x, (int)X));
}
"""
EITHER = """
#if USE_IMAGE
kernel void k(read_only image2d_t x, write_only image2d_t y) {
    const int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(y, at, 2 * read_imagef(x, at));
}
#else
kernel void k(global const float4 *x, global float4 *y) {
    const int at = get_global_id(1) * get_global_size(0) + get_global_id(0);
    y[at] = 2 * x[at];
}
#endif
"""
PIXELS = 'dtype = "float32", shape = [3, 5, 4]'
PAIR = f'x = {{ {PIXELS} }}\ny = {{ {PIXELS}, role = "output" }}'
BYTES = 'x = { dtype = "uint8", shape = [3, 5, 4] }'
RIGHT = {"P": 0}


@pytest.fixture
def start(project, worker_for):
    def start(buffers, expected, *launches, parameters="P = [0, 1, 2, 3]", source=KERNELS):
        project.write("k.cl", source)
        project.write(
            "r.py",
            f"import numpy as np\ndef y(x): return {{'y': {expected}}}\n"
            "def ramp(): return np.arange(4)",
        )
        tables = [
            f'[[opencl.launches]]\nkernel = "{kernel}"\nargs = {args}\nglobal = {size or [5, 3]}'
            for kernel, args, *size in launches
        ]
        head = '[opencl]\nsource = "k.cl"\nreference = "r.py:y"\n[opencl.buffers]'
        return worker_for("\n".join(["[parameters]", parameters, head, buffers, *tables]))

    return start


def passes(outcome):
    assert outcome.status is Status.OK, outcome.reason
    usual = ("no effect", "fits in the device's cache")
    assert [one for one in outcome.warnings if not any(words in one for words in usual)] == []
    return True


def test_an_image_gets_the_checks_of_its_buffer(start):
    worker = start(PAIR, "2 * x", ("twice", ["x", "y", "P"]), ("spoil", ["x", "P"]))
    assert worker.first(RIGHT).status is Status.OK
    # The image still holds the right result of the last trial, unless it is poisoned.
    assert "y[1, 2, 0] = nan" in (reason := worker.measure({"P": 1}).reason)
    assert "never written" in reason
    assert "60 of 60 differ" in worker.measure({"P": 2}).reason
    assert "changed its input: x[2, 1, 0] = 7" in worker.measure({"P": 3}).reason
    assert worker.measure(RIGHT).status is Status.OK


def test_results_pass_between_images_and_pointers(start):
    launches = [("twice", ["x", "t", 0]), ("halve", ["t"]), ("twice", ["t", "y", 0])]
    worker = start(f'{PAIR}\nt = {{ {PIXELS}, role = "scratch" }}', "2 * x", *launches)
    assert passes(worker.first(RIGHT))


def test_launches_share_an_image_and_it_is_freed_after_the_trial(start):
    worker = start(PAIR, "x", *[("unpack", ["x", "y"])] * 3)
    gc.collect()
    with worker.service._backend.load(Request(Config(RIGHT))) as run:
        run()
        assert len(image_arguments._IN_USE) == 1
    del run
    assert len(image_arguments._IN_USE) == 0


def test_the_copies_are_not_in_the_time_by_either_clock(start, monkeypatch):
    done, clock = [], time.perf_counter
    monkeypatch.setattr(images.OpenCLImage, "fill", noting(done, images.OpenCLImage.fill))
    monkeypatch.setattr(images.OpenCLImage, "store", noting(done, images.OpenCLImage.store))
    worker = start(PAIR, "2 * x", *[("twice", ["x", "y", 0])] * 2)
    worker.first(RIGHT)
    # Each copy now seems to take an hour.
    seeming = SimpleNamespace(perf_counter=lambda: clock() + 3600 * len(done), process_time=clock)
    monkeypatch.setattr(runner, "time", seeming)
    assert worker.measure(RIGHT).timed[0].measurements["wall_s"] < 3600
    assert done


def noting(done, function):
    return lambda self: done.append(function(self))


def test_a_buffer_in_two_forms_is_pointed_out(start):
    buffers = PAIR.replace('"output"', '"inout"')
    launches = ("twice", ["x", "y", 0]), ("twice", ["y", "y", 0])
    outcome = start(buffers, "4 * x", *launches).first(RIGHT)
    assert any("a race between them is not seen" in warning for warning in outcome.warnings)


def test_a_parameter_chooses_between_an_image_and_a_pointer(start):
    flat = PAIR.replace("[3, 5, 4]", "[3, 20]")
    launch = ("k", ["image(x, RGBA)", "image(y, width=5, height=3)"])
    worker = start(flat, "2 * x", launch, parameters="USE_IMAGE = [0, 1]", source=EITHER)
    assert passes(worker.first({"USE_IMAGE": 0}))
    assert passes(worker.measure({"USE_IMAGE": 1}))


@pytest.mark.parametrize(
    ("kernel", "entry", "position"),
    [
        ("line", "image(x, width=96)", 3),
        ("lines", "image(x, width=24, layers=4)", 27),
        ("planes", "image(x, width=4, height=3, layers=8)", 23),
        ("volume", "x", 92),
    ],
)
def test_every_geometry_takes_its_sizes_from_the_shape(start, kernel, entry, position):
    buffers = """x = { dtype = "float32", shape = [2, 3, 4, 4] }
                 y = { dtype = "float32", shape = 1, role = "output" }"""
    assert passes(start(buffers, f"x.flat[[{position}]]", (kernel, [entry, "y"], 1)).first(RIGHT))


def test_the_geometry_of_an_array_of_lines_is_read_and_written(start):
    assert passes(start(PAIR, "2 * x", ("twice_lines", ["x", "y"])).first(RIGHT))


def test_an_image_of_a_buffer_is_read_and_written(start):
    flat = PAIR.replace("[3, 5, 4]", "[15, 4]")
    assert passes(start(flat, "2 * x", ("row", ["x", "y"], 15)).first(RIGHT))


@pytest.mark.parametrize(
    ("dtype", "shape", "entry", "expected"),
    [
        ("float16", [3, 5, 4], "x", "x"),
        ("complex64", [3, 5, 2], "x", "x.view('f4')"),
        ("uint16", [3, 5, 4], "image(x, normalized)", "x / 65535"),
        ("uint8", [3, 5, 4], "image(x, BGRA, normalized)", "x[..., [2, 1, 0, 3]] / 255"),
        ("uint32", [3, 5], "image(x, CL_RGBA, CL_UNORM_INT8)", "x.view('u1').ravel() / 255"),
    ],
)
def test_the_format_follows_from_the_dtype_and_the_words(start, dtype, shape, entry, expected):
    buffers = f'x = {{ dtype = "{dtype}", shape = {shape} }}\n{PAIR.splitlines()[1]}'
    assert passes(start(buffers, expected, ("unpack", [entry, "y"])).first(RIGHT))


def test_a_typedef_is_passed_or_the_driver_is_named(start, cpu):
    worker = start(PAIR, "x", ("aliased", ["x", "y"]))
    if "Portable" in cpu.platform:
        with pytest.raises(StudyError, match="cannot pass images through a typedef"):
            worker.first(RIGHT)
    else:
        assert passes(worker.first(RIGHT))


def test_integers_stay_integers(start):
    buffers = PAIR.replace("float32", "uint8")
    assert passes(start(buffers, "x + 1", ("add_one", ["x", "y"])).first(RIGHT))


@pytest.mark.parametrize(
    ("sampler", "at", "expected"),
    [
        ("sampler()", 9.0, 3),
        ("sampler(linear if P == 0 else nearest)", 2.0, 1.5),
        ("sampler(CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST)", 1.4, 1),
        ("sampler(normalized, mirrored_repeat)", 1.4, 2),
    ],
)
def test_a_sampler_reads_as_its_words_say(start, sampler, at, expected):
    buffers = """x = { dtype = "float32", shape = [1, 4], fill = "r.py:ramp" }
                 y = { dtype = "float32", shape = 1, role = "output" }"""
    assert passes(start(buffers, [expected], ("sample", ["x", "y", sampler, at], 1)).first(RIGHT))


def test_the_function_for_another_channel_type_is_pointed_out(start):
    worker = start(f"{BYTES}\n{PAIR.splitlines()[1]}", "x / 255", ("unpack", ["x", "y"]))
    backend = worker.service._backend
    # The result is undefined, so the kernel is only bound, and not launched.
    with backend.load(Request(Config(RIGHT))):
        [doubt] = backend._remarks.doubts
    assert "read_imagef, whose result is undefined" in doubt.text
    assert "image(x, normalized)" in doubt.text
    assert doubt.always_warns


@pytest.mark.parametrize(
    ("x", "entry", "message"),
    [
        ('dtype = "float32", shape = [3, 5, 3]', "x", "has 3 channels.*pad each pixel to 4"),
        ('dtype = "float32", shape = 60', "x", r"pass image\(x, width=…, height=…\)"),
        ('dtype = "int64", shape = [3, 5]', "x", "holds int64, but an image holds"),
        ('dtype = "float32", shape = [1, 300_000]', "x", "width would be 300,000, but .* allows"),
        (PIXELS, "image(x, BGRA)", "no such image of CL_BGRA and CL_FLOAT; use one of .*RGBA"),
        (PIXELS, "1.5", "pass a buffer's name"),
        (PIXELS, "sampler()", "pass a buffer's name"),
        (PIXELS, "NULL", "pass a buffer's name"),
        (PIXELS, "image(x, sampler(linear))", "a sampler is an argument of its own"),
        (PIXELS, "image(x, tex2D)", "`tex2D` is a word for CUDA"),
    ],
)
def test_what_cannot_be_an_image_is_a_mistake_in_the_study(start, x, entry, message):
    worker = start(
        f"x = {{ {x} }}\n{PAIR.splitlines()[1]}", "np.ones(60)", ("unpack", [entry, "y"])
    )
    with pytest.raises(StudyError, match=message):
        worker.first(RIGHT)


@pytest.mark.parametrize(
    ("entry", "message"),
    [("image(x, linear)", r"write sampler\(linear\)"), ("sampler(lineer)", "mean `linear`")],
)
def test_a_study_with_a_wrong_word_does_not_load(start, entry, message):
    with pytest.raises(StudyError, match=message):
        start(PAIR, "x", ("unpack", [entry, "y"]))


def test_only_the_configuration_fails_where_a_parameter_decides(start):
    launch = ("unpack", ["image(x, ORDER)", "y"])
    worker = start(PAIR, "x", launch, parameters='ORDER = ["BGRA", "CL_RGBA"]')
    assert worker.first({"ORDER": "BGRA"}).status is Status.LAUNCH_FAILED
    assert passes(worker.first({"ORDER": "CL_RGBA"}))


def test_a_device_without_images_says_so(start, monkeypatch):
    worker = start(PAIR, "x", ("unpack", ["x", "y"]))
    monkeypatch.setattr(cl.Device, "image_support", False)
    with pytest.raises(StudyError, match="has no images"):
        worker.first(RIGHT)
