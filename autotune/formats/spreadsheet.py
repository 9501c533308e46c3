"""CSV that a spreadsheet shows as it was written."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from autotune.model import spell

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r']")


def csv_text(columns: Mapping[str, Sequence[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows(zip(*(map(_cell, column) for column in columns.values()), strict=True))
    return text.getvalue()


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds")
    if not isinstance(value, str):
        return spell(value)
    # A spreadsheet would run `=…` or `-O2` as a formula, quoted or not. Text that starts with an
    # apostrophe gets one too, so that removing the first always gives the value back.
    guarded = f"'{value}" if _FORMULA.match(value) else value
    return guarded.replace("\r", "\n").replace("\0", "\N{REPLACEMENT CHARACTER}")


def unguarded(cell: str) -> str:
    """The text that a cell stands for, without an apostrophe that keeps it from being a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
