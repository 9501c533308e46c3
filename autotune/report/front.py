"""The front of several objectives: its points in words, and the choice of one of them."""

from dataclasses import replace

from autotune.errors import AutotuneError, RunError, StudyError, located
from autotune.model import Finalist, Value
from autotune.report.findings import Findings
from autotune.report.objective import quantity
from autotune.study.expression import Expression
from autotune.study.goal import Goal
from autotune.study.inactive import value_if_any

MAX_LINES = 8


def spelled(goal: Goal, finalist: Finalist) -> dict[str, str]:
    """Each objective's value, by its text."""
    values = goal.values(finalist.config, finalist.measurements)
    return {name: quantity(name, value) for name, value in values.items()}


def front_lines(findings: Findings) -> list[str]:
    """A table with a heading. Of a long front, it has both ends and an even spread between."""
    points = [point.finalist for point in findings.verdict.front]
    if not points:
        return []
    count = min(len(points), MAX_LINES)
    shown = [points[round(n * (len(points) - 1) / max(count - 1, 1))] for n in range(count)]
    cells = [spelled(findings.goal, point) for point in shown]
    rows = [list(cells[0]), *(list(own.values()) for own in cells)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    heading = f"({count} of {len(points)} points; --json has all)" * (count < len(points))
    labels = [heading, *(findings.changes.brief(point.config) for point in shown)]
    return [
        "  ".join([*map(str.ljust, row, widths), label]).rstrip()
        for row, label in zip(rows, labels, strict=True)
    ]


def chosen_where(findings: Findings, text: str) -> Findings:
    """The same result, whose best is the first point of the front that satisfies the expression."""
    verdict = findings.verdict
    if why := findings.outdated or findings.refuted:
        raise RunError(f"nothing is exported. {why}")
    if not findings.goal.has_front:
        raise AutotuneError(
            "--where chooses from a front, and this result has one objective; list several, as in "
            'objective = ["time", "energy"], or write the condition under [limits]'
        )
    if not verdict.front:
        raise RunError("nothing is exported, because no front has been confirmed; `run` does that")
    finalists = [point.finalist for point in verdict.front]
    scopes = [{**findings.constants, **one.config, **one.measurements} for one in finalists]
    with located(key="--where"):
        condition = Expression(text)
        condition.require(set(findings.search.parameters).union(*scopes))
        holding = [_holds(condition, scope) for scope in scopes]
    if not any(holding):
        names = sorted(
            condition.names.intersection(set().union(*(f.measurements for f in finalists)))
        )
        ranges = "".join(f"; {_range(name, finalists)}" for name in names)
        raise RunError(
            f"nothing is exported, because no point of the front has `{condition}`{ranges}"
        )
    point = verdict.front[holding.index(True)]
    if point.finalist == verdict.best:
        return findings
    chosen = replace(
        verdict,
        kind="baseline" if findings.changes.is_baseline(point.finalist.config) else "winner",
        best=point.finalist,
        tied=(),
        checked_runs=point.checked_runs,
        last_run_warnings=point.last_run_warnings,
    )
    return replace(findings, verdict=chosen)


def _holds(condition: Expression, scope: dict[str, Value]) -> bool:
    """A point that lacks what the condition needs, such as an inactive parameter, does not fit."""
    value = value_if_any(condition, scope)
    if not isinstance(value, bool | None):
        raise StudyError(f"`{condition}` is neither true nor false; write a test, such as `a < 2`")
    return bool(value)


def _range(name: str, finalists: list[Finalist]) -> str:
    values = [one.measurements[name] for one in finalists if name in one.measurements]
    return f"{name} runs from {min(values):,.8g} to {max(values):,.8g}"
