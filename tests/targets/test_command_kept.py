"""What `keep` passes from run to run must neither hide a fault nor cause one."""

from tests.targets.programs import Bench

TABLE = 'program = ["./app"]\nflags = ["{k}"]\nkeep = ["*.bin"]\nexpect = [{ equals = 42 }]'


def test_a_cold_run_starts_without_the_kept_files_and_is_no_timing(project):
    project.script("[ -f a.bin ] || echo $((42 + ($1 == 1))) > a.bin; cat a.bin")
    bench = Bench(project, TABLE)
    assert [bench.measure(k).status for k in (0, 1, 2)] == ["ok"] * 3
    cold = bench.measure(2, cold=True, min_runs=2, max_runs=2)
    assert [sample.warmup for sample in cold.samples] == [True, False]
    assert bench.measure(1, cold=True).status == "wrong"
    assert bench.measure(2).status == "ok", "the wrong run's cache was kept"


def test_the_run_that_fills_a_cache_is_neither_timed_nor_cut_off(project):
    project.script("""
        echo 42
        [ -f $1.bin ] && echo took 1 >&2 && exit
        [ $1 = 0 ] && sleep 1.1
        touch $1.bin; echo took 9 >&2
    """)
    bench = Bench(project, TABLE + "\ntime = { from = 'stderr', pattern = 'took (\\d+)' }")
    assert [sample.time_s for sample in bench.measure(0, cut_off_s=1.0).timed] == [1]
    assert [sample.time_s for sample in bench.measure(1).timed] == [1]


def test_a_kept_log_does_not_double_every_run(project):
    project.script('echo $1 | tee -a log.bin >> "$HERE/log"; echo 42')
    bench = Bench(project, TABLE)
    for k in range(5):
        bench.measure(k)
    assert project.lines("log")[-3:] == ["2", "3", "4"]


def test_a_configuration_is_not_blamed_for_the_cache_that_another_left(project):
    project.script("""
        [ $1 = 5 ] && echo 0 && exit
        [ -f a.bin ] || echo 42 > a.bin
        cat a.bin
        [ $1 != 3 ] || echo 13 > a.bin
    """)
    bench = Bench(project, TABLE)
    outcomes = [bench.measure(k) for k in (0, 1, 2, 3, 4, 3, 5)]
    assert [outcome.status for outcome in outcomes] == ["ok"] * 6 + ["wrong"]
    assert "files that others have kept" in outcomes[4].warnings[0]
    assert bench.measure(3, cold=True, min_runs=2, max_runs=2).status == "wrong"


def test_a_rare_failure_is_not_put_down_to_the_cache(project):
    project.script('touch $1.bin; [ $1 = 2 ] && mkdir "$HERE/once" && echo 0 || echo 42')
    bench = Bench(project, TABLE)
    assert [bench.measure(k).status for k in range(3)] == ["ok", "ok", "wrong"]
