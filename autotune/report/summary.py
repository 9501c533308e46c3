"""The verdict in words: what won, by how much, how sure, what was rejected, and what next."""

import textwrap
from pathlib import Path

from autotune.formats import winner
from autotune.formats.quoting import first_word, for_prompt
from autotune.model import Finalist, Status
from autotune.report.findings import Findings
from autotune.report.units import figure, measured, plural
from autotune.tuning.confirm.statistics import failure_rate_bound

MAX_LINES = 20


def sentence(findings: Findings) -> str:
    verdict, best = findings.verdict, findings.verdict.best
    if best is None:
        if findings.outdated or findings.refuted:
            return "No result for the study as it now stands."
        still = findings.state == "running"
        return (
            "No result yet."
            if still
            else "No valid result: nothing has passed every check and limit."
        )
    gain = ""
    if best.speedup:
        better = "as fast as" if findings.goal.is_time else "as good as"
        gain = f", {_ratio(best.speedup)} times {better} the baseline"
        if best.speedup_interval:
            gain += " (95%: {} to {})".format(*map(_ratio, best.speedup_interval))
    if verdict.kind == "baseline":
        return f"Keep the baseline: nothing is demonstrably better than {best.config}."
    if verdict.kind == "tie":
        others = f"in a tie with {plural(len(verdict.tied), 'other')}"
        return f"Best, {others if verdict.tied else 'of those that raced'}: {best.config}{gain}."
    return (
        f"{'Winner' if verdict.kind == 'winner' else 'Leader, unconfirmed'}: {best.config}{gain}."
    )


def line_to_copy(findings: Findings) -> str | None:
    if findings.verdict.best is None or findings.outdated:
        return None
    config = findings.verdict.best.config
    return winner.prompt_line(findings.exports.environment(config), findings.exports.words(config))


def next_step(findings: Findings, study: str) -> str:
    """`study` is how the user named it, with any `--db`."""
    tried, valid = sum(findings.counts.values()), findings.search.space["valid"]
    if findings.state == "running":
        return "the run goes on; ask again later"
    stale = findings.outdated or findings.refuted
    if stale or findings.state != "done" or findings.verdict.kind == "unconfirmed":
        way = "brings it up to date" if stale else "goes on from here"
        return f"`autotune run {_runnable(findings, study)}` {way}"
    if findings.verdict.best is None:
        return f"`autotune trials {study}` gives the reason for each rejection"
    more = "; a higher --trials searches further" if tried < valid else ""
    return (
        f"`autotune export {study} -o FILE` saves it, `autotune report {study}` explains it{more}"
    )


def summary(findings: Findings, study: str, width: int | None = None) -> str:
    """With a `width`, long lines are folded; all but the one to copy."""
    verdict, best, search = findings.verdict, findings.verdict.best, findings.search
    rows = []
    if best:
        rows.append(("Time", _timing(best)))
        shown = [*findings.spec.metrics, *sorted(findings.goal.uses - {"time_s"})]
        values = [f"{n} = {figure(best.measurements[n])}" for n in shown if n in best.measurements]
        rows += [("Measured", ", ".join(values))] * bool(values)
        kernels = {n[7:]: v for n, v in best.measurements.items() if n.startswith("kernel:")}
        rows += [("Kernels", ", ".join(f"{n} {measured(v)}" for n, v in kernels.items()))] * bool(
            kernels
        )
    rows += [("Checked", checked(verdict.checked_runs))] * bool(verdict.checked_runs)
    if line := line_to_copy(findings):
        rows.append(("Use", line))
    others = [f for f in verdict.finalists if f is not best and best and f.config != best.config]
    for number, finalist in enumerate(others[: 7 if verdict.compared else 3]):
        tied = " (tied)" if finalist.config in verdict.tied else ""
        rows.append(
            ("Then" * (not number), f"{measured(finalist.time_s)}{tied}  {finalist.config}")
        )
    rows += [("No effect", ", ".join(verdict.no_effect))] * bool(verdict.no_effect)
    rows.append(("Tried", _tried(findings)))
    problem = ", ".join(f"{name}={value}" for name, value in search.problem.items())
    rows.append(("On", ", ".join(filter(None, [search.device.name, problem]))))
    rows += [("Warning", warning) for warning in findings.warnings][: MAX_LINES - 2 - len(rows)]
    rows.append(("Next", next_step(findings, study)))
    lines = [sentence(findings), *(f"  {label:<10}{text}" for label, text in rows)]
    folding = textwrap.TextWrapper(
        width or 0, subsequent_indent=" " * 12, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(
        folding.fill(line) if width and not line.startswith("  Use") else line for line in lines
    )


def checked(runs: int) -> str:
    rate = failure_rate_bound(runs)
    percent = f"{rate:.0%}" if rate >= 0.1 else f"{rate:.1%}"
    return (
        f"right in {plural(runs, 'run')}, so it fails in under {percent} of runs (95% confidence)"
    )


def invocation(study: str, db: Path | None, device: int | None = None) -> str:
    flags = {"--db": db, "--device": device}
    given = [word for flag, value in flags.items() if value is not None for word in (flag, value)]
    return for_prompt([study, *map(str, given)])


def _runnable(findings: Findings, study: str) -> str:
    """`run` needs the study, where the user may have named only its database."""
    named = Path(first_word(study))
    return invocation(findings.search.label, named) if named.absolute() == findings.db else study


def _ratio(number: float) -> str:
    return f"{number:.3f}" if number < 1.1 else f"{number:,.2f}"


def _timing(best: Finalist) -> str:
    text = measured(best.time_s)
    if best.interval_s:
        low, high = (measured(bound, like=best.time_s) for bound in best.interval_s)
        text += f" (95%: {low.split()[0]} to {high}, from {plural(best.rounds, 'fresh round')})"
    else:
        text += " (the search's own figure, which tends to be low)"
    cold_s = best.measurements.get("cold_s")
    return f"{text}; cold first launch {measured(cold_s)}" if cold_s else text


def _tried(findings: Findings) -> str:
    space, counts = findings.search.space, findings.counts
    of = f"{'' if space['exact'] else 'about '}{max(space['valid'], sum(counts.values())):,}"
    kinds = ", ".join(f"{counts[status]:,} {status}" for status in Status if counts.get(status))
    state = "" if findings.state == "done" else f" ({findings.state})"
    return f"{sum(counts.values()):,} of {of} configurations{state}{': ' if kinds else ''}{kinds}"
