"""Words the figure that a study is judged by, where that is not the time."""

from collections.abc import Mapping

from autotune.model import Config
from autotune.report.units import figure, measured
from autotune.study.goal import DURATIONS, Goal


def quantity(name: str, number: float) -> str:
    """A measurement, a metric or the objective, without its name."""
    if name in DURATIONS:
        return measured(number)
    return f"{number:,.0f}" if float(number).is_integer() else figure(number)


def objective(goal: Goal, config: Config, measurements: Mapping[str, float]) -> str:
    """Such as `size = 1,024`. It is empty if the objective is the time, or was not measured."""
    number = None if goal.is_time else goal.value(config, measurements)
    name = goal.objective.expression.text
    return "" if number is None else f"{name} = {quantity(name, number)}"


def figures(goal: Goal, config: Config, time_s: float, measurements: Mapping[str, float]) -> str:
    """What a list shows of a configuration: the objective, and then the time."""
    judged = objective(goal, config, {**measurements, "time_s": time_s})
    return f"{judged} in {measured(time_s)}" if judged else measured(time_s)
