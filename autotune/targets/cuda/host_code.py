"""Takes out the host functions of a source, such as one that launches its kernel.

NVRTC compiles device code only. Each host function keeps its declaration and its lines, and calls
a function that does not exist, so a kernel that does need it cannot be built by mistake.
"""

import re
from functools import lru_cache

MISSING_FUNCTION = "autotune_host_code"

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|^[ \t]*#(?:\\\r?\n|[^\n])*"""
    r"|\w+|\S",
    re.DOTALL | re.MULTILINE,
)
_DEFINITION = re.compile(r"#[ \t]*define[ \t]+(\w+)((?:\\\r?\n|[^\n])*)")


@lru_cache(maxsize=256)
def without_host_code(source: str) -> str:
    marks = _device_marks(source)
    pieces, head, depth, is_host, end = [], [""], 0, False, 0
    for found in _TOKEN.finditer(source):
        token = found[0]
        pieces.append(source[end : found.start()])
        end = found.end()
        if token.lstrip().startswith(("#", "//", "/*")):
            pieces.append(token)
        elif depth:
            depth += (token == "{") - (token == "}")
            pieces.append("\n" * token.count("\n") if is_host and depth else token)
        elif token == "{" and "namespace" not in head and not head[-1].startswith('"'):
            is_host = head[-1] == ")" and not marks & set(head)
            pieces.append(f"{{ {MISSING_FUNCTION}();" if is_host else token)
            head, depth = [""], 1
        else:
            head = [""] if token in ";{}" else [*head, token]
            pieces.append("autotune_main" if token == "main" else token)
    return "".join(pieces) + source[end:]


def _device_marks(source: str) -> set[str]:
    """The words that mark a function as one that a kernel may call, with the macros for them."""
    marks = {"__device__", "__global__", "constexpr"}
    for name, body in _DEFINITION.findall(source):
        if marks & set(re.findall(r"\w+", body)):
            marks.add(name)
    return marks
