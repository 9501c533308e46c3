"""What `autotune check` found."""

from dataclasses import dataclass

from autotune.model import Trial
from autotune.report.units import figure, measured, plural, span
from autotune.study.case import Case


@dataclass(frozen=True)
class Estimate:
    case: Case
    trial: Trial
    trial_s: float
    """What one trial is likely to take, with its share of building."""
    trials: int | None
    budget_s: float | None
    reserve_s: float

    def __str__(self) -> str:
        case, count, summary = self.case, self.case.space.count, self.trial.summary
        valid = f"{count.valid:,}" if count.exact else f"about {count.valid:,} (an estimate)"
        metrics = case.goal.metrics(self.trial.config, summary)
        passed = [f"passes in {measured(summary['time_s'])}"]
        passed += [f"{name} = {figure(value)}" for name, value in metrics.items()]
        passed += [f"and passes {plural(len(case.inputs) - 1, 'check')}"] * (len(case.inputs) > 1)
        rows = [
            ("Device", case.device.name),
            ("Space", f"{valid} valid configurations of {case.space.raw_size:,} combinations"),
            ("Baseline" if case.baseline else "Sample", f"{self.trial.config} {', '.join(passed)}"),
            (
                "Duration",
                f"about {span(self.trial_s)} a trial; {span(self.trial_s * count.valid)} for all, "
                "and then confirmation",
            ),
        ]
        if broken := case.goal.broken_limit(self.trial.config, summary):
            rows.append(("Warning", f"it {broken}"))
        rows += [("Warning", warning) for warning in case.warnings]
        if self.trials:
            trials = min(self.trials, count.valid)
            rows.append(
                ("Budget", f"{plural(trials, 'trial')} take about {span(trials * self.trial_s)}")
            )
        if self.budget_s and self.trial_s:
            runs = int(self.budget_s / self.trial_s)
            kept = min(round(self.reserve_s / self.trial_s), runs)
            fit = f"{plural(runs, 'run')} fit in {span(self.budget_s)}"
            search = (
                "the whole space" if runs - kept >= count.valid else f"{runs - kept:,} to search"
            )
            rows.append(("Budget", f"{fit}: {search}, and {kept:,} kept for confirmation"))
        lines = [f"  {label:<10}{text}" for label, text in rows]
        return "\n".join([f"{case.study.label} is ready to run.", *lines])
