"""One export for all problems, from a configuration's exports for each of them."""

import re
from collections.abc import Sequence

from autotune.errors import AutotuneError
from autotune.model import spell
from autotune.report.findings import Findings
from autotune.report.problems.overview import Overview


def for_all_problems(overview: Overview, texts: Sequence[tuple[Findings, str]], format: str) -> str:
    """A problem's value in a command line becomes `{name}`. Its macro or variable is left out."""
    first = texts[0][1]
    if format in ("header", "env"):
        common = set.intersection(*(set(text.splitlines(keepends=True)) for _, text in texts))
        lines = first.splitlines(keepends=True)
        tuned = [line for line in lines if line not in common and _names_parameter(overview, line)]
        if not tuned:
            return "".join(line for line in lines if line in common)
    elif len({len(_words(text)) for _, text in texts}) == 1:
        columns = zip(*(_words(text) for _, text in texts), strict=True)
        words = [_common(overview, [own for own, _ in texts], column) for column in columns]
        if None not in words:
            return "".join(filter(None, words))
    raise AutotuneError(
        f"the format `{format}` differs from one problem to another; name one with --set, or "
        "choose the format `json` or `dispatch-python`"
    )


def _words(text: str) -> list[str]:
    return re.split(r"(\s+)", text)


def _names_parameter(overview: Overview, line: str) -> bool:
    return not overview.search.parameters.keys().isdisjoint(re.findall(r"\w+", line)[:2])


def _common(overview: Overview, members: Sequence[Findings], words: Sequence[str]) -> str | None:
    if len(set(words)) == 1:
        return words[0]
    for name in overview.names:
        values = (spell(own.search.problem[name]) for own in members)
        parts = {
            word.rpartition(value or "\0")[::2] for word, value in zip(words, values, strict=True)
        }
        if len(parts) == 1:
            return f"{{{name}}}".join(parts.pop())
    return None
