import json
import os

import pytest

import autotune
from autotune.errors import RunError, StudyError


def study(project, values, command="", more="", baseline=True):
    first = f"[baseline]\nk = {json.dumps(values[0])}" if baseline else ""
    return project.write(
        "study.toml",
        f"[parameters]\nk = {json.dumps(values)}\n{first}\n{more}\n"
        f'[command]\nprogram = ["./app"]\nflags = ["{{k}}"]\n{command}',
    )


def screen(path):
    autotune.run(path, confirm=False, strategy="exhaustive")
    with autotune.open_result(path)._findings.queries() as stored:
        logs = stored.logs()
        return {t.config["k"]: (t.status, t.reason, logs.get(t.id)) for t in stored.trials()}


def statuses(path):
    return {k: status for k, (status, _, _) in screen(path).items()}


def test_a_misbehaving_program_costs_one_trial_and_leaves_nothing(project):
    project.script("""
        case $1 in
        hangs) sleep 600 ;;
        reads) read line; exit 0 ;;
        daemon) setsid sleep 600 & sleep 600 & ;;
        floods) yes ;;
        bytes) printf '\\377\\376\\033[2J'; exit 0 ;;
        fails) echo 'error: no luck' >&2; exit 3 ;;
        faults) kill -SEGV $$ ;;
        group) kill 0 ;;
        esac
        echo right
    """)
    modes = ["good", "hangs", "reads", "daemon", "floods", "bytes", "fails", "faults", "group"]
    study(project, modes, "max_output_mb = 5\n[[command.expect]]", "[search]\ntimeout = 1.5")
    project.autotune("run", "study.toml", "--no-confirm")
    trials = project.trials("k")
    assert [trials[mode]["status"] for mode in modes] == [
        *("ok", "timeout", "wrong", "ok", "wrong", "wrong", "crashed", "crashed", "crashed")
    ]
    assert trials["fails"]["reason"] == "exited with status 3: error: no luck"
    assert len(trials["floods"]["log"]) < 3000
    assert {"cpu_s", "peak_memory_bytes", "context_switches"} <= set(trials["good"]["measurements"])
    assert "\x1b" not in project.autotune("trials", "study.toml", "--logs").stdout
    assert not project.processes()


def test_a_value_is_one_argument_and_never_reaches_a_shell(project):
    project.script('printf "%s|%s|%s\\n" "$#" "$1" "$THREADS" >> "$HERE/seen"')
    values = ["a b", "$(touch $HERE/pwned); 'x", ""]
    screen(study(project, values, 'env = { THREADS = "{k}" }'))
    assert set(project.lines("seen")) == {f"1|{value}|{value}" for value in values}
    assert not (project.path / "pwned").exists()


def test_each_run_has_a_clean_folder_with_whole_inputs_and_what_is_kept(project):
    project.write("my input.txt", "data\n")
    project.script("""
        echo $(ls) $(cat in.dat) $(stat -c %i in.dat) >> "$HERE/seen"
        touch checkpoint kernel.bin
        if [ $1 = 3 ]; then echo spoilt > in.dat; fi
    """)
    screen(study(project, [1, 2, 3, 4], 'files = { "in.dat" = "my input.txt" }\nkeep = ["*.bin"]'))
    seen = [line.rsplit(" ", 1) for line in project.lines("seen")]
    assert [listing for listing, _ in seen[:4]] == ["in.dat data", *["in.dat kernel.bin data"] * 3]
    assert seen[0][1] == seen[1][1] == seen[2][1], "the input was copied again"
    assert project.lines("my input.txt") == ["data"]


@pytest.mark.parametrize(
    ("expectation", "passing"),
    [
        ("", ["x 1.0 2"]),
        ("rtol = 0.01", ["x 1.0 2", "x  1.001 2.0"]),
        ("pattern = 'x\\s+(\\S+)'\nequals = 1", ["x 1.0 2", "x 1 9", "x 1.0"]),
        ("pattern = '(\\d)$'", ["x 1.0 2", "y 1.0 2", "x nan 2"]),
        ('same_as = "right.txt"', ["x 1.0 2"]),
        ('compare = ["cmp", "-n", 3, "{actual}", "{expected}"]', ["x 1.0 2", "x 1 9", "x 1.0"]),
    ],
)
def test_each_way_of_checking_accepts_only_what_it_should(project, expectation, passing):
    project.script('echo "$1" > out.txt')
    project.write("right.txt", "x 1.0 2\n")
    outputs = ["x 1.0 2", "x  1.001 2.0", "x 1 9", "y 1.0 2", "x nan 2", "x 1.0"]
    found = statuses(
        study(project, outputs, f'[[command.expect]]\nfrom = "out.txt"\n{expectation}')
    )
    assert found == {output: "ok" if output in passing else "wrong" for output in outputs}


def test_a_reference_command_runs_once_over_two_nights(project):
    project.script("echo $(($1 % 2))")
    project.script('echo ran >> "$HERE/reference.log"; echo 0', name="slow")
    path = study(
        project, [1, 2, 3, 4], 'reference = ["./slow"]\n[[command.expect]]', baseline=False
    )
    autotune.run(path, trials=2, strategy="exhaustive", confirm=False)
    assert statuses(path) == {1: "wrong", 2: "ok", 3: "wrong", 4: "ok"}
    assert project.lines("reference.log") == ["ran"]


