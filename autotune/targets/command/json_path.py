"""A JMESPath in a study file, and the hints for one that is written in another language."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from autotune.errors import StudyError, suggestion
from autotune.formats.json_text import Json

if TYPE_CHECKING:
    from jmespath.functions import Functions

_EXAMPLE = "Write keys and indices as in `runs[0].ms`; see jmespath.org"
_CORRECTIONS = [
    (r"^\$?\.(?=.)|^\$(?=\[)|^/", ""),  # These start a path of jq, JSONPath or JSON Pointer.
    (r"^[$.]$", "@"),
    (r"(?<=\|)(\s*)\.", r"\1"),
    (r"/(?=\w)", "."),
    (r"\[\?\(@\.(.*?)\)\]", r"[?\1]"),
    (r"\[[\"']([^\"']+)[\"']\]", r'."\1"'),
    (r"(?<![=!<>])=(?!=)", "=="),
    (r"(?<=[=<>])(\s*)(-?\d[\d.]*)", r"\1`\2`"),
    (r"\.(\d+\.\d{2,})$", r'."\1"'),
    (r"(?<!\d)\.(\d+)(?=[.\[]|$)|^(\d+)(?=[.\[]|$)", r"[\1\2]"),
    (
        r"(^|\.)((?=[^.\[]*(?:[^\w.\[]|[^\0-~])|\d)(?:[^.\[\]\"`'|*+ ]|\b \b)+)(?=[.\[]|$)",
        r'\1"\2"',
    ),
    (r"^\.", ""),
]


@dataclass(frozen=True)
class JsonPath:
    text: str

    @classmethod
    def parse(cls, raw: object) -> Self:
        if not isinstance(raw, str):
            raise StudyError(f'should be a path in quotes, such as "runs[0].ms", not {raw!r:.80}')
        path = cls(raw.strip())
        if not _is_valid(path.text):
            raise StudyError(f"`{raw}` is not a JMESPath. {_hint(path.text)}")
        for node in path._nodes():
            if node["type"] == "function_expression":
                _check_call(node["value"], len(node["children"]))
        if not {"field", "current", "identity"} & {node["type"] for node in path._nodes()}:
            raise StudyError(
                f"`{raw}` is a constant, and reads nothing from the output. Put a key in double "
                "quotes, or in none"
            )
        return path

    def search(self, value: Json, functions: "Functions | None" = None) -> Json:
        """Raises `ValueError` if a function is given a value that it cannot take."""
        import jmespath

        try:
            return jmespath.search(self.text, value, jmespath.Options(custom_functions=functions))
        except (TypeError, ArithmeticError) as error:
            raise ValueError(str(error)) from None

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(node["value"] for node in self._nodes() if node["type"] == "field")

    @cached_property
    def collects(self) -> bool:
        """Whether it gathers values from the items of a list, as `tests[*].ok` does."""
        last = next(self._nodes())
        while last["type"] in ("subexpression", "pipe"):
            last = last["children"][-1]
        return str(last["type"]).endswith("projection")

    def beginnings(self) -> Iterator[Self]:
        """The shorter paths that this one starts with, or passes to a function, longest first."""
        text = re.sub(r"^(\w+\(|\[(?=[A-Za-z_\"]))+", "", self.text)
        ends = [found.start() for found in re.finditer(r"[.\[|),]|\]$|$", text)]
        return (type(self)(text[:end].strip()) for end in reversed(ends) if _is_valid(text[:end]))

    def _nodes(self) -> Iterator[dict[str, Any]]:
        import jmespath

        waiting: list[Any] = [jmespath.compile(self.text).parsed]
        while waiting:
            if isinstance(node := waiting.pop(), dict):
                yield node
                waiting += node["children"]


def _is_valid(text: str) -> bool:
    import jmespath

    try:
        jmespath.compile(text)
    except (ValueError, RecursionError):
        return False
    return True


def _hint(text: str) -> str:
    if re.search(r"[\w\])]\s*[*+]\s*\d|\s[-+*/]\s|/\d{3}", text):
        return "A path does no arithmetic; give `unit` for a time, or compute in [metrics]"
    for wrong, right in _CORRECTIONS:
        text = re.sub(wrong, right, text)
        if _is_valid(text):
            return f"Did you mean {text}"
    return _EXAMPLE


def _check_call(name: str, count: int) -> None:
    from jmespath.functions import Functions

    known: dict[str, Any] = Functions.FUNCTION_TABLE
    if name not in known:
        raise StudyError(f"JMESPath has no function `{name}`; {suggestion(name, known)}")
    signature = known[name]["signature"]
    if count < len(signature) or (count > len(signature) and not signature[-1].get("variadic")):
        raise StudyError(
            f"the function `{name}` is given {count}, and takes {len(signature)} values"
        )
