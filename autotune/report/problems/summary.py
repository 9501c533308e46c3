"""A portfolio in words: what is kept, which problem it serves, and what more would gain."""

from autotune.errors import AutotuneError
from autotune.report import summary as single
from autotune.report.commands import Invocation
from autotune.report.next_step import next_step
from autotune.report.objective import figures
from autotune.report.problems.map import letters, problem_map
from autotune.report.problems.overview import Overview
from autotune.report.problems.wording import for_all_problems
from autotune.report.units import plural
from autotune.store.portfolios import Entry

MAX_ROWS = 24
MAX_WARNINGS = 8
MAX_GAINS = 4


def sentence(overview: Overview) -> str:
    best, kind, configs = overview.verdict.best, overview.verdict.kind, overview.configs
    if best is None:
        return single.sentence(overview)
    entries = overview.portfolio.problems
    served = sum(1 for entry in entries if entry.served)
    problems = f"{served:,} of " * (served < len(entries)) + plural(len(entries), "problem")
    if kind == "baseline":
        return f"Keep the baseline: nothing is demonstrably better over {problems}."
    title = "Winner" if kind == "winner" else "Unconfirmed"
    what = plural(len(configs), "configuration")
    if len(configs) == 1:
        what = overview.changes.heading(configs[0])
    is_baseline = all(map(overview.changes.is_baseline, configs))
    gain = "" if is_baseline else single.against_baseline(overview, best)
    return f"{title}: {what} for {problems}{gain}."


def summary(overview: Overview, study: Invocation, width: int | None = None, hint: str = "") -> str:
    names = letters(overview)
    rows = [
        ("Use", line_to_copy(overview)),
        *((letter, overview.changes.brief(config)) for config, letter in names.items()),
        *(("Problems" * (not number), line) for number, line in enumerate(_map(overview))),
        ("More", further_gains(overview)),
        ("Checked", checked_between(overview)),
        ("Tried", tried(overview)),
        ("On", overview.search.device.name),
    ]
    warnings = [overview.changes.shortened(warning) for warning in overview.warnings]
    rows += [*single.warning_rows(warnings, MAX_WARNINGS), ("Next", hint or _next(overview, study))]
    lines = [(label, f"  {label:<10}{text}") for label, text in rows if text]
    kept_whole = ("Use", "Problems", "")
    texts = (
        single.folded(line, width) if width and label not in kept_whole else line
        for label, line in [("Heading", sentence(overview)), *lines]
    )
    return "\n".join(texts)


def line_to_copy(overview: Overview) -> str:
    if len(overview.configs) != 1 or overview.outdated:
        return ""
    lines = {
        own.search.id: (own, single.line_to_copy(own) or "")
        for own in overview.with_winner(overview.configs[0])
    }
    try:
        return for_all_problems(overview, list(lines.values()), "cmdline")
    except AutotuneError:
        return ""


def tried(overview: Overview) -> str:
    counts, problems = overview.counts, plural(len(overview.portfolio.problems), "problem")
    kinds = single.by_status(overview)
    state = "" if overview.state == "done" else f" ({overview.state})"
    return (
        f"{plural(sum(counts.values()), 'trial')} on {problems}{state}{': ' * bool(kinds)}{kinds}"
    )


def further_gains(overview: Overview) -> str:
    """It goes by the trials that were run, so more search may find more."""
    kept = len(overview.configs)
    if not overview.spec.search.max_configs or not overview.gains:
        return ""
    more = [(count, gain) for count, gain in overview.gains if count > kept][:MAX_GAINS]
    if not more:
        return "by the trials so far, a further configuration would gain nothing"
    (count, gain), *others = more
    first = f"{count} configurations would gain {gain - 1:.1%}"
    return ", ".join([first, *(f"{count} would gain {gain - 1:.1%}" for count, gain in others)])


def checked_between(overview: Overview) -> str:
    sizes = [entry.problem for entry in overview.portfolio.entries if not entry.weight]
    if not (sizes and overview.configs):
        return ""
    return f"also on {plural(len(sizes), 'size')} between, such as {overview.label(sizes[0])}"


def cell(overview: Overview, entry: Entry | None, *, with_time: bool) -> str:
    if entry is None:
        return ""
    own = overview.members.get(entry.problem)
    if not (served := overview.served(entry)):
        so_far = plural(sum(own.counts.values()) if own else 0, "trial")
        return "left out" if entry.failure else so_far
    parts = [f"{letters(overview)[served.config]:<2}"]
    is_open = overview.verdict.kind == "unconfirmed" and overview.changes.is_baseline(served.config)
    if speedup := None if is_open else served.speedup:
        parts.append(f"{speedup:.2f}x")
    if own and (with_time or not speedup):
        parts.append(figures(own.goal, served.config, served.time_s, served.measurements))
    return " ".join(parts)


def _map(overview: Overview) -> list[str]:
    found = problem_map(overview)
    is_list, rows = len(found.columns) == 1, found.rows[:MAX_ROWS]
    table = [[found.corner, *found.columns]] * (not is_list)
    table += [[name, *(cell(overview, e, with_time=is_list) for e in own)] for name, own in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    more = len(found.rows) - len(rows)
    return lines + [f"and {plural(more, 'more row')}; --json and the report have all"] * (more > 0)


def _next(overview: Overview, study: Invocation) -> str:
    if overview.is_open or len(overview.configs) < 2 or overview.outdated or overview.widened:
        return next_step(overview, study)
    return (
        f"`autotune export {study} --format dispatch-python` or `dispatch-c` writes the code that "
        f"chooses, `autotune report {study}` shows the map"
    )
