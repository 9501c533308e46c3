"""Values are laid out as C lays them out, and numpy's values keep every bit."""

import struct

import numpy as np
import pytest
from ml_dtypes import bfloat16
from pyopencl import cltypes

from autotune.api.by_value import argument_text, is_by_value
from autotune.errors import StudyError
from autotune.targets.device.arguments.compounds import fitted
from autotune.targets.device.arguments.forms import parse_argument, resolve_name
from autotune.targets.device.arguments.packing import CUDA_VECTORS, OPENCL_VECTORS
from autotune.targets.device.arguments.signatures import Declaration, Element, Member
from autotune.targets.device.arguments.struct_layouts import END, layout_of
from autotune.targets.device.arguments.values import value_of

NUMBERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]


def bytes_of(text, vectors=OPENCL_VECTORS, element=None):
    declared = element and Declaration("scalar", "T", "t", element, is_alias=True)
    return fitted(value_of(parse_argument(text), {}), declared, vectors).content


def random_struct(random, depth=0):
    kinds = [*NUMBERS, cltypes.float3, cltypes.int16, cltypes.uchar2, bfloat16]
    fields = []
    for number in range(random.integers(1, 5)):
        is_nested = depth < 2 and random.random() < 0.2
        dtype = (
            random_struct(random, depth + 1) if is_nested else kinds[random.integers(len(kinds))]
        )
        fields.append((f"m{number}", dtype, [(), (), (3,), (2, 2)][random.integers(4)]))
    return np.dtype(fields, align=bool(random.integers(2)))


def member_bits(value):
    if value.dtype.names is None:
        return value.tobytes()
    return [member_bits(value[name]) for name in value.dtype.names if name != "padding0"]


def test_any_numpy_struct_keeps_its_layout_and_every_bit():
    random = np.random.default_rng(7)
    for _ in range(60):
        dtype = random_struct(random)
        raw = random.choice(np.uint8([0, 1, 0x7F, 0x80, 0xF0, 0xFF, 0x3D]), dtype.itemsize)
        value = raw.view(dtype).reshape(())
        arrived = np.frombuffer(bytes_of(argument_text(value)), dtype).reshape(())
        assert member_bits(arrived) == member_bits(value)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (cltypes.make_float3(0.1, -0.0, np.inf), "float3(0.1, -0.0, 'inf')"),
        (cltypes.make_int2(1, -2)[()], "int2(1, -2)"),
        (np.complex64(complex(np.nan, 2)), "complex64('nan', 2.0)"),
        (bfloat16(1.5), "bfloat16(1.5)"),
        (1.5 - 2j, "[1.5, -2.0]"),
        (np.array((1, 2), np.dtype("i1, >f4", align=True)), "struct(int8(1), float32(2.0))"),
        (np.array((1, 2), "i1, f4")[()], "struct(int8(1), float32(2.0), pack=1)"),
    ],
)
def test_a_value_is_spelled_as_a_user_would(value, text):
    assert is_by_value(value)
    assert argument_text(value) == text


def test_arrays_and_real_numbers_are_not_by_value():
    others = [np.zeros(1, cltypes.float2), np.zeros(2, complex), np.float32(1), 2.5, "x"]
    assert not any(map(is_by_value, others))


@pytest.mark.parametrize(
    ("text", "opencl", "cuda"),
    [
        ("float3(1)", 16, 12),
        ("struct(char(1), float3(1))", 32, 16),
        ("struct(char(1), double4(1))", 64, 48),
        ("struct(char(1), complex64(1, 2), short3(1))", 24, 24),
        ("struct(char(1), int2(1), pack=1)", 9, 9),
        ("struct(char(1), align=64)", 64, 64),
    ],
)
def test_each_language_aligns_vectors_in_its_own_way(text, opencl, cuda):
    assert [len(bytes_of(text, rule)) for rule in (OPENCL_VECTORS, CUDA_VECTORS)] == [opencl, cuda]


@pytest.mark.parametrize("form", ["<B15x3f4x3bxhb9x", "<B15x3f3bhb9x"])
def test_members_are_found_although_nvidia_writes_constant_3_vectors_without_padding(form):
    fills = [(255, -1, -1, -1, -1), (1, 2, 3, 4, 5), (0, -1, -1, -1, -1)]
    structs = b"".join(struct.pack(form, a, *[b] * 3, *[c] * 3, d, e) for a, b, c, d, e in fills)
    assert layout_of((structs + bytes([END])).ljust(3 * 48 + 1, b"\0")) == (
        *(Member(0, "uint8"), Member(16, "float32", 3), Member(32, "int8", 3)),
        *(Member(36, "int16"), Member(38, "int8")),
    )
    assert layout_of(bytes(3 * 48 + 1)) == ()


def test_a_struct_that_is_known_only_by_its_size_is_held_to_that():
    element = Element(5, None)
    assert bytes_of("struct(char(1), int(2), pack=1)", element=element) == b"\1\2\0\0\0"
    with pytest.raises(StudyError, match=r"8 bytes for 5.*pack=1"):
        bytes_of("struct(char(1), int(2))", element=element)
    with pytest.raises(StudyError, match="give each one's"):
        bytes_of("struct(1, 2)", element=element)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("float4(1, 2)", "takes 4 numbers or one"),
        ("float5(1)", "unknown type `float5`"),
        ("make_int2(1, 2)", "did you mean `int2`"),
        ("int32(1, 2)", "takes one value"),
        ("float2(1.0f, 2)", "without C's suffix"),
        ("2 * []", "at least one number"),
        ("struct()", "needs members"),
        ("struct(n=1)", "without names"),
        ("struct(int32(1), align=3)", "power of two"),
        ("offset(x)", "a buffer and a number of elements"),
        ("offset(z, 1)", "unknown buffer `z`"),
        ("x + 64", r"offset\(x, elements\)"),
        ("struct(x + 1)", r"offset\(x, elements\)"),
        ("struct(offset(z, 1))", "unknown buffer `z`"),
        ("complex64(1 + 2j)", "its two parts"),
        ("nullptr", "is written NULL"),
    ],
)
def test_a_slip_in_an_entry_is_explained(text, message):
    with pytest.raises(StudyError, match=message):
        resolve_name(parse_argument(text), ["x"], ["n"])
