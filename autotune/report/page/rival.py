"""A trial that looks better than the winner, and was no finalist.

A search always races its leader. A later comparison, or a limit on the configurations that are kept
for several problems, can leave a better trial out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from autotune.formats.dataset import Dataset, Record
from autotune.model import Config, Verdict
from autotune.report.analysis.outlook import PAYS
from autotune.report.commands import Invocation, comparing
from autotune.report.findings import Findings
from autotune.store.records import Run


@dataclass(frozen=True)
class Rival:
    number: int
    gain: float
    """How many times as good as the winner it looks, by their search times."""
    max_configs: int | None = None
    """The limit that may have kept it out."""
    command: str | None = None
    """The command that races the two."""


def rival_of(
    findings: Findings, study: Invocation, dataset: Dataset, present: Dataset, runs: Sequence[Run]
) -> Rival | None:
    """`present` has the trials that the study lists. A compared one need not be among them."""
    settings, best = findings.last_run.settings, findings.verdict.best
    max_configs = findings.spec.search.max_configs if "problems" in settings else None
    if not (best and (max_configs or "compare" in settings)):
        return None
    compared = {text for run in runs for text in run.settings.get("compare", ())}
    records = dataset.records.items()
    able = [one for id, one in records if id in present.records or str(one.config) in compared]
    if not (found := _unraced_leader(findings.verdict, able, dataset.maximize)):
        return None
    leader, gain = found
    if max_configs:
        return Rival(leader.number, gain, max_configs)
    pair = [Config(findings.changes.of(one) or one) for one in (best.config, leader.config)]
    return Rival(leader.number, gain, command=comparing(findings, study, pair))


def _unraced_leader(
    verdict: Verdict, records: Sequence[Record], maximize: bool
) -> tuple[Record, float] | None:
    """The best trial, with its gain over a confirmed winner, if that is worth a race."""
    costs = {r.config: r.objective ** (-1 if maximize else 1) for r in records if r.objective}
    if not (verdict.best and verdict.best.rounds and verdict.best.config in costs) or verdict.front:
        return None
    leader = min((one for one in records if one.objective), key=lambda one: costs[one.config])
    gain = costs[verdict.best.config] / costs[leader.config]
    has_raced = any(one.config == leader.config for one in verdict.finalists)
    return None if has_raced or gain < 1 + PAYS else (leader, gain)
