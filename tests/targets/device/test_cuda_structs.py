"""CUDA values are packed as NVRTC lays them out, which takes no GPU to find."""

import struct

import pytest

from autotune.errors import StudyError
from autotune.model import Config, Device
from autotune.targets.device.arguments.compounds import fitted
from autotune.targets.device.arguments.fitting import converted, scalar_doubt
from autotune.targets.device.arguments.packing import CUDA_VECTORS
from autotune.targets.device.plans import plan

pytest.importorskip("elftools")

CARD = Device("card", "gpu", limits={"compute_capability": 90})
SOURCE = """
#include <cuda_bf16.h>
struct Base { char tag; };
enum class Mode : short { plain };
class Pair { float re, im; public: __device__ Pair(float a) : re(a), im(0) {} };
template <class T> struct Settings : Base {
    static const int unused = 3;
    float3 at; const T *__restrict__ rows; __half h; __nv_bfloat162 b; bool on; Mode mode;
    struct { T scale; } steps[2][1]; Pair z; unsigned low : 3, high : 5;
    union { int whole; float real; } as; void *spare; alignas(256) double last;
};
template <class T, int N> __global__ void k(float *y, Settings<T> s, __nv_bfloat16 b, bool on) {
    y[N] = s.last;
}
"""
NUMBERS = "1, float3(2, 3, 4), {rows}, 1.5, [1, -2], true, 7, [8, 9], [10, 11], 12, 13, {spare}, 14"


def settings(rows="x", spare="NULL"):
    return f"struct({NUMBERS.format(rows=rows, spare=spare)})"


@pytest.fixture
def declare(project, worker_for):
    project.write("k.cu", SOURCE)

    def start(*args):
        worker = worker_for(
            f"""
            [parameters]
            REAL = ["float", "int"]
            SIZE = [1, 2]
            [baseline]
            REAL = "float"
            SIZE = 1
            [cuda]
            source = "k.cu"
            reference = "baseline"
            buffers.x = {{ dtype = "float32", shape = 16 }}
            buffers.y = {{ dtype = "float32", shape = 16, role = "output" }}
            launches = [{{ kernel = "k<REAL, SIZE>", grid = 1, block = 1, args = {list(args)} }}]
            """,
            CARD,
        )
        backend = worker.service._backend

        def declared(real="float", size=1):
            config = Config({"REAL": real, "SIZE": size})
            [launch] = plan(worker.assignment, backend._table, config, 0).launches
            built = backend._programs.get(launch.compilation, alone=True, from_source=True)
            compiled = built.program.kernels[launch.kernel]
            described = backend._structs.added_to(compiled, launch.compilation, launch.kernel)
            return described.signature, [value for _, value in launch.args]

        return declared

    return start


def test_each_value_takes_the_type_and_place_that_the_compiler_gives_it(declare):
    wrong = {
        settings(rows=64): r"number 5 \(`rows`\) is a pointer, so it takes a buffer or NULL",
        settings().replace("1.5", "float32(1.5)"): r"6 \(`h`\) is declared float16, not float32",
        settings().replace("true", "2"): r"\(`on`\), bool cannot hold 2",
        settings().replace("-2", "1e39"): "bfloat16 cannot hold 1e",
        settings().replace("[8, 9]", "[8, y]"): r"`steps\[1\]\[0\].scale`.*the buffer `y`",
        "struct(1)": r"1 number for 18; pass struct\(int8\(…\), float3\(…, …, …\), a buffer, ",
    }
    scalars = ["bfloat16(1)", "half(1)", "-2", "true"]
    declared = declare(*scalars, settings("offset(x, 4 * SIZE)"), *wrong)
    (_, whole, brain, switch), (typed, half, plain, true, right, *refused) = declared()

    def expected(real):
        head = struct.pack("<b3x3fQe2x2H?xh", 1, 2, 3, 4, 0, 1.5, 0x3F80, 0xC000, True, 7)
        rest = struct.pack(f"<2{real}2fIi4xQ", 8, 9, 10, 11, 12, 13, 0)
        return (head + rest).ljust(256, b"\0") + struct.pack("<d248x", 14)

    fit = fitted(right, whole, CUDA_VECTORS)
    assert (fit.content, fit.doubt) == (expected("f"), None)
    [(member, *target)] = fit.pointers
    assert (member.offset, member.pointer.element.dtype, target) == (16, "float32", ["x", 4])
    for value, message in zip(refused, wrong.values(), strict=True):
        with pytest.raises(StudyError, match=message):
            fitted(value, whole, CUDA_VECTORS)

    assert (typed.tobytes(), scalar_doubt(brain, typed)) == (b"\x80\x3f", None)
    assert converted(brain, plain).tobytes() == b"\x00\xc0"
    assert converted(switch, true).tobytes() == b"\x01"
    with pytest.raises(StudyError, match=r"pass bfloat16\(…\)"):
        scalar_doubt(brain, half)

    # Another instance of the template is described again only if its types differ.
    assert declared(size=2)[0][1].element.layout is whole.element.layout
    assert fitted(right, declared(real="int")[0][1], CUDA_VECTORS).content == expected("i")


def test_host_code_in_the_source_does_not_hide_the_members(project, declare):
    project.write(
        "k.cu",
        """
        struct Size { int count; float scale; };
        template <class T, int N> __global__ void k(float *y, Size s) { y[N] = s.scale; }
        int main() { k<float, 1><<<1, 1>>>(nullptr, Size{}); }
        """,
    )
    (_, size), (_, value) = declare("y", "struct(1, 2)")()
    assert fitted(value, size, CUDA_VECTORS).content == struct.pack("<if", 1, 2)
