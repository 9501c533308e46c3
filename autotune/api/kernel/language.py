"""Tells OpenCL C from CUDA C++. All that `tune_kernel` knows of a language is its table."""

import re
from collections.abc import Collection, Sequence
from typing import get_args

from autotune.errors import StudyError, suggestion
from autotune.targets.cuda.table import CudaTable
from autotune.targets.device.building.text import code
from autotune.targets.device.table import KernelTable
from autotune.targets.opencl.table import OpenCLTable

Language = type[KernelTable]
LANGUAGES: dict[str, Language] = {"opencl": OpenCLTable, "cuda": CudaTable}
_MARKS = {
    "opencl": r"\b(__kernel|kernel\s+(void|__attribute__)|get_(global|local|group)_id)\b",
    "cuda": r"\b(__global__|threadIdx|blockIdx)\b",
}


def language_of(named: object, texts: Sequence[str], keywords: Collection[str]) -> Language:
    """The source decides. If it could be either, a keyword that only CUDA has does."""
    if named is not None:
        if (key := str(named).lower()) not in LANGUAGES:
            raise StudyError(f"unknown `{named}`; {suggestion(key, LANGUAGES)}", "language")
        return LANGUAGES[key]
    text = "\n".join(map(code, texts))
    found = [key for key, marks in _MARKS.items() if re.search(marks, text)]
    if len(found) == 1:
        return LANGUAGES[found[0]]
    return CudaTable if only_for_cuda().intersection(keywords) else OpenCLTable


def only_for_cuda() -> set[str]:
    cuda, opencl = ({*one.model_fields, *launch_keys(one)} for one in (CudaTable, OpenCLTable))
    return cuda - opencl


def launch_keys(language: Language) -> list[str]:
    (launch,) = get_args(language.model_fields["launches"].annotation)
    return [field.alias or name for name, field in launch.model_fields.items()]


def kernels_in(language: Language, texts: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for text in texts for name in language.kernel_names(text)))


def only_kernel(language: Language, texts: Sequence[str], failure: str | None) -> str:
    """`failure` is what a function raised in place of giving its text."""
    names = kernels_in(language, texts)
    if len(names) > 1:
        raise StudyError(f"the source has {', '.join(names)}; choose one with kernel=", "kernel")
    if not names and failure:
        raise StudyError(
            f"the function raised {failure} when it was tried with one configuration and no "
            "`device`. If it is right to, give kernel= and language=",
            "source",
        )
    if not names:
        raise StudyError(
            "no kernel was found; give the code as a string or a file as a pathlib.Path, and "
            "kernel= if a macro declares it",
            "source",
        )
    return names[0]
