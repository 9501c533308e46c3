"""What `autotune check` found of a study of several problems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from autotune.report.summary import warning_rows
from autotune.report.units import plural, span
from autotune.study.case import Case
from autotune.study.cases import Cases
from autotune.tuning.budget import Budget

MAX_WARNINGS = 20


@dataclass(frozen=True)
class ProblemsEstimate:
    cases: Cases
    trial_s: Mapping[Case, float]
    """For each problem that can be run, what one trial is likely to take."""
    budget: Budget
    warnings: Sequence[str]

    def __str__(self) -> str:
        first, budget, round_s = self.cases.joint, self.budget, sum(self.trial_s.values())
        valid = sorted({case.space.count.valid for case in self.trial_s})
        sizes = " to ".join(f"{count:,}" for count in dict.fromkeys([valid[0], valid[-1]]))
        subject = "the baseline" if first.baseline else "a random configuration"
        problems = f"{len(self.cases.weights):,}, which differ in {', '.join(self.cases.names)}"
        rows = [
            ("Device", first.device.name),
            ("Problems", f"{problems}; {subject} passes on {len(self.trial_s):,}"),
            ("Space", f"{sizes} valid configurations of {first.space.raw_size:,} combinations"),
            ("Duration", f"about {span(round_s)} for one trial on each, and then confirmation"),
        ]
        if trials := budget.trials:
            total_s = sum(s * min(trials, c.space.count.valid) for c, s in self.trial_s.items())
            rows.append(("Budget", f"{plural(trials, 'trial')} on each take about {span(total_s)}"))
        if budget.is_timed and round_s:
            total_s = budget.deadline - budget.started
            fit = f"{plural(int(total_s / round_s), 'run')} on each fit in {span(total_s)}"
            rows.append(("Budget", f"{fit}; up to half are kept for confirmation"))
        rows += warning_rows(list(self.warnings), MAX_WARNINGS)
        lines = [f"  {label:<10}{text}" for label, text in rows]
        return "\n".join([f"{first.study.label} is ready to run.", *lines])
