from dataclasses import replace
from pathlib import Path

import pytest

from autotune.model import Config, Device, Finalist, Status, Verdict
from autotune.report.commands import Invocation
from autotune.report.findings import Findings
from autotune.report.objective import figures
from autotune.report.summary import summary
from autotune.store.records import Run, Search
from autotune.targets.registry import read_study

NAMES = [f"p{number}" for number in range(36)]
BASELINE = dict.fromkeys(NAMES, 0)


def finalist(time_s, *changed, **measurements):
    config = Config(BASELINE | dict.fromkeys(changed, 1))
    return Finalist(config, time_s, None, 4 / time_s, None, measurements)


def findings_of(kind, *finalists, warnings=(), folder=Path(), **tables):
    study = {
        "parameters": {name: [0, 1] for name in NAMES},
        "baseline": BASELINE,
        "command": {
            "program": ["./app"],
            "flags": [f"-{name} {{{name}}}" for name in NAMES],
            "measure": {"size": {}},
        }
        | tables.pop("command", {}),
    }
    data, spec = read_study({key: t for key, t in (study | tables).items() if t}, folder)
    verdict = Verdict(kind, finalists[0], finalists=finalists, warnings=warnings)
    space = {"valid": 9, "exact": True}
    search = Search(
        1, "", {}, Device("host", "cpu"), {}, "s", data, spec.parameters, space, verdict
    )
    run = Run(1, 0.0, 1.0, "done", {}, {}, {})
    return Findings(Path("s.sqlite"), search, verdict, {Status.OK: 9}, run)


def lines_of(*arguments, width=None, **tables):
    return summary(findings_of(*arguments, **tables), Invocation("s.toml"), width).splitlines()


def test_a_far_slower_finalist_is_not_called_tied_when_the_race_was_too_short_to_tell():
    best, close, far = (
        replace(finalist(time_s, name), measurements={"time_s": time_s})
        for time_s, name in ((1, "p1"), (1.01, "p2"), (2, "p3"))
    )
    findings = findings_of("tie", best, close, far)

    def lines(*tied):
        verdict = replace(findings.verdict, tied=[one.config for one in tied], undecided=True)
        return summary(replace(findings, verdict=verdict), Invocation("s.toml")).splitlines()

    assert lines(close)[0].startswith("Best, in a tie with 1 other: p1=1")
    both = lines(close, far)
    assert both[0].startswith("Best, but not yet told from 2 others: p1=1")
    assert both[5:7] == [
        "  Then      1.010 s  p2=1 (tied)",
        "            2.000 s  p3=1 (undecided)",
    ]


def test_only_what_differs_from_the_baseline_is_named_and_the_gain_follows_the_line():
    lines = lines_of("winner", finalist(1, "p3", "p30"), finalist(2, "p3"), finalist(4))
    assert lines[0] == "Winner: p3=1,p30=1, 4.00 times as fast as the baseline."
    assert lines[1].startswith("  Use       -p0 0 -p1 0 -p2 0 -p3 1 ")
    assert lines[2:4] == [
        "  Gain      75% less time than the baseline",
        "  Changed   p3=1 (was 0), p30=1 (was 0); 34 others as in the baseline",
    ]
    assert lines[5:7] == ["  Then      2.000 s  p3=1", "            4.000 s  the baseline"]


@pytest.mark.parametrize(
    ("kind", "changed", "tables", "heading"),
    [
        ("baseline", 0, {}, "Keep the baseline: nothing is demonstrably better."),
        ("unconfirmed", 0, {}, "Leader, unconfirmed: the baseline."),
        ("winner", 20, {}, "Winner: 20 of 36 parameters changed, 4.00 times"),
        ("winner", 20, {"baseline": None}, "Winner: these 36 settings"),
    ],
)
def test_a_heading_never_lists_dozens_of_parameters(kind, changed, tables, heading):
    best, other = finalist(1, *NAMES[:changed]), finalist(2, *NAMES[:changed], "p35")
    lines = lines_of(kind, best, other, **tables)
    assert lines[0].startswith(heading)
    assert f"  Then      2.000 s  {'as the best, but ' * bool(changed)}p35=1" in lines


def test_a_configuration_may_lack_parameters_of_the_baseline():
    changes = findings_of("winner", finalist(1)).changes
    assert changes.in_full(Config({"p0": 1, "p1": 0.0, "new": 5})) == (
        "p0=1 (was 0), new=5; 1 other as in the baseline"
    )


def test_the_objective_stands_in_front_of_each_time():
    finalists = finalist(1, "p1", size=1500.0), finalist(2, "p2", size=1000.0)
    findings = findings_of("winner", *finalists, search={"objective": {"maximize": "2 * size"}})
    lines = summary(findings, Invocation("s.toml")).splitlines()
    assert "  Gain      2 * size is 300% higher than the baseline's" in lines
    assert "  Objective 2 * size = 3,000" in lines
    assert "  Then      2 * size = 2,000 in 2.000 s  p2=1" in lines
    assert figures(findings.goal, finalists[0].config, 1.0, {}) == "1.000 s"


def test_folding_keeps_commands_whole_and_no_warning_is_dropped_in_silence():
    warnings = [f"It was {finalist(1, 'p35').config}.", *["Another."] * 30]
    lines = lines_of("winner", finalist(1, "p1"), warnings=warnings, width=50)
    assert all(len(line) <= 50 or line.startswith("  Use") for line in lines)
    assert all(line.count("`") % 2 == 0 for line in lines)
    assert "  Warning   It was p35=1." in lines
    hidden = len(warnings) - sum("Another." in line for line in lines) - 1
    assert any(f"There are {hidden} more" in line for line in lines)


def test_templates_point_to_their_export(tmp_path):
    (tmp_path / "app.in").write_text("level = {p1}")
    command = {"templates": {"app.ini": "app.in"}}
    lines = lines_of("winner", finalist(1, "p1"), command=command, folder=tmp_path)
    assert "`autotune export s.toml --format files -o DIR`" in lines[-1]
    assert "  Files     app.ini, filled in by `autotune export --format files`" in lines


def test_a_baseline_that_is_kept_for_lack_of_rivals_says_so():
    kept = findings_of("baseline", finalist(4))
    for others, warns in ((Status.WRONG, True), (Status.CUT_OFF, False)):
        warnings = replace(kept, counts={Status.OK: 1, others: 8}).warnings
        assert ("had no rival" in str(warnings)) == warns


@pytest.mark.parametrize(("baseline_s", "ending"), [(4, "baseline"), (3, "that the baseline ran")])
def test_a_gain_that_is_not_the_ratio_of_the_times_names_its_rounds(baseline_s, ending):
    best = replace(finalist(1, "p1"), rounds=30)
    lines = lines_of("winner", best, replace(finalist(baseline_s), rounds=4))
    assert next(line for line in lines if "Gain" in line).endswith(ending)
