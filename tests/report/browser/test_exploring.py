"""Anything that the report shows leads to its trials."""

import random

import pytest

import autotune
from autotune.model import Status
from autotune.study.expression import Expression
from tests.report.browser.reading import column, found, listed, text
from tests.report.studies import replay_study


def trials_of(project):
    return dict(enumerate(project.json("trials", "study.toml"), 1))


def test_the_table_sorts_and_turns_pages(show, full):
    page = show(full)
    page.click("#table th button:text-is('search time')")
    assert column(page, "search time")[:2] == ["1.000 ms", "1.050 ms"]
    page.click("#table th button:text-is('WG')")
    page.click("#table th button:text-is('WG')")
    assert column(page, "WG")[0] == "128"
    page.click("#next")
    assert page.text_content("#shown") == "26–32 of 32"
    page.fill("#filter", "wrong tile=8")
    assert column(page, "WG") == ["128", "128", "64", "64"]


def test_every_link_finds_a_trial(show, each):
    click_each = """() => [...document.querySelectorAll("[data-filter]")].map(link => {
        link.click();
        return [link.dataset.filter, document.getElementById("shown").textContent];
    })"""
    counts = show(each).evaluate(click_each)
    empty = {typed for typed, shown in counts if shown == "no trial fits"}
    assert len(counts) > 5 and empty <= {"passed"}


def test_a_trial_is_found_by_its_number_its_configuration_and_its_reason(show, each):
    page = show(each)
    for number, trial in list(trials_of(each).items())[::3]:
        pairs = [f"{name}={value}" for name, value in trial["config"].items()]
        quoted = " ".join(f"'-D{pair}'" for pair in pairs)
        spellings = [f"#{number}", " ".join(pairs), ",".join(pairs) + ".", quoted]
        spellings += [repr(trial["config"]), ", ".join(f"{pair} (was 0)" for pair in pairs)]
        spellings.append(", ".join(pair.replace("=", " = ") for pair in pairs))
        assert [found(page, typed) for typed in spellings] == [[number]] * len(spellings)
        assert number in found(page, str(number))
        assert not trial["reason"] or number in found(page, trial["reason"].replace("\n", " "))
    for reason in page.locator(".cause .reason").all_inner_texts():
        assert found(page, " ".join(reason.split()))


def test_what_the_verdict_shows_finds_the_winner(show, small):
    page = show(small)
    (winner,) = found(page, "winner")
    assert trials_of(small)[winner]["config"] == {"block": 4, "fused": 1, "note": "two words"}
    for selector in ("h1 code", ".export .copy code", "#time dd", "#time a"):
        assert found(page, text(page, selector)) == [winner]


def test_a_value_that_every_trial_has_finds_them_all(show, small):
    page = show(small)
    assert text(page, "#shared") == "Every trial has note=two words"
    for typed, count in {"note=two words": 8, "most=16": 8, "most=1": 0, "note=two": 0}.items():
        assert len(found(page, typed)) == count


@pytest.mark.parametrize("study", ["full", "small"])
def test_a_rule_finds_its_trials_and_its_constraint_the_others(show, request, study):
    page = show(request.getfixturevalue(study))
    rule, constraint = page.locator(".rule").first.locator("code").all_text_contents()
    count, tried = int(text(page, ".cause b").split()[0]), int(text(page, "#tried dd"))
    assert len(found(page, rule)) == len(found(page, f"rejected {rule}")) == count
    found(page, constraint)
    assert listed(page) == tried - count


def random_rule(rng, depth=2):
    def number(depth):
        if not depth or rng.random() < 0.3:
            return rng.choice(["WG", "TILE", "3", "16", "-WG", "0.5"])
        forms = [
            "{} + {}",
            "{} - {}",
            "{} * {}",
            "({}) // TILE + {}",
            "({} - {}) % 5",
            "min({}, {})",
        ]
        return rng.choice([*forms, "TILE ** 2 / WG + {} + {}"]).format(number(depth - 1), number(0))

    if depth and rng.random() < 0.6:
        form = rng.choice(["{} and {}", "{} or {}", "not ({}) and {}", "not ({} or {})"])
        return form.format(random_rule(rng, depth - 1), random_rule(rng, depth - 1))
    others = [
        'MODE == "fast"',
        "MODE != 'fast'",
        "TILE in [1, 8]",
        "WG not in [64]",
        "WG == (64 if TILE == 4 else 16)",
        "2 <= TILE < 8",
    ]
    test = rng.choice(["<", "<=", ">", ">=", "==", "!="])
    return rng.choice([*others, *[f"{number(2)} {test} {number(1)}"] * 5])


