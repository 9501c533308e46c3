"""What `autotune check` found."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from autotune.report.units import figure, measured, plural, span
from autotune.study.case import Case

if TYPE_CHECKING:
    from autotune.tuning.session import TryOut


@dataclass(frozen=True)
class Estimate:
    case: Case
    tried: "TryOut"
    trials: int | None
    budget_s: float | None

    def __str__(self) -> str:
        trial, trial_s = self.tried.trial, self.tried.trial_s
        case, count, summary = self.case, self.tried.count, trial.summary
        valid = f"{count.valid:,}" if count.exact else f"about {count.valid:,} (an estimate)"
        kind = "valid" if count == case.space.count else "distinct"
        metrics = case.goal.metrics(trial.config, summary)
        passed = [f"passes in {measured(summary['time_s'])}"]
        passed += [f"{name} = {figure(value)}" for name, value in metrics.items()]
        passed += [f"and passes {plural(len(case.inputs) - 1, 'check')}"] * (len(case.inputs) > 1)
        rows = [
            ("Device", case.device.name),
            ("Space", f"{valid} {kind} configurations of {case.space.raw_size:,} combinations"),
            ("Baseline" if case.baseline else "Sample", f"{trial.config} {', '.join(passed)}"),
            (
                "Duration",
                f"about {span(trial_s)} a trial; {span(trial_s * count.valid)} for all, "
                "and then confirmation",
            ),
        ]
        if broken := case.goal.broken_limit(trial.config, summary):
            rows.append(("Warning", f"it {broken}"))
        rows += [("Warning", warning) for warning in self.tried.warnings]
        if self.trials:
            trials = min(self.trials, count.valid)
            rows.append(
                ("Budget", f"{plural(trials, 'trial')} take about {span(trials * trial_s)}")
            )
        if self.budget_s and trial_s:
            runs = int(self.budget_s / trial_s)
            kept = min(round(self.tried.reserve_s / trial_s), runs)
            fit = f"{plural(runs, 'run')} fit in {span(self.budget_s)}"
            search = (
                "the whole space" if runs - kept >= count.valid else f"{runs - kept:,} to search"
            )
            rows.append(("Budget", f"{fit}: {search}, and {kept:,} kept for confirmation"))
        lines = [f"  {label:<10}{text}" for label, text in rows]
        return "\n".join([f"{case.study.label} is ready to run.", *lines])
