"""What can be told from CUDA C++ source and from a kernel's name without compiling them."""

import re
from functools import lru_cache

from autotune.targets.device.building.text import code

_COMPILER_MACRO = re.compile(
    r"(_|CUDA|CU_|cuda[A-Z]|NV_|CCCL_|CUB_|THRUST_|FLT_|DBL_|FP_|M_).*"
    r"|[SU]?(CHAR|SHRT|INT\w*|L?LONG|SIZE)_(MIN|MAX|BIT|C)"
    r"|HUGE_VALF?|INFINITY|NAN|NULL|assert|offsetof"
)
_ATTRIBUTE = re.compile(r"__\w+__|__attribute|__declspec|decltype|alignas")
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)


def kernel_names(source: str) -> list[str]:
    """The kernels that the source appears to define, without their namespaces."""
    return list(dict.fromkeys(name for name, _ in _declarations(source)))


def function_of(kernel: str) -> str:
    """The name under which the source defines a kernel: `k` for `ns::k<float, TILE>`."""
    return kernel.partition("<")[0].rpartition("::")[2].strip()


def instantiated(kernel: str) -> tuple[str, ...]:
    """The compiler is asked for every kernel by name, and tells its symbol and its types."""
    return (kernel,)


def driver_may_define(name: str) -> bool:
    return bool(_COMPILER_MACRO.fullmatch(name))


def is_constant(source: str, variable: str) -> bool:
    """Whether it is declared `const` or `constexpr`. NVRTC lists those among the variables too."""
    name = re.escape(variable.rpartition("::")[2])
    return bool(re.search(rf"\bconst(expr)?\b[^;{{}}]*\b{name}\s*[=\[{{]", code(source)))


def parameter_lists(source: str, function: str) -> list[list[str]]:
    """The parameters as they are written, for each declaration of a kernel."""
    return [parameters for name, parameters in _declarations(source) if name == function]


@lru_cache(maxsize=256)
def _declarations(source: str) -> list[tuple[str, list[str]]]:
    text = re.sub(r"(?<=\w)\{\}", "", _DIRECTIVE.sub(" ", code(source)))  # As in `Tile{}`.
    found = []
    for head in re.findall(r"\b__global__\b([^;{]*)", text):
        # Attributes and macros may stand before the name, and the parameters come last.
        calls = [call for call in _calls(head) if not _ATTRIBUTE.fullmatch(call[0])]
        if calls:
            name, parameters = calls[-1]
            found.append((name, [part for part in _split(parameters) if part not in ("", "void")]))
    return found


def _calls(text: str) -> list[tuple[str, str]]:
    """Each name that outermost parentheses follow, with what they hold."""
    calls, depth, start = [], 0, 0
    for position, character in enumerate(text):
        if character == "(" and (depth := depth + 1) == 1:
            start = position
        elif character == ")" and (depth := depth - 1) == 0:
            name = re.search(r"(\w+)\s*(?:<[^()]*>\s*)?$", text[:start])
            if name and name[1] not in ("noexcept", "requires"):
                calls.append((name[1], text[start + 1 : position]))
    return calls


def _split(parameters: str) -> list[str]:
    parts, depth = [""], 0
    for character in parameters:
        depth += (character in "(<[") - (character in ")>]")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [" ".join(part.split()) for part in parts]