def test_a_pattern_that_misses_the_reference_run_is_an_error_and_never_a_pass(project):
    project.script("echo nothing of the kind")
    with pytest.raises(RunError, match=r"the pattern 'pulses: \(\\d\+\)' matches nothing"):
        screen(study(project, [1, 2], "[[command.expect]]\npattern = 'pulses: (\\d+)'"))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda folder: (folder / "app").unlink(), "there is no program"),
        (lambda folder: (folder / "app").chmod(0o644), "chmod"),
        (lambda folder: (folder / "second").unlink(), r"command\.files\.in: cannot read"),
    ],
)
def test_a_missing_program_or_input_is_reported_before_any_trial(project, mistake, message):
    project.script('touch "$HERE/ran"')
    project.write("first", "")
    project.write("second", "")
    inputs = '[problem]\nunit = "first"\n[[checks]]\nunit = "second"'
    path = study(project, [1, 2], 'files = { in = "{unit}" }', inputs)
    mistake(project.path)
    with pytest.raises(StudyError, match=message):
        screen(path)
    assert not os.path.lexists("ran")


def test_builds_run_ahead_once_each_and_never_beside_a_timing(project):
    project.script(
        """
        echo "build $1" >> "$HERE/events"
        [ $1 = 3 ] && { echo "error: three" >&2; exit 1; }
        printf '#!/bin/sh\\necho start >> $HERE/events; sleep 0.05; echo end >> $HERE/events' > app
        chmod +x app
        """,
        name="make",
    )
    trials = screen(study(project, list(range(9)), 'build = ["./make", "{flags}"]'))
    events = project.lines("events")
    assert trials[3][:2] == ("build_failed", "the build exited with status 1: error: three")
    assert sorted(e for e in events if "build" in e) == [f"build {k}" for k in range(9)]
    assert all(events[i + 1] == "end" for i, event in enumerate(events) if event == "start")


def test_a_run_far_behind_the_leader_is_cut_off(project):
    project.script("sleep $1")
    assert statuses(study(project, [0, 600], "warmup = 0", more="[search]\ntimeout = 200")) == {
        0: "ok",
        600: "cut_off",
    }


def test_a_limit_keeps_the_fastest_from_winning(project):
    project.script("echo took $1; head -c $((1000 / $1)) /dev/zero > packed")
    measures = "time = { pattern = 'took (\\d+)' }\nmeasure = { size = { from = 'packed' } }"
    path = study(project, [8, 4, 2, 1], measures, '[limits]\nsmall = "size < 300"')
    assert autotune.run(path).config == {"k": 4}
    assert project.trials("k")[1]["reason"] == "breaks the limit small (size < 300): size = 1,000"
    project.edit(
        "study.toml", "[limits]", '[search]\nobjective = { maximize = "1 / size" }\n[limits]'
    )
    assert autotune.run(path).config == {"k": 8}


def test_an_edit_to_what_a_script_imports_outdates_its_result(project):
    project.write("app.py", "import part")
    project.write("part.py", "")
    study(project, [1])
    project.edit("study.toml", '"./app"', '"{python}", "app.py"')
    assert autotune.run("study.toml").export() == "1\n"
    project.write("part.py", "changed = True")
    assert "part.py" in autotune.open_result("study.toml").warnings[0]


def test_a_program_that_is_replaced_in_the_night_stops_the_run(project):
    project.script('if [ $1 = 2 ]; then echo "# new version" >> "$HERE/app"; fi')
    with pytest.raises(StudyError, match="changed during the run"):
        screen(study(project, [1, 2, 3]))


def test_a_64_bit_checksum_is_compared_exactly(project):
    project.script("echo 123456789012345678$1")
    path = study(project, [9, 8], "[[command.expect]]\nequals = 1234567890123456789")
    assert statuses(path) == {9: "ok", 8: "wrong"}


def test_a_program_that_is_killed_from_outside_runs_again(project):
    project.script('if [ $1 = 2 ] && mkdir "$HERE/once"; then kill -TERM $$; fi')
    assert statuses(study(project, [1, 2])) == {1: "ok", 2: "ok"}


def test_a_compiler_that_breaks_is_not_stored_as_many_bad_configurations(project):
    project.script('[ ! -e "$HERE/broken" ]', name="make")
    project.script('[ -e "$HERE/mended" ] || touch "$HERE/broken"')
    path = study(project, list(range(8)), 'build = ["./make", "{flags}"]')
    with pytest.raises(RunError, match="No candidate is blamed"):
        screen(path)
    (project.path / "broken").rename("mended")
    assert set(statuses(path).values()) == {"ok"}


@pytest.mark.parametrize("step", ["build", "reference"])
def test_the_deadline_ends_a_build_or_a_reference_too(project, step):
    project.script("sleep 600", name="slow")
    project.script("echo 1")
    study(project, [1, 2], f'{step} = ["./slow"]\n[[command.expect]]')
    result = project.json("run", "study.toml", "--time", "2s", status=1)
    assert (result["verdict"], result["counts"], project.processes()) == ("none", {}, [])


def test_a_new_baseline_that_disagrees_with_the_old_one_withdraws_the_result(project):
    project.script("echo $(($1 == 2))")
    path = study(project, [1, 2], "[[command.expect]]")
    autotune.run(path, trials=1)
    project.edit("study.toml", "k = 1", "k = 2")
    with pytest.raises(RunError, match="disagrees with the earlier"):
        autotune.run(path)
    assert autotune.open_result(path).config is None
