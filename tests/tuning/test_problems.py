"""A run over several problems, on recordings."""

import json
from collections import Counter
from itertools import product

import pytest

import autotune
from autotune.api.exporting import export
from autotune.api.reading import find
from autotune.strategies import STRATEGIES
from tests.tuning.shapes import dispatcher, record, tiles, time_of

BASELINE = "[baseline]\ntile = 1\nunroll = 1\n"


def test_each_problem_gets_its_winner_and_every_reader_agrees(project):
    record(project, tables=BASELINE)
    result = autotune.run("study.toml")
    data = result.to_dict()
    assert (result.verdict, result.config, data["best"]) == ("winner", None, None)
    assert tiles(result) == {2: 2, 8: 8, 32: 32}
    for one in data["problems"]:
        n = one["problem"]["n"]
        assert one["best"]["speedup"] == pytest.approx(time_of(n, 1, 1) / time_of(n, n, 2))
        assert one["best"]["rounds"] >= 3
        assert autotune.lookup("study.sqlite", "shapes.csv", {"n": n}) == one["config"]
        assert autotune.open_result("study.toml", problem={"n": n}).config == one["config"]
        assert dispatcher(result)(n=n) == one["config"]
    assert autotune.open_result("study.sqlite").to_dict() == data
    assert Counter(result.trials()["n"]) == {2: 14, 8: 14, 32: 14}
    assert autotune.verify("study.toml", max_slowdown="1%").to_dict()["passed"]
    with pytest.raises(autotune.AutotuneError, match="3 configurations serve these problems"):
        result.export()


def test_one_configuration_is_the_best_for_the_weights_and_says_what_more_would_gain(project):
    record(project, tables="[search]\nmax_configs = 1\n")
    result = autotune.run("study.toml")
    assert result.export() == "-Dtile=8 -Dunroll=2\n"
    gains = {one["configs"]: one["gain"] for one in result.to_dict()["gains"]}
    assert gains == pytest.approx({1: 1, 2: 1.6 ** (1 / 3), 3: 1.6 ** (2 / 3)}, rel=0.02)
    with (project.path / "study.toml").open("a") as study:
        study.write("[[problems]]\nn = [2, 8]\n[[problems]]\nn = 32\nweight = 10\n")
    with pytest.raises(autotune.AutotuneError, match="their weights or max_configs have changed"):
        autotune.open_result("study.toml").export()
    assert autotune.run("study.toml").config == {"tile": 32, "unroll": 2}


def test_the_baseline_stays_if_no_single_configuration_is_better(project):
    record(project, tables="[baseline]\ntile = 8\nunroll = 2\n[search]\nmax_configs = 1\n")
    result = autotune.run("study.toml")
    assert (result.verdict, result.config) == ("baseline", {"tile": 8, "unroll": 2})


@pytest.mark.parametrize(
    ("failure", "served"),
    [("wrong", False), ("crashed", False), ("launch_failed", True), ("timeout", True)],
)
def test_only_a_fault_on_one_problem_counts_for_the_others(project, failure, served):
    record(project, status=lambda n, tile: failure if (n, tile) == (32, 8) else "ok")
    assert (tiles(autotune.run("study.toml"))[8] == 8) is served


@pytest.mark.parametrize(("failure", "served"), [("wrong", False), ("launch_failed", True)])
def test_a_dispatcher_avoids_what_failed_on_a_size_between(project, failure, served):
    def status(n, tile):
        return failure if (n, tile) == (12, 8) else "ok"

    record(project, (8, 12, 16), "[[problems]]\nn = [8, 16]\n[search]\nmax_configs = 2\n", status)
    project.edit("shapes.csv", "12,16,2,ok", "12,16,2,launch_failed")
    result = autotune.run("study.toml")
    assert result.to_dict()["checked_between"] == [{"n": 12}]
    assert (tiles(result)[8] == 8) is served
    assert bool(result.to_dict()["counts"].get("wrong")) is not served
    if served:
        with pytest.raises(LookupError):
            dispatcher(result)(n=12)


def test_one_that_no_odd_size_allows_is_checked_on_a_round_size_between(project):
    def status(n, tile):
        return "wrong" if (n, tile) == (24, 8) else "ok"

    tables = '[[problems]]\nn = [8, 32]\n[constraints]\ndivides = "n % tile == 0"\n'
    record(project, (8, 17, 24, 32), tables, status)
    assert tiles(autotune.run("study.toml"))[8] != 8


def test_constraints_on_problem_values_hold_for_untuned_sizes(project):
    record(project, tables='[constraints]\ndivides = "n % tile == 0"\n')
    choose = dispatcher(autotune.run("study.toml"))
    for n in range(-2, 80, 2):
        assert n % choose(n=n)["tile"] == 0
        assert autotune.lookup("study.sqlite", "shapes.csv", {"n": n}, nearest=True) == choose(n=n)
    assert autotune.lookup("study.sqlite", "shapes.csv", {"n": 7}, nearest=True) is None


