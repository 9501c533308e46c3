import pytest

from benchmarks.local_cluster import local_cluster

TWO = {"POCL_DEVICES": "pthread pthread"}
STUDY = """
[parameters]
k = { min = 1, max = 24 }
[baseline]
k = 24
[command]
program = ["./app", "{device}"]
flags = ["{k}"]
time = { pattern = 'took (\\S+)' }
[[command.expect]]
pattern = 'answer (\\d+)'
"""


@pytest.fixture
def units(project):
    project.write("study.toml", STUDY)
    return [d["index"] for d in project.json("devices", env=TWO) if "pthread" in d["name"]][:2]


def run_on(project, units):
    return project.json("run", "study.toml", "--device", units[0], "--device", units[1], env=TWO)


def test_several_problems_are_measured_on_both_units(project, units):
    project.edit("study.toml", "{ min = 1, max = 24 }", "[1, 6, 12, 18, 24]")
    project.script('sleep 0.02; echo "took $(( 100 + $3 * $2 )) answer 1"')
    project.edit("study.toml", '"{device}"]', '"{device}", "{n}"]')
    project.edit("study.toml", "[command]", "[[problems]]\nn = [1, -1]\n[command]")
    assert [one["config"]["k"] for one in run_on(project, units)["problems"]] == [1, 24]
    assert len({trial["device"] for trial in project.json("trials", "study.toml")}) == 2


def test_a_dispatcher_covers_each_model_of_device(project):
    models = {"POCL_DEVICES": "basic pthread"}
    project.write("study.toml", STUDY.replace("max = 24 }", "max = 24, step = 23 }"))
    project.edit("study.toml", "[command]", "[[problems]]\nn = [1, 2]\n[problem]\nn = 1\n[command]")
    project.script('echo "took $(( $1 ? 100 - $2 : 100 + $2 )) answer 1"')
    found = project.json("run", "study.toml", "--device", "all", "--no-confirm", env=models)
    module = {}
    exec(project.autotune("export", "study.toml", "--format", "dispatch-python").stdout, module)
    chosen = [module["choose"](one["device"], n=2) for one in found["devices"]]
    assert chosen == [one["best"]["config"] for one in found["devices"]]
    assert sorted(config["k"] for config in chosen) == [1, 24]


def test_a_slower_unit_is_corrected_for_and_finalists_meet_on_one(project, units):
    # The second unit is 8% slower, which would otherwise put its trials behind all the others.
    project.script(f"""
        sleep 0.02
        echo "took $(( (1000 + $2 * 10) * ($1 == {units[1]} ? 108 : 100) )) answer 1"
        echo "$1 $2" >> "$HERE/runs.log"
    """)
    result = run_on(project, units)
    assert [finalist["config"]["k"] for finalist in result["finalists"]][:7] == list(range(1, 8))
    assert len({trial["device"] for trial in project.trials("k").values()}) == 2
    assert {line.split()[0] for line in project.lines("runs.log")[-24:]} == {str(units[0])}


@pytest.mark.parametrize(("broken", "after"), [(0, 0), (1, 0), (0, 10), (1, 10)])
def test_a_unit_that_fails_is_retired_and_no_candidate_is_blamed(project, units, broken, after):
    project.script(f"""
        echo run >> "$HERE/runs.log"
        [ $1 = {units[broken]} ] && [ $(wc -l < "$HERE/runs.log") -gt {after} ] && exit 9
        sleep 0.02
        echo "took $2 answer 1"
    """)
    result = run_on(project, units)
    assert (result["counts"], result["best"]["config"]) == ({"ok": 24}, {"k": 1})


def test_different_models_get_a_search_and_an_export_each(project):
    models = {"POCL_DEVICES": "basic pthread"}
    project.write("study.toml", STUDY.replace("24", "3"))
    project.script('echo "took $(( $1 == 0 ? $2 : ($2 - 2) * ($2 - 2) + 1 )) answer 1"')
    flags = ["--device", 0, "--device", 1, "--export", "best.txt"]
    assert len(project.json("run", "study.toml", *flags, env=models)["devices"]) == 2
    assert [project.lines(f"best.device{index}.txt") for index in (0, 1)] == [["1"], ["2"]]
    assert project.autotune("export", "study.toml", "--device", 1).stdout == "2\n"


def test_a_cluster_survives_a_lost_worker_and_a_killed_driver(project):
    project.script("""
        echo "$1" >> "$HERE/runs.log"
        [ $1 = 8 ] && [ $(grep -cx 8 "$HERE/runs.log") -le 2 ] && sleep 600
        echo "took $1 answer $(cat in.dat)"
    """)
    project.write("data/input", "7")
    study = STUDY.replace(', "{device}"]', ']\nfiles = { "in.dat" = "data/input" }')
    project.write(
        "study.toml",
        study.replace("[command]", '[search]\nobjective = "time_s + 0"\ntimeout = 300\n[command]'),
    )

    def sleepers():
        return [process for process in project.processes() if process.info["name"] == "sleep"]

    with local_cluster(3, {"TEST_MARK": project.mark}) as (address, workers):
        run = project.start("run", "study.toml", "--scheduler", address)
        first = project.wait_for(sleepers)[0]
        hosts = {parent.pid for parent in first.parents()}
        next(worker for worker in workers if worker.pid in hosts).kill()
        project.wait_for(lambda: project.lines("runs.log").count("8") == 2)
        project.wait_for(sleepers)
        run.kill()
        run.communicate()
        finished = project.trials("k")
        project.wait_for(lambda: not sleepers())
        before = project.lines("runs.log")
        result = project.json("run", "study.toml", "--scheduler", address, "--no-confirm")
    again = {int(k) for k in project.lines("runs.log")[len(before) :]}
    assert (result["counts"], result["best"]["config"]) == ({"ok": 24}, {"k": 1})
    assert again & finished.keys() <= {24, 1}, "only the baseline and the winner run again"
    assert len({trial["device"] for trial in finished.values()}) > 1


def test_a_trial_that_ends_during_another_units_check_is_stored_at_once(project, units):
    project.script("""
        [ $2 = 2 ] && [ $3 = 1 ] && touch "$HERE/checking" && sleep 600
        while [ $3 = 2 ] && [ ! -e "$HERE/checking" ]; do sleep 0.02; done
        echo "took $3 answer 1"
    """)
    problem = "[problem]\nn = 1\n[[checks]]\nn = 2\n[search]\nobjective = 'k'\n[command]"
    study = STUDY.replace("24", "3").replace('"{device}"', '"{device}", "{n}"')
    project.write("study.toml", study.replace("[command]", problem))
    run = project.start("run", "study.toml", "--device", units[0], "--device", units[1], env=TWO)
    project.wait_for((project.path / "checking").exists)
    assert project.wait_for(lambda: project.trials("k").get(2))["status"] == "ok"
    run.terminate()
    run.communicate()
