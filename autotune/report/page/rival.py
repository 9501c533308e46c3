"""A trial that looks better than the winner, and was no finalist.

A search always races its leader. A later comparison, or a limit on the configurations that are kept
for several problems, can leave a better trial out.
"""

from dataclasses import dataclass

from autotune.formats.dataset import Dataset, Record
from autotune.model import Config
from autotune.report.analysis.outlook import PAYS
from autotune.report.commands import Invocation, comparing
from autotune.report.findings import Findings


@dataclass(frozen=True)
class Rival:
    number: int
    gain: float
    """How many times as good as the winner it looks, by their search times."""
    max_configs: int | None
    """The limit that may have kept it out."""
    command: str | None
    """The command that races the two."""


def rival_of(
    findings: Findings, study: Invocation, dataset: Dataset, present: Dataset
) -> Rival | None:
    """`present` has those of the trials that the study still lists."""
    verdict, best, settings = findings.verdict, findings.verdict.best, findings.last_run.settings
    most = findings.spec.search.max_configs if "problems" in settings else None
    if not (most or "compare" in settings) or not (best and best.rounds) or verdict.front:
        return None

    def cost(record: Record) -> float:
        assert record.objective
        return 1 / record.objective if dataset.maximize else record.objective

    passed = {
        record.config: record
        for id, record in dataset.records.items()
        if record.objective
        and (id in present.records or str(record.config) in settings.get("compare", ()))
    }
    if best.config not in passed:
        return None
    leader = min(passed.values(), key=cost)
    gain = cost(passed[best.config]) / cost(leader)
    if gain < 1 + PAYS or any(one.config == leader.config for one in verdict.finalists):
        return None
    pair = [Config(findings.changes.of(one) or one) for one in (best.config, leader.config)]
    return Rival(leader.number, gain, most, None if most else comparing(findings, study, pair))
