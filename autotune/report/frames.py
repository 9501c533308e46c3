"""Trials and samples as pandas DataFrames."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import pandas as pd

from autotune.report.data import sample_columns
from autotune.report.findings import Findings
from autotune.report.problems.columns import columns_of

_DATES = "datetime64[us, UTC]"
# What a column holds when no row says so, as in a study without trials or without rejections.
_DTYPES = {
    "trial": "int64",
    "time_s": "float64",
    "round": "Int64",
    "warmup": "bool",
    "started_at": _DATES,
    "at": _DATES,
}


def trial_frame(findings: Findings) -> pd.DataFrame:
    return _frame(columns_of(findings, lambda dataset, _: dataset.columns()))


def sample_frame(findings: Findings) -> pd.DataFrame:
    return _frame(columns_of(findings, sample_columns))


def _frame(columns: Mapping[str, Sequence[Any]]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: pd.Series(values, dtype=_dtype(name, values)) for name, values in columns.items()}
    )


def _dtype(name: str, values: Sequence[Any]) -> Any:
    """Left to itself, pandas makes floats of integers that have a gap or a float among them."""
    kinds = set(map(type, values))
    gaps = type(None) in kinds
    kinds.discard(type(None))
    if not kinds:
        return _DTYPES.get(name, object)
    if kinds == {int} and all(abs(value or 0) < 2**63 for value in values):
        return "Int64" if gaps else "int64"
    if kinds == {bool}:
        return "boolean" if gaps else "bool"
    if kinds == {datetime}:
        return _DATES
    return None if kinds in ({float}, {str}) else object
