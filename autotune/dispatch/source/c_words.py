"""Users' names and values, as C and C++ must spell them."""

import math
import re
from collections.abc import Iterable

from autotune.errors import StudyError
from autotune.model import Value

MAX_STRING = 4095
"""C99 promises no longer string literal."""
_TAKEN = re.compile(
    # The keywords of C and C++.
    r"""alignas|alignof|and|and_eq|asm|auto|bitand|bitor|bool|break|case|catch|char|char\d+_t|class
    |co_await|co_return|co_yield|compl|concept|const|const_cast|consteval|constexpr|constinit
    |continue|decltype|default|delete|do|double|dynamic_cast|else|enum|explicit|export|extern|false
    |float|for|friend|goto|if|inline|int|long|mutable|namespace|new|noexcept|not|not_eq|nullptr
    |operator|or|or_eq|private|protected|public|register|reinterpret_cast|requires|restrict|return
    |short|signed|sizeof|static|static_assert|static_cast|struct|switch|template|this|thread_local
    |throw|true|try|typedef|typeid|typename|typeof|typeof_unqual|union|unsigned|using|virtual|void
    |volatile|wchar_t|while|xor|xor_eq"""
    # The macros of compilers and of the usual headers, and the names that the header uses.
    r"""|linux|unix|i386|errno|stdin|stdout|stderr|complex|I|EOF|BUFSIZ|NULL|S?NAN\w*|INFINITY
    |HUGE(_VAL\w*)?|MAXFLOAT|FP_(NAN|ZERO|INFINITE|NORMAL|SUBNORMAL)|M_(E|PI\w*|LN\d+|SQRT\w+)
    |(U?(INT\w*|CHAR|SHRT|L?LONG)|SIZE|PTRDIFF|WCHAR|WINT|RAND)_(MIN|MAX|WIDTH)|math_errhandling
    |ok\d+|strcmp|configs|device|index|options""",
    re.VERBOSE,
)


def identifiers(names: Iterable[str], prefix: str) -> dict[str, str]:
    """A name that C or the header has taken gets `_` at its end."""
    names = list(names)
    spelled: dict[str, str] = {}
    for name in names:
        word = checked_name(name)
        if _TAKEN.fullmatch(name) or name.lower().startswith(f"{prefix.lower()}_"):
            while word in names or word in spelled.values():
                word += "_"
        spelled[name] = word
    return spelled


def checked_name(name: str) -> str:
    if not re.fullmatch(r"(?!_[A-Z_])[A-Za-z_]\w*", name, re.ASCII):
        raise StudyError(
            f"`{name}` cannot be a name in C; use ASCII letters, digits and `_`, a letter first"
        )
    return name


def fits_long_long(number: int) -> bool:
    return -(2**63) <= number < 2**63


def literal(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return _string(value)
    if isinstance(value, float):
        return repr(value).replace("inf", "HUGE_VAL") if not math.isnan(value) else "NAN"
    if not fits_long_long(value):
        raise StudyError(f"{value} does not fit C's `long long`")
    return str(value) if value > -(2**63) else f"({value + 1} - 1)"


def _string(text: str) -> str:
    """Escapes each `?`, of which two could start a trigraph, and writes other scripts as UTF-8."""
    data = text.encode(errors="surrogateescape")
    if len(data) > MAX_STRING or 0 in data:
        raise StudyError(f"a string in C has no NUL and at most {MAX_STRING} bytes: {text!r:.60}")
    escaped = (
        f"\\{chr(byte)}" if byte in b'"\\?' else chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}"
        for byte in data
    )
    return f'"{"".join(escaped)}"'
