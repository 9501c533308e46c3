"""The verdict in words: what won, by how much, how sure, what was rejected, and what next."""

import math
import re
import textwrap
from collections.abc import Mapping

from autotune.formats import winner
from autotune.formats.quoting import for_prompt
from autotune.model import Config, Finalist, Status
from autotune.report.changes import MAX_NAMED
from autotune.report.commands import Invocation
from autotune.report.findings import Findings
from autotune.report.front import front_lines
from autotune.report.next_step import next_step
from autotune.report.objective import figures, objective, quantity
from autotune.report.units import measured, plural, ratio
from autotune.tuning.confirm.statistics import failure_rate_bound

MAX_LINES = 20
MIN_WARNINGS = 4
"""This many warnings are shown, however long the rest is."""
MAX_JUDGED = 10_000
"""With more `ok` trials than this, it takes too long to count those that break a limit."""

Row = tuple[str, str]


def settings_in_sentence(findings: Findings) -> str:
    """The values that the sentence spells out, if it has room for them."""
    best, changes = findings.verdict.best, findings.changes
    values = (changes.of(best.config) or changes.shown(best.config)) if best else {}
    return str(Config(values)) if len(values) <= MAX_NAMED else ""


def sentence(findings: Findings) -> str:
    verdict, best = findings.verdict, findings.verdict.best
    if best is None:
        if findings.is_stale:
            return "No result for the study as it now stands."
        if findings.state in ("running", "interrupted", "killed"):
            return "No result yet."
        return "No valid result: nothing has passed every check and limit."
    by = f" by {findings.goal.objective.expression.text}" * findings.goal.has_front
    if verdict.kind == "baseline":
        if sum(findings.counts.values()) == 1 < findings.search.space["valid"]:
            return "Only the baseline has been tried."
        values = settings_in_sentence(findings)
        than = f"{values and f' than {values}'}{by}"
        return f"Keep the baseline: nothing is demonstrably better{than}."
    gain = "" if findings.changes.is_baseline(best.config) else against_baseline(findings, best)
    others = f"in a tie with {plural(len(verdict.tied), 'other')}"
    if findings.undecided:
        others = f"but not yet told from {plural(len(verdict.tied), 'other')}"
    titles = {
        "winner": f"Winner{by}",
        "tie": f"Best{by}, {others if verdict.tied else 'of those that raced'}",
    }
    title = titles.get(verdict.kind, f"Leader{by}, unconfirmed")
    return f"{title}: {findings.changes.heading(best.config)}{gain}."


def against_baseline(findings: Findings, best: Finalist) -> str:
    if not best.speedup:
        return ""
    better = "as fast as" if findings.goal.is_time else "as good as"
    gain = f", {ratio(best.speedup)} times {better} the baseline"
    if len(set(bounds := list(map(ratio, best.speedup_interval or ())))) > 1:
        gain += " (95%: {} to {})".format(*bounds)
    return gain


def line_to_copy(findings: Findings) -> str | None:
    if findings.verdict.best is None or findings.outdated:
        return None
    config, exports = findings.verdict.best.config, findings.exports
    variables = exports.environment(config)
    words, stdin, _ = exports.command(config) or (exports.words(config), "", False)
    if words[:-1] == ["sh", "-c"] and not (variables or stdin):
        return words[-1]
    line = winner.prompt_line(variables, words)
    return f"{line} < {for_prompt([stdin])}" if stdin else line


def summary(findings: Findings, study: Invocation, width: int | None = None, hint: str = "") -> str:
    """With a `width`, long lines are folded, but never the one to copy nor a command to type.

    A `hint` replaces the next step.
    """
    verdict, best, search = findings.verdict, findings.verdict.best, findings.search
    problem = ", ".join(f"{name}={value}" for name, value in findings.shown_problem.items())
    rows = [
        *(_about_best(findings, best) if best else ()),
        *(("Front" * (not number), line) for number, line in enumerate(front_lines(findings))),
        *(_other_finalists(findings, best) if best and not verdict.front else ()),
        ("No effect", ", ".join(verdict.no_effect)),
        ("Tried", tried(findings)),
        ("On", ", ".join(filter(None, [search.device.name, problem]))),
    ]
    rows = [row for row in rows if row[1]]
    warnings = [findings.changes.shortened(warning) for warning in findings.warnings]
    rows += warning_rows(warnings, max(MAX_LINES - 2 - len(rows), MIN_WARNINGS))
    rows.append(("Next", hint or next_step(findings, study)))
    lines = [sentence(findings), *(f"  {label:<10}{text}" for label, text in rows)]
    return "\n".join(
        folded(line, width) if width and not line.startswith("  Use") else line for line in lines
    )


def checked(runs: int) -> str:
    rate = failure_rate_bound(runs)
    percent = f"{rate:.0%}" if rate >= 0.1 else f"{rate:.1%}"
    return (
        f"right in {plural(runs, 'run')}, so it fails in under {percent} of runs (95% confidence)"
    )


def resources(findings: Findings, measurements: Mapping[str, float]) -> str:
    words = findings.target.resources
    return ", ".join(f"{measurements[n]:,.0f} {words[n]}" for n in words if n in measurements)


def tried(findings: Findings) -> str:
    space, counts = findings.search.space, findings.counts
    inside = sum(counts.values()) - findings.outside
    of = f"{'' if space['exact'] else 'about '}{max(space['valid'], inside):,} configurations"
    if findings.outside:
        of += f", and {findings.outside:,} outside the study's present space"
    kinds = by_status(findings)
    state = "" if findings.state == "done" else f" ({findings.state})"
    return f"{inside:,} of {of}{state}{': ' if kinds else ''}{kinds}"


