"""Explains a failed compilation, and tells a mistake in a launch from one in the source."""

import re

from autotune.errors import StudyError
from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.cuda.language import function_of
from autotune.targets.cuda.merging import REQUEST_FILE
from autotune.targets.device.compilations import Compilation

_ERROR = re.compile(
    r"^(\S.*\): (catastrophic )?error\b|(ptxas|nvrtc)\b.*\b(error|fatal)\b).*", re.M
)
_OUR_ERROR = re.compile(r"^__nv_name_map.*\n(?:[ \t].*\n|\n)*|^ptxas (?:info|  ).*\n", re.M)
_UNKNOWN_NAME = re.compile(r'identifier "(\w+)" is undefined|has no member "(\w+)"')


def build_failure(log: str) -> Rejection:
    """The errors that merely follow from asking for a broken kernel's name are left out."""
    shown = _OUR_ERROR.sub("", log).strip() or log
    reason = _first_error(shown)
    if "cannot open source file" in reason:
        reason += (
            " (add its folder with -I, or put a header for host code under #ifndef __CUDACC_RTC__)"
        )
    return Rejection(Status.BUILD_FAILED, reason[:300], shown[:8000])


def missing_kernel(compilation: Compilation, log: str) -> str | None:
    """The kernel that was asked for in vain, if the source itself compiles.

    Raises `StudyError` if a kernel's name can be right for no configuration.
    """
    error = _first_error(log)
    if error.startswith("__nv_name_map"):  # The name is that of a device function or a variable.
        number = re.search(r"nv_mangled_name .*?autotune_kernel(\d+)", log)
        return compilation.instantiated[int(number[1])] if number else None
    if not (place := re.match(rf"{REQUEST_FILE}\((\d+)\)", error)):
        return None
    if int(place[1]) > len(compilation.instantiated):  # The source has left a brace open.
        return None
    kernel = compilation.instantiated[int(place[1]) - 1]
    name, _, arguments = kernel.partition("<")
    unknown = "".join(found.groups("")) if (found := _UNKNOWN_NAME.search(error)) else ""
    if unknown in re.findall(r"\w+", name) or "must be a class or namespace name" in error:
        return kernel
    if unknown in re.findall(r"\w+", arguments):
        raise StudyError(
            f"`{unknown}` in the kernel's name `{kernel}` is neither a parameter nor a name that "
            "the source declares; correct it, or add it to `defines`"
        )
    if not arguments and re.search(r'deduce "auto"|cannot determine which instance', error):
        raise StudyError(
            f"`{kernel}` is a template or is overloaded, so it does not name one kernel; write a "
            f"template with its arguments, as in `{function_of(kernel)}<float, TILE>`, and give "
            "overloads names of their own"
        )
    return None


def _first_error(log: str) -> str:
    found = _ERROR.search(log)
    return (found[0] if found else log).strip()