def test_a_run_says_if_the_constraints_leave_sizes_without_an_answer(project):
    tables = '[[problems]]\nn = [8, 32]\n[constraints]\ndivides = "n % tile == 0"\n'
    record(project, (8, 17, 32), tables)
    assert "no kept configuration on sizes such as n=17" in autotune.run("study.toml").warnings[-1]
    project.edit("study.toml", "[8, 32]", "[8, 17, 32]")
    assert "no kept configuration" not in str(autotune.run("study.toml").warnings)


def test_a_later_run_on_some_problems_speaks_only_for_those(project):
    rows = [
        f"{n},{depth},{k},{'launch_failed' if k * depth > 200 else 'ok'},{1 / k}"
        for n, depth, k in product((48, 64), (1, 8), (4, 16, 64))
    ]
    project.write("shapes.csv", "\n".join(["n,depth,k,status,time_s", *rows]))
    replay = '{ file = "shapes.csv", problem = ["n", "depth"] }'
    study = f"search.max_configs = 1\nproblems = [{{ n = [48, 64] }}]\nreplay = {replay}"
    project.write("study.toml", study)
    assert autotune.run("study.toml").config == {"k": 16}
    printed = project.autotune("run", "study.toml", "--set", "depth=1").stdout
    assert "`autotune export study.toml --set depth=1 " in printed
    for settings, k in (({}, 16), ({"depth": 1}, 64)):
        assert autotune.open_result("study.toml", problem=settings).config == {"k": k}
        verified = autotune.verify("study.toml", problem=settings).to_dict()
        assert (verified["passed"], {one["config"]["k"] for one in verified["problems"]}) == (
            True,
            {k},
        )
    for depth, k in ((8, 16), (1, 64)):
        found = autotune.lookup(
            "study.sqlite", "shapes.csv", {"n": 63, "depth": depth}, nearest=True
        )
        assert found == {"k": k}


def test_lookup_keeps_the_constraints_while_a_run_has_made_no_choice(project, monkeypatch):
    from autotune.targets.replay.target import Replay

    def interrupt(self, request):
        raise KeyboardInterrupt

    record(project, tables='[constraints]\ndivides = "n % tile == 0"\n[[problems]]\nn = [2, 8]\n')
    autotune.run("study.toml")
    project.edit("study.toml", "[2, 8]", "[2, 8, 32]")
    monkeypatch.setattr(Replay, "measure", interrupt)
    with pytest.raises(KeyboardInterrupt):
        autotune.run("study.toml")
    assert autotune.lookup("study.sqlite", "shapes.csv", {"n": 8}, nearest=True)["tile"] == 8
    assert autotune.lookup("study.sqlite", "shapes.csv", {"n": 10}, nearest=True) is None


def test_lookup_keeps_the_constraints_where_a_tuned_problem_has_lost_its_winner(project):
    tables = '[constraints]\ndivides = "n % tile == 0"\n[[problems]]\nn = [2, 8]\n'
    record(project, tables=tables, status=lambda n, tile: "wrong" if (n, tile) == (32, 2) else "ok")
    assert tiles(autotune.run("study.toml")) == {2: 2, 8: 8}
    autotune.run("study.toml", problem={"n": 32})
    assert autotune.lookup("study.sqlite", "shapes.csv", {"n": 2}, nearest=True) is None


def test_a_dispatcher_from_a_later_single_run_still_avoids_what_has_failed(project):
    record(project, status=lambda n, tile: "launch_failed" if n == 8 else "ok")
    autotune.run("study.toml")
    choose = dispatcher(autotune.run("study.toml", problem={"n": 2}))
    assert [choose(n=n)["tile"] for n in (2, 32)] == [2, 32]
    with pytest.raises(LookupError):
        choose(n=8)


@pytest.mark.parametrize("failure", ["launch_failed", "crashed", "wrong"])
def test_a_problem_on_which_everything_fails_is_named_and_bars_nothing(project, failure):
    tables = "[baseline]\ntile = 2\nunroll = 2\n"
    record(project, tables=tables, status=lambda n, tile: failure if n == 8 else "ok")
    result = autotune.run("study.toml")
    assert tiles(result) == {2: 2, 8: None, 32: 32}
    assert any(text.startswith("Left out n=8: the baseline failed") for text in result.warnings)
    with pytest.raises(LookupError):
        dispatcher(result)(n=8)


