"""Turns a study's options, which are often copied from a command line of nvcc, into NVRTC's."""

import re
from collections.abc import Iterator, Sequence

from autotune.targets.device.building.options import defined_macros, without_files

_TAKES_A_VALUE = re.compile(
    r"-[Ox]|--?(arch|gpu-architecture|code|gpu-code|gencode|generate-code|std|maxrregcount|ftz"
    r"|fmad|prec-div|prec-sqrt|Xptxas|ptxas-options|Xcompiler|compiler-options|Xcudafe|ccbin"
    r"|diag-suppress|dopt|optimize|rdc|Werror|o|threads)"
)
_WITHOUT_EFFECT = re.compile(
    r"-O=?\d|-[gc]|-m64|-x=cu|-W.*|--?(optimize|Xcompiler|compiler-options|Xcudafe|ccbin)=.*"
    r"|--?(code|gpu-code|rdc|relocatable-device-code)=.*|--?(cubin|ptx|dc|res(ource)?-usage)"
    r"|-o=.*|-L.*|-l(?!ineinfo).*|--?(shared|dlto|threads=.*|forward-unknown-to-host-compiler)"
    r"|--?(expt-relaxed-constexpr|(expt-)?extended-lambda)"
)
"""These concern host code or the files that nvcc writes, or NVRTC always behaves as they ask."""
_ARCHITECTURE = re.compile(r"--?(?:arch|gpu-architecture|gencode|generate-code)=(.*)")


def nvrtc_options(options: Sequence[str], architecture: str) -> list[str]:
    """`architecture`, such as `sm_90a`, is the card's. The options can only choose its variant."""
    kept, named = [], []
    for option in _joined(without_files(options)):
        if option.startswith("-D"):
            continue
        if found := _ARCHITECTURE.fullmatch(option):
            variants = re.findall(r"(?:sm|compute)_(\d+[af]?)", found[1])
            named += [one for one in variants if _number(one) == _number(architecture)]
        elif found := re.fullmatch(r"--?(?:Xptxas|ptxas-options)=(.*)", option):
            kept += [f"--ptxas-options={part}" for part in re.split(r"[,\s]+", found[1]) if part]
        elif re.fullmatch(r"--?std=c\+\+(03|11)", option):
            kept.append("-std=c++14")  # The templates that describe a signature need it.
        elif not _WITHOUT_EFFECT.fullmatch(option):
            kept.append(option)
    return [f"-arch=sm_{named[-1]}" if named else f"-arch={architecture}", *dict.fromkeys(kept)]


def macros_in(options: Sequence[str]) -> dict[str, str]:
    """Those of `-D` are defined in the text, like the parameters, after the toolkit's headers."""
    return {name: value.replace('\\"', '"') for name, value in defined_macros(options).items()}


def _number(architecture: str) -> str:
    return re.sub(r"\D", "", architecture)


def _joined(options: Sequence[str]) -> Iterator[str]:
    """Gives each option as one word with its value, since NVRTC reads nothing else."""
    words = iter(options)
    for word in words:
        if _TAKES_A_VALUE.fullmatch(word):
            word += "=" + next(words, "")
        yield word if word.startswith("-D") else word.replace('"', "")
