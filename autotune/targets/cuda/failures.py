"""Explains a failed compilation, and tells a mistake in a launch from one in the source."""

import re

from autotune.errors import suggestion
from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.cuda.language import function_of, kernel_names
from autotune.targets.cuda.merging import REQUEST_FILE
from autotune.targets.device.building.compilations import Compilation

_ERROR = re.compile(
    r"^(\S.*\): (catastrophic )?error\b|(ptxas|nvrtc)\b.*\b(error|fatal)\b).*", re.MULTILINE
)
_OUR_ERROR = re.compile(r"^__nv_name_map.*\n(?:[ \t].*\n|\n)*|^ptxas (?:info|  ).*\n", re.MULTILINE)
_UNKNOWN_NAME = re.compile(r'identifier "(\w+)" is undefined|has no member "(\w+)"')
_NO_HEADER = " (add its folder with -I, or put a header for host code under #ifndef __CUDACC_RTC__)"


def build_failure(log: str) -> Rejection:
    """The errors that merely follow from asking for a broken kernel's name are left out."""
    shown = _OUR_ERROR.sub("", log).strip() or log
    reason = _first_error(shown)[:300]
    if _is_left_open(log):
        reason = "the source ends before a `{` is closed"
    elif reason.startswith(REQUEST_FILE):
        reason = f"no kernel fits the launch's name ({reason})"
    elif re.search("(cannot|could not) open source file", reason):
        reason += _NO_HEADER
    return Rejection(Status.BUILD_FAILED, reason, shown[:8000])


def wrong_name(compilation: Compilation, log: str) -> tuple[str, str] | None:
    """A name that is no kernel's, and the reason, if the source itself compiles."""
    if _is_left_open(log):
        return None
    error = _first_error(log)
    if error.startswith("__nv_name_map"):  # The name is that of a device function or a variable.
        if not (number := re.search(r"nv_mangled_name .*?autotune_kernel(\d+)", log)):
            return None
        kernel = compilation.instantiated[int(number[1])]
        return kernel, _no_such_kernel(kernel, compilation.source)
    place = re.match(rf"{REQUEST_FILE}\((\d+)\)", error)
    if not place or int(place[1]) > len(compilation.instantiated):
        return None
    kernel = compilation.instantiated[int(place[1]) - 1]
    reason = _reason(kernel, compilation, error)
    return (kernel, reason) if reason else None


def _no_such_kernel(kernel: str, source: str) -> str:
    function, known = function_of(kernel), kernel_names(source)
    advice = suggestion(function, known)
    if function in known:
        advice = (
            f"the source has a `{function}`, so write it with exactly its namespaces, and see that "
            "no `#if` leaves it out"
        )
    return f"there is no kernel `{kernel}`; {advice}"


def _reason(kernel: str, compilation: Compilation, error: str) -> str | None:
    name, _, arguments = kernel.partition("<")
    unknown = "".join(found.groups("")) if (found := _UNKNOWN_NAME.search(error)) else ""
    if unknown in re.findall(r"\w+", name) or "must be a class or namespace name" in error:
        return _no_such_kernel(kernel, compilation.source)
    if unknown in re.findall(r"\w+", arguments):
        return (
            f"`{unknown}` in the kernel's name `{kernel}` is neither a parameter nor a name that "
            "the source declares; correct it, or add it to `defines`"
        )
    if not arguments and re.search(r'deduce "auto"|cannot determine which instance', error):
        return (
            f"`{kernel}` is a template or is overloaded, so it does not name one kernel; write a "
            f"template with its arguments, as in `{function_of(kernel)}<float, TILE>`, and give "
            "overloads names of their own"
        )
    if dict(compilation.macros).keys() & re.findall(r"\w+", arguments):
        return None  # The template may well refuse only this configuration's values.
    return (
        f"no kernel fits the name `{kernel}`; check the number and the order of its template "
        f"arguments ({error.partition(': ')[2]})"
    )


def _is_left_open(log: str) -> bool:
    """The lines that follow the source are then the first to fail."""
    is_ours = _first_error(log).startswith((REQUEST_FILE, "__nv_name_map"))
    return is_ours and 'expected a "}"' in log


def _first_error(log: str) -> str:
    found = _ERROR.search(log)
    return (found[0] if found else log).strip()