def test_the_filter_computes_a_rule_as_a_study_does(show, full):
    page, rng, trials = show(full), random.Random(0), trials_of(full).values()
    for rule in (random_rule(rng) for _ in range(80)):
        page.fill("#filter", rule)
        assert listed(page) == sum(bool(Expression(rule)(t["config"])) for t in trials), rule


@pytest.mark.parametrize("typed", ["WG >", "((", '"', "=", "#", "WG=", "a < b", "'x\\", "1 in 2"])
def test_a_filter_that_is_half_typed_finds_nothing_and_breaks_nothing(show, full, typed):
    page = show(full)
    assert len(found(page, typed)) < 25
    assert found(page, "time < 1.1 ms") == found(page, "WG=64 TILE=4")


def test_the_winner_and_the_baseline_are_marked(show, small):
    page = show(small)
    assert text(page, "tr.is-winner .status") == "okwinner"
    assert column(page, "#")[0] == "1" and text(page, "tr.is-baseline .status") == "okbaseline"
    assert {"winner", "baseline"} <= set(page.locator("#progress .wide text").all_text_contents())
    page.click("#quick .baseline")
    assert (column(page, "block"), column(page, "fused")) == (["8"], ["0"])


def test_any_pair_of_parameters_can_be_mapped(show, full):
    page = show(full)
    assert page.locator("#heat .name").all_text_contents() == ["TILE", "WG"]
    assert page.locator("#heat .all-rejected").count() == 6
    page.select_option("#columns", "MODE")
    assert page.locator("#heat .level").all_text_contents() == ["fast", "plain"]
    assert page.locator("#heat tr:has(.holds-best) td").all_inner_texts() == [
        "1.000 ms",
        "1.050 ms",
    ]
    page.select_option("#rows", "MODE")
    assert page.locator("#heat .name").all_text_contents() == ["WG", "MODE"]
    page.click("#heat .holds-best a")
    assert (set(column(page, "WG")), set(column(page, "MODE"))) == ({"64"}, {"fast"})


def test_a_value_in_a_chart_leads_to_its_trials(show, full):
    page = show(full)
    chart = page.locator("#effects figure").first
    label = chart.locator("text", has_text="128").bounding_box()
    chart.scroll_into_view_if_needed()
    middle = chart.bounding_box()["y"] + chart.bounding_box()["height"] / 2
    page.mouse.click(label["x"] + label["width"] / 2, middle)
    assert set(column(page, "WG")) == {"128"}


def test_figures_are_found_as_the_page_spells_them(show, project):
    parameters = {"status": [-32, 1], "cause": [1, 2]}
    tables = '[metrics]\n"GB/s" = "0.004 / time_s"\nerr = "6.4e-6 * cause"'

    def timing(status, cause):
        return Status.WRONG if (status, cause) == (1, 2) else 1e-3 * (cause + (status > 0) * 3)

    study = replay_study(project.path, parameters, timing, tables)
    page = show(autotune.run(study).report(project.path / "study.html"))
    assert "6.400e-06" in column(page, "err") and "6.400e-06" in text(page, "#finalists")
    counts = {"GB/s > 1.5": 2, "6.400e-06": 2, "err=6.400e-06": 2, "-32": 2, "3 passed": 3}
    counts |= {"status=1": 2, "time_s < 0.003": 2, "cause=1": 2}
    assert {typed: len(found(page, typed)) for typed in counts} == counts
    page.click(".cause b a")
    assert listed(page) == 1


def test_a_pasted_limit_finds_the_trials_that_keep_it_and_not_those_that_quote_it(show, full):
    page = show(full)
    assert found(page, "over_limit")
    assert found(page, "time_s < 0.005") == found(page, "passed")


def test_a_value_with_a_line_break_or_several_spaces_is_found_as_it_is_shown(show, project):
    parameters = {"text": ["a\nb", "a  c", "a"], "k": [1, 2]}

    def timing(text, k):
        return Status.WRONG if (text, k) == ("a\nb", 2) else 1e-3 * k * len(text)

    study = replay_study(project.path, parameters, timing)
    page = show(autotune.run(study).report(project.path / "study.html"))
    assert [len(found(page, typed)) for typed in ("text=a b", "text=a c k=1", "text=a")] == [
        2,
        1,
        2,
    ]
    page.click(".cause .note a")
    assert listed(page) == 1
