"""Whether more search over several problems is likely to pay.

`benchmarks/problems_advice.py` back-tests this advice.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from autotune.formats.dataset import Dataset
from autotune.model import Config
from autotune.report.analysis.outlook import Outlook, outlook_of
from autotune.report.commands import Invocation, searching_further
from autotune.report.problems.overview import Overview
from autotune.strategies import learns

Result = tuple[Config, float | None]
"""A trial's problem, and its cost if it passed."""


@dataclass(frozen=True)
class Advice:
    outlook: Outlook
    command: str | None
    """The command that doubles the trials, if that may pay."""


def advice_on(
    overview: Overview, datasets: Mapping[Config, Dataset], study: Invocation
) -> Advice | None:
    """`datasets` are by their problem. A problem that was left out has no say."""
    weights = {entry.problem: entry.weight for entry in overview.portfolio.problems if entry.served}
    if overview.widened or not (weights and overview.verdict.best):
        return None
    results: dict[int, Result] = {}
    is_maximum = overview.goal.objective.maximize
    for problem in weights:
        own, records = overview.members[problem], datasets[problem].records
        listed = own.listing.among([record.config for record in records.values()])
        for id, record in records.items():
            if record.config in listed:
                value = record.objective
                results[id] = problem, value and (1 / value if is_maximum else value)
    costs = overall_costs([results[id] for id in sorted(results)], weights)
    settings, parameters = overview.last_run.settings, overview.search.parameters
    size = max(overview.members[problem].search.space["valid"] for problem in weights)
    # Only `auto` learns across the problems, and the advice was tested with no other strategy.
    is_auto = settings.get("strategy", "auto") == "auto"
    guided = is_auto and learns("auto", size, settings.get("trials"))
    tunable = sum(len(values) > 1 for values in parameters.values())
    outlook = outlook_of(
        costs, len(costs) + overview.untried, tunable, guided, problems=len(weights)
    )
    if outlook.kind not in ("likely", "possible"):
        return Advice(outlook, None)
    spent = sum(len(datasets[problem].records) for problem in weights)
    trials = math.ceil(2 * spent / len(weights))
    return Advice(outlook, searching_further(overview, study.without_set, trials))


def overall_costs(results: Sequence[Result], weights: Mapping[Config, float]) -> list[float | None]:
    """After each trial, the weighted geometric mean of the problems' lowest costs so far.

    It is None until every problem that will have a cost has one.
    """
    passing = {problem for problem, cost in results if cost}
    total_weight = sum(weights[problem] for problem in passing)
    lowest: dict[Config, float] = {}
    costs: list[float | None] = []
    log_sum = 0.0
    for problem, cost in results:
        if cost and cost < lowest.get(problem, math.inf):
            log_sum += weights[problem] * math.log(cost / lowest.get(problem, 1.0))
            lowest[problem] = cost
        is_whole = bool(lowest) and len(lowest) == len(passing)
        costs.append(math.exp(log_sum / total_weight) if is_whole else None)
    return costs
