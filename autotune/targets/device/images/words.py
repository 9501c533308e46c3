"""The words that say how an image stores its pixels, and how a sampler reads them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from autotune.errors import suggestion
from autotune.model import Value, spell
from autotune.study.expression import UndefinedError

ORDERS = {"R": 1, "A": 1, "INTENSITY": 1, "LUMINANCE": 1, "RG": 2, "RA": 2, "RGB": 3}
ORDERS |= {"RGBA": 4, "BGRA": 4, "ARGB": 4, "ABGR": 4, "sRGBA": 4}
"""The number of channels in each order."""


class ChannelType(NamedTuple):
    dtype: str
    normalized: bool = False
    """Whether a kernel sees the integers as floats from 0, or from -1, to 1."""

    @property
    def is_float(self) -> bool:
        """Whether a kernel sees floats."""
        return self.normalized or self.dtype.startswith("float")


CHANNEL_TYPES = {
    "FLOAT": ChannelType("float32"),
    "HALF_FLOAT": ChannelType("float16"),
    **{f"SIGNED_INT{bits}": ChannelType(f"int{bits}") for bits in (8, 16, 32)},
    **{f"UNSIGNED_INT{bits}": ChannelType(f"uint{bits}") for bits in (8, 16, 32)},
    **{f"SNORM_INT{bits}": ChannelType(f"int{bits}", True) for bits in (8, 16)},
    **{f"UNORM_INT{bits}": ChannelType(f"uint{bits}", True) for bits in (8, 16)},
}
ADDRESSING = ("none", "clamp", "clamp_to_edge", "repeat", "mirrored_repeat")
FILTERS = ("nearest", "linear")
_GEOMETRIES = {"1D": "1d", "2D": "2d", "3D": "3d", "1DLayered": "1d_array", "2DLayered": "2d_array"}
FUNCTIONS = {kind + name: own for kind in ("tex", "surf") for name, own in _GEOMETRIES.items()}
FUNCTIONS |= {"tex1Dfetch": "1d_buffer"}
"""The geometry that each family of CUDA's functions takes."""

Vocabulary = Mapping[str, tuple[str, str | bool]]
"""For each word, the setting that it makes and the value that it gives it."""

IMAGE_WORDS: Vocabulary = {
    "normalized": ("normalized", True),
    **{word: ("order", name) for name in ORDERS for word in (name, name.lower(), f"CL_{name}")},
    **{f"CL_{name}": ("channel_type", name) for name in CHANNEL_TYPES},
    **{name: ("function", name) for name in FUNCTIONS},
    "pitched": ("pitched", True),
    "cudaReadModeNormalizedFloat": ("normalized", True),
    "cudaReadModeElementType": ("normalized", False),
}
SAMPLER_WORDS: Vocabulary = {
    "normalized": ("normalized", True),
    "unnormalized": ("normalized", False),
    **{name: ("addressing", name) for name in (*ADDRESSING, "border")},
    **{name: ("filter", name) for name in FILTERS},
    "CLK_NORMALIZED_COORDS_TRUE": ("normalized", True),
    "CLK_NORMALIZED_COORDS_FALSE": ("normalized", False),
    **{f"{cl}_ADDRESS_{n.upper()}": ("addressing", n) for n in ADDRESSING for cl in ("CLK", "CL")},
    **{f"{cl}_FILTER_{n.upper()}": ("filter", n) for n in FILTERS for cl in ("CLK", "CL")},
    "cudaAddressModeClamp": ("addressing", "clamp_to_edge"),
    "cudaAddressModeBorder": ("addressing", "border"),
    "cudaAddressModeWrap": ("addressing", "repeat"),
    "cudaAddressModeMirror": ("addressing", "mirrored_repeat"),
    "cudaFilterModePoint": ("filter", "nearest"),
    "cudaFilterModeLinear": ("filter", "linear"),
}


@dataclass(frozen=True)
class Sampler:
    normalized: bool = False
    """Whether coordinates run from 0 to 1, and not in pixels."""
    addressing: str = "clamp_to_edge"
    filter: str = "nearest"

    def __post_init__(self) -> None:
        if self.addressing.endswith("repeat") and not self.normalized:
            raise UndefinedError(
                f"`{self.addressing}` is defined only for coordinates from 0 to 1; add the word "
                "`normalized`, or use `clamp_to_edge`"
            )


@dataclass(frozen=True)
class ImageOptions:
    """What a study says about an image. The rest follows from the buffer."""

    buffer: str
    sizes: tuple[int, ...] = ()
    """The width first."""
    order: str | None = None
    channel_type: str | None = None
    normalized: bool = False
    function: str | None = None
    """This and the rest are for CUDA, where a parameter's type tells no geometry."""
    pitched: bool = False
    sampler: Sampler | None = None


def settings_of(values: Iterable[Value], vocabulary: Vocabulary) -> dict[str, str | bool]:
    """One value may hold several words, joined by `|` as in C."""
    chosen: dict[str, str] = {}
    for word in (word for value in values for word in re.split(r"\s*\|\s*", spell(value))):
        if word not in vocabulary:
            raise unknown_word(word, vocabulary)
        other = chosen.setdefault(vocabulary[word][0], word)
        if vocabulary[other] != vocabulary[word]:
            raise UndefinedError(f"`{other}` and `{word}` contradict each other; keep one")
    return dict(vocabulary[word] for word in chosen.values())


def unknown_word(word: str, vocabulary: Vocabulary) -> UndefinedError:
    what = "a sampler" if vocabulary is SAMPLER_WORDS else "an image"
    if word in SAMPLER_WORDS:
        return UndefinedError(f"`{word}` is a word for a sampler; write sampler({word})")
    prefixes = ("CL", "cuda")
    alike = [one for one in vocabulary if one.startswith(prefixes) == word.startswith(prefixes)]
    return UndefinedError(f"`{word}` is not a word for {what}; {suggestion(word, alike)}")
