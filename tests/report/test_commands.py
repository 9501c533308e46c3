"""The commands that a summary suggests are about the result that it shows."""

import re
import shlex

import autotune

STUDY = """
parameters.k = [1, 2]
problem = { n = 1, m = 1 }
command.program = ["./app", "{n}"]
command.flags = ["{k}"]
command.time = { pattern = 'took (\\d+)' }
"""


def suggested(printed):
    """The words of the first command under "Next", without `autotune`."""
    return shlex.split(re.search("Next.*?`autotune (.*?)`", printed, re.S)[1])


def test_the_suggested_export_is_that_of_the_problem_that_was_read(project):
    project.script('echo "took $(( $1 == $2 ? 1 : 9 ))"')
    project.write("study.toml", STUDY)
    for n in (2, 1):
        autotune.run("study.toml", problem={"n": n})
    for flags in ((), ("--watch",)):
        printed = project.autotune("status", "study.toml", "--set", "n=2", *flags).stdout
        project.autotune(*suggested(printed))
        assert (project.path / "FILE").read_text() == "2\n"


def test_a_run_is_continued_on_its_own_problem_however_it_was_named(project):
    project.script("echo took 1")
    project.write("study.toml", STUDY)
    autotune.run("study.toml", problem={"n": 2, "m": 3}, confirm=False)
    printed = project.autotune("status", "study.sqlite", "--set", "n=2").stdout
    assert " ".join(suggested(printed)) == "run study.toml --db study.sqlite --set n=2 --set m=3"


def test_an_interrupted_comparison_is_continued_as_a_comparison(project):
    project.script('[ $2 = 2 ] && touch "$HERE/reached" && sleep 600; echo took 1')
    project.write("study.toml", STUDY)
    comparing = project.start("compare", "study.toml", "k=1", "k=2", "--set", "n=2", "--time", "9m")
    project.wait_for((project.path / "reached").exists)
    comparing.terminate()
    comparing.communicate(timeout=60)
    printed = project.autotune("status", "study.toml").stdout
    assert " ".join(suggested(printed)) == "compare study.toml --set n=2 --time 9m k=1 k=2"
    project.script("echo took 2")
    assert suggested(project.autotune("status", "study.toml").stdout)[0] == "run"


def test_a_wider_space_gets_the_trials_to_search_it(project):
    project.script("echo took $2")
    project.write("study.toml", STUDY + 'constraints.small = "k < 2"')
    autotune.run("study.toml", trials=1)
    project.write("study.toml", STUDY)
    printed = project.autotune("status", "study.toml").stdout
    assert "the study has lost the constraint `k < 2`." in printed
    assert suggested(printed) == ["run", "study.toml", "--trials", "2"]
    project.write("study.toml", STUDY + "search.trials = 9")
    assert suggested(project.autotune("status", "study.toml").stdout) == ["run", "study.toml"]
    for rewritten in ("k<2", "k < 2 and n > 0"):
        project.write("study.toml", STUDY + f'constraints.small = "{rewritten}"')
        assert "Since its last run" not in str(autotune.open_result("study.toml").warnings)
    project.write("study.toml", STUDY + 'constraints.small = "k < 3"')
    printed = project.autotune("status", "study.toml").stdout
    assert "the study has loosened or replaced the constraint `k < 2`." in printed
    assert suggested(printed) == ["run", "study.toml", "--trials", "2"]


def test_a_constraint_that_is_looser_for_one_problem_alone_is_noticed(project):
    project.script("echo took $2")
    study = STUDY + "problems = [{ n = [100, 1] }]\n"
    project.write("study.toml", study + 'constraints.small = "k <= n"')
    autotune.run("study.toml", confirm=False)
    project.edit("study.toml", "k <= n", "k <= 2 * n")
    assert "replaced the constraint `k <= n`" in project.autotune("status", "study.toml").stdout


def test_a_wider_space_is_searched_until_every_problem_has_had_it(project):
    project.script("echo took $2")
    project.write("study.toml", STUDY + "problems = [{ n = [1, 2] }]")
    autotune.run("study.toml")
    project.edit("study.toml", "k = [1, 2]", "k = [1, 2, 3]")
    autotune.run("study.toml", problem={"n": 1})
    printed = project.autotune("status", "study.toml").stdout
    assert "has gained k=3" in printed
    assert "has gained" not in project.autotune(*suggested(printed)).stdout