def test_one_line_for_all_problems_names_those_that_it_does_not_serve(project):
    tables = "[search]\nmax_configs = 1\n"
    record(project, (2, 8), tables, lambda n, tile: "ok" if tile == n else "launch_failed")
    left_out = next(n for n, tile in tiles(autotune.run("study.toml")).items() if not tile)
    assert f"work for n={left_out}," in export(find("study.toml"), "cmdline", None).warnings[0]


def test_a_baseline_that_alone_is_wrong_on_one_problem_serves_no_other(project):
    def status(n, tile):
        return "wrong" if (n, tile) == (8, 2) else "ok"

    record(project, tables="[baseline]\ntile = 2\nunroll = 2\n", status=status)
    served = autotune.run("study.toml").to_dict()["problems"][0]["config"]
    assert served != {"tile": 2, "unroll": 2}


def test_the_model_shares_evidence_and_keeps_to_the_trials_of_each_problem(project):
    record(project, (1, 2, 4, 8, 16, 32, 64), unrolls=range(1, 9))
    result = autotune.run("study.toml", trials=8, confirm=False)
    found = [time_of(one["problem"]["n"], **one["config"]) for one in result.to_dict()["problems"]]
    best = [time_of(n, n, 2) for n in tiles(result)]
    assert result.verdict == "unconfirmed"
    assert sum(one <= 1.1 * least for one, least in zip(found, best, strict=True)) >= 6
    assert Counter(result.trials()["n"]).most_common(1)[0][1] <= 8 + 2 + 7


@pytest.mark.parametrize("after", [1, 9, 47])
def test_a_run_that_is_interrupted_at_any_point_resumes(project, monkeypatch, after):
    from autotune.targets.replay.target import Replay

    record(project, tables=BASELINE + "[search]\nmax_configs = 2\n")
    whole = autotune.run("study.toml", db="whole.sqlite")
    measure, calls = Replay.measure, iter(range(10**6))

    def interrupting(self, request):
        if next(calls) == after:
            raise KeyboardInterrupt
        return measure(self, request)

    monkeypatch.setattr(Replay, "measure", interrupting)
    with pytest.raises(KeyboardInterrupt):
        autotune.run("study.toml")
    assert autotune.open_result("study.toml").to_dict()["state"] == "interrupted"
    resumed = autotune.run("study.toml")
    assert tiles(resumed) == tiles(whole)
    screenings = resumed.samples().query("stage == 'search'")
    assert len(screenings) <= len(whole.samples().query("stage == 'search'"))
    exported = resumed.export(format="json")
    assert autotune.run("study.toml").export(format="json") == exported


def test_a_strategy_of_the_users_own_searches_each_problem(project):
    record(project)
    result = autotune.run("study.toml", strategy=lambda brief: STRATEGIES["random"](brief))
    assert tiles(result) == {2: 2, 8: 8, 32: 32}


def test_exported_trials_replay(project):
    record(project)
    autotune.run("study.toml").export("trials.csv", format="csv")
    project.write("again.toml", '[replay]\nfile = "trials.csv"\nproblem = ["n"]')
    assert tiles(autotune.run("again.toml")) == {2: 2, 8: 8, 32: 32}


def test_an_edit_of_the_recording_outdates_the_result(project):
    record(project)
    autotune.run("study.toml", trials=2)
    project.edit("shapes.csv", "32,64,2,ok", "32,64,2,wrong")
    with pytest.raises(autotune.AutotuneError, match=r"Changed since the last run: shapes\.csv"):
        autotune.open_result("study.toml").export(format="dispatch-c")


def test_separate_runs_on_single_problems_give_a_dispatcher_too(project):
    record(project)
    for n in (2, 32):
        assert autotune.run("study.toml", problem={"n": n}).config == {"tile": n, "unroll": 2}
    choose = dispatcher(autotune.open_result("study.sqlite"))
    assert [choose(n=n)["tile"] for n in (2, 32)] == [2, 32]
    project.edit("study.toml", "[replay]", '[constraints]\ndivides = "n % tile == 0"\n[replay]')
    choose = dispatcher(autotune.open_result("study.toml", problem={"n": 32}))
    assert [choose(n=n)["tile"] for n in (32, 34)] == [32, 2]


def test_the_summary_and_the_page_show_the_map(project):
    record(project, tables=BASELINE + "[search]\nmax_configs = 2\n")
    summary = project.autotune("run", "study.toml").stdout
    result = autotune.open_result("study.toml")
    assert summary.startswith("Winner: 2 configurations for 3 problems, ")
    assert "3 configurations would gain" in summary
    page = result.report("report.html").read_text()
    for one in json.loads(result.export(format="json"))["problems"]:
        letter = "AB"[result.to_dict()["configs"].index(one["config"])]
        cell = f"{letter}  {one['best']['speedup']:.2f}x"
        assert f"n={one['problem']['n']:<2}   {cell}" in summary
        assert cell in page