def by_status(findings: Findings) -> str:
    texts = {status: f"{count:,} {status}" for status, count in findings.counts.items() if count}
    is_dear = findings.state == "running" or findings.counts.get(Status.OK, 0) > MAX_JUDGED
    if findings.spec.limits and not is_dear and findings.over_limit:
        texts[Status.OK] += f" ({findings.over_limit:,} of them over a limit)"
    return ", ".join(texts[status] for status in Status if status in texts)


def _about_best(findings: Findings, best: Finalist) -> list[Row]:
    """A row without text is left out."""
    changes, goal, runs = findings.changes, findings.goal, findings.verdict.checked_runs
    judged = objective(goal, best.config, best.measurements)
    names = [*findings.spec.metrics, *sorted(goal.uses - {"time_s", *findings.target.resources})]
    values = [f"{n} = {quantity(n, best.measurements[n])}" for n in names if n in best.measurements]
    kernels = {n[7:]: v for n, v in best.measurements.items() if n.startswith("kernel:")}
    least = 1 if changes.baseline else MAX_NAMED + 1
    listed = changes.in_full(best.config) if len(changes.of(best.config)) >= least else ""
    return [
        ("Use", line_to_copy(findings) or ""),
        ("Files", "" if findings.outdated else _filled_in(findings, best)),
        ("Gain", _gain(findings, best)),
        ("Changed" if changes.baseline else "Settings", listed),
        ("Objective", judged),
        ("Time", _timing(best)),
        ("Measured", ", ".join(value for value in values if value != judged)),
        ("Kernels", ", ".join(f"{name} {measured(time)}" for name, time in kernels.items())),
        ("Resources", resources(findings, best.measurements)),
        ("Checked", checked(runs) if runs else ""),
    ]


def _filled_in(findings: Findings, best: Finalist) -> str:
    """The gain may come from a template, of which the line to use shows nothing."""
    names = ", ".join(findings.exports.files(best.config))
    return names and f"{names}, filled in by `autotune export --format files`"


def _gain(findings: Findings, best: Finalist) -> str:
    """The speed-up of the heading, as the share that is saved."""
    if not best.speedup or findings.changes.is_baseline(best.config):
        return ""
    goal = findings.goal
    change = (best.speedup if goal.objective.maximize else 1 / best.speedup) - 1
    percent = f"{abs(change):,.{1 if abs(change) < 0.1 or change < -0.99 else 0}%}"
    if goal.is_time:
        text = f"{percent} {'more' if change > 0 else 'less'} time than the baseline"
    else:
        way = "higher" if change > 0 else "lower"
        text = f"{goal.objective.expression.text} is {percent} {way} than the baseline's"
    if findings.verdict.kind == "unconfirmed":
        return f"{text}, not yet confirmed"
    return text + _shared_rounds(findings, best)


def _shared_rounds(findings: Findings, best: Finalist) -> str:
    """Explains a speed-up that differs from the ratio of the two times that are shown."""
    finalists = findings.verdict.finalists
    baseline = next((one for one in finalists if findings.changes.is_baseline(one.config)), None)
    if not (baseline and best.speedup and findings.goal.is_time) or baseline.rounds >= best.rounds:
        return ""
    if math.isclose(baseline.time_s, best.speedup * best.time_s, rel_tol=0.05):
        return ""
    return f", in the {plural(baseline.rounds, 'round')} that the baseline ran"


def _other_finalists(findings: Findings, best: Finalist) -> list[Row]:
    verdict, tied, undecided = findings.verdict, findings.verdict.tied, findings.undecided
    others = [one for one in verdict.finalists if one.config != best.config]
    others = others[: 7 if verdict.compared else 3]
    texts = [figures(findings.goal, one.config, one.time_s, one.measurements) for one in others]
    return [
        (
            "Then" * (not number),
            f"{text:<{max(map(len, texts))}}  {findings.changes.beside(one.config, best.config)}"
            + (" (undecided)" if one.config in undecided else " (tied)" * (one.config in tied)),
        )
        for number, (one, text) in enumerate(zip(others, texts, strict=True))
    ]


def warning_rows(warnings: list[str], room: int) -> list[Row]:
    if len(warnings) > room:
        more = f"There are {len(warnings) - room + 1} more; --json lists them all."
        warnings = [*warnings[: room - 1], more]
    return [("Warning", warning) for warning in warnings]


def folded(line: str, width: int) -> str:
    glued = re.sub(r"`autotune [^`]*`|\S+ \(was |\(95%: [\d.,]+ to [\d.,]+\)", _glue, line)
    folding = textwrap.TextWrapper(
        width, subsequent_indent=" " * 12, break_long_words=False, break_on_hyphens=False
    )
    return folding.fill(glued).replace("\0", " ")


def _glue(found: re.Match[str]) -> str:
    return found[0].replace(" ", "\0")


def _timing(best: Finalist) -> str:
    text = measured(best.time_s)
    if best.interval_s:
        low, high = (measured(bound, like=best.time_s) for bound in best.interval_s)
        text += f" (95%: {low.split()[0]} to {high}, from {plural(best.rounds, 'fresh round')})"
    else:
        text += " (the search's own figure, which tends to be low)"
    cold_s = best.measurements.get("cold_s")
    return f"{text}; cold first launch {measured(cold_s)}" if cold_s else text
