"""A worker follows the plan for a configuration's first run, with real processes."""

import math

import autotune
from autotune.model import WarmUp
from tests.targets.programs import Bench

TABLE = """
program = ["./app"]
flags = ["{k}"]
time = { pattern = 'took (\\d+)' }
expect = [{ pattern = 'answer (\\d+)', equals = 42 }]
"""
COUNTING = 'echo $1 >> "$HERE/log"; echo took $(grep -cx $1 "$HERE/log") answer 42'


def test_warm_ups_come_once_before_the_first_timing(project):
    project.script(COUNTING)
    bench, plan = Bench(project, TABLE), WarmUp(runs=2)
    samples = [s for _ in range(2) for s in bench.measure(1, warm_up=plan).samples]
    assert [(s.time_s, s.warmup) for s in samples] == [(1, True), (2, True), (3, False), (4, False)]


def test_only_the_first_run_may_go_past_the_cut_off(project):
    project.script("sleep 0.2; echo took 1 answer 42")
    plan = WarmUp(patience_s=math.inf, repeat_if_late=True)
    outcome = Bench(project, TABLE).measure(1, cut_off_s=0.1, warm_up=plan)
    assert (outcome.status, outcome.first_run.time_s) == ("cut_off", 1)


def test_a_first_run_is_checked_like_any_other(project):
    project.script('mkdir "$HERE/once" && echo took 1 answer 0 || echo took 1 answer 42')
    assert Bench(project, TABLE).measure(1, warm_up=WarmUp(runs=1)).status == "wrong"


def test_a_new_file_in_a_drivers_cache_is_a_sign_of_compiling_and_a_log_is_not(
    project, monkeypatch
):
    monkeypatch.setenv("POCL_CACHE_DIR", str(project.path / "pocl"))
    project.script(
        f'[ $1 = 2 ] && mkdir -p "$POCL_CACHE_DIR" && : > "$POCL_CACHE_DIR/2"; {COUNTING}'
    )
    bench = Bench(project, TABLE)
    assert [bench.measure(k).filled for k in range(3)] == [True, False, True]


def test_the_printed_time_of_a_first_run_is_kept_apart(timed_program):
    compiling = '[ -e "$HERE/$1" ] || { : > "$HERE/$1"; set -- $(($1 + 100)); }\necho "took'
    timed_program.edit("app", 'echo "took', compiling)
    (timed_program.path / "5").touch()
    result = autotune.run("study.toml", confirm=False)
    assert result.config == {"k": 1}
    with result._findings.queries() as stored:
        warmups = {t.summary["time_s"]: s.time_s for t, s in stored.search_warmups()}
    assert {k: warmups[k] for k in range(1, 5)} == {1: 101, 2: 102, 3: 103, 4: 104}
