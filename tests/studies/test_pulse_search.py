import re
import subprocess
import sys

import pytest

SMALL = {"length": 4096, "chunks": 40, "dispersions": 5, "shortest_period": 8, "periods": 500}
SIZES = [word for name, value in SMALL.items() for word in (f"-{name}", str(value))]
# One FFT plan, of three passes, so that the driver's cache serves the program's later runs.
PLAN = {"fft_radix": 32, "fft_local_radix": 8, "fft_group": 64}
HEADER = "dispersion period start width power\n"


def python(study, *words):
    return subprocess.run(
        [sys.executable, *words], cwd=study.parent, capture_output=True, text=True, check=False
    )


def test_the_program_finds_the_same_pulses_with_the_exported_switches(init, run_baseline):
    study = init("pulse-search", ffa_block=1472, ffa_block_fetch=368, **PLAN)
    exported = run_baseline(study, **SMALL).export(study.with_name("cmdline.txt"))
    assert exported.strip() == (
        "-unroll 5 -ffa_block 1472 -ffa_block_fetch 368 -tune 1 64 2 1 -tune 2 64 1 1 "
        "-oclFFT_plan 32 8 64"
    )

    python(study, "pulse_search.py", *SIZES, "-reference").check_returncode()
    study.with_name("pulse.out").rename(study.with_name("right.out"))
    ran = python(study, "pulse_search.py", *SIZES, "-cmdline", "cmdline.txt")
    assert re.match(
        r"search time: .*\nsingle pulses: [1-9]\d*\nrepetitive pulses: [1-9]", ran.stdout
    )
    python(study, "pulses.py", "pulse.out", "right.out").check_returncode()


def test_the_program_is_tuned_through_its_command_line(init, run_baseline):
    study = init("pulse-program", unroll=8, **PLAN)
    run_baseline(study, **SMALL)


def test_the_reference_finds_what_was_injected(init):
    script = (
        "import reference, survey, work_unit\n"
        "s = survey.Survey(chunks=8, dispersions=4, shortest_period=16, periods=200)\n"
        "found = reference.search(s, work_unit.record(s))\n"
        "assert all(place in found for place in work_unit.injections(s))"
    )
    python(init("pulse-search"), "-c", script).check_returncode()


def test_the_program_refuses_an_illegal_plan_from_its_file(init):
    study = init("pulse-search")
    study.with_name("cmdline.txt").write_text("-ffa_block 1472 -ffa_block_fetch 512\n")
    ran = python(study, "pulse_search.py", "-cmdline", "cmdline.txt")
    assert ran.returncode == 1
    assert "-ffa_block_fetch divides -ffa_block" in ran.stderr


@pytest.mark.parametrize(
    ("found", "complaint"),
    [
        ("3 0 64 8 1.50001\n1 0 0 1 2.0\n", ""),
        ("1 0 0 1 2.0\n3 0 64 8 1.5\n2 0 9 1 1.00001\n", ""),
        ("1 0 0 1 2.0\n", "missed"),
        ("1 0 0 1 2.0\n3 0 64 8 1.5\n2 0 9 1 1.01\n", "made up"),
        ("1 0 0 1 2.0\n3 0 64 8 1.51\n", "has power"),
        ("1 0 0 1 2.0\n3 0 64 8 nan\n", "has power"),
    ],
)
def test_lists_agree_in_any_order_and_up_to_rounding(init, found, complaint):
    study = init("pulse-search")
    study.with_name("right.out").write_text(HEADER + "1 0 0 1 2.0\n3 0 64 8 1.5\n")
    study.with_name("found.out").write_text(HEADER + found)
    ran = python(study, "pulses.py", "found.out", "right.out")
    assert ran.returncode == bool(complaint)
    assert complaint in ran.stderr
