"""Whole studies, written as a user of Windows writes them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import autotune

SEARCH = ("run", "study.toml", "--no-confirm")


def test_a_real_program_from_check_to_report(project, temporary):
    folder = project.path / "my stüdy #1"
    folder.mkdir()
    zstd = Path(shutil.which("zstd"))
    shutil.copy(zstd, folder / "pack.exe")
    (folder / "pack").write_text("#!/bin/sh\n")  # as in a download for several platforms
    shutil.copy(Path(os.__file__).with_name("argparse.py"), folder / "data.txt")
    text = """
        parameters = { level = [1, 15], check = [false] }
        baseline = { level = 1, check = false }
        search.objective = "size"
        [command]
        program = ['./pack', "-q", "{flags}", "in"]
        flags = ["-{level}", { text = "--no-check", when = "not check" }]
        files = { in = "data.txt" }
        measure = { size = { from = "in.zst" } }
        expect = [{ from = "in.zst", compare = ['.\\unpack', "{actual}", "data.txt"] }]
    """
    (folder / "study.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    same = "import sys; sys.exit(open('back').read() != open(sys.argv[1]).read())"
    (folder / "unpack.bat").write_text(
        f'@zstd -qdf %1 -o back\n@"{sys._base_executable}" -Sc "{same}" %2\n'
    )

    def command(*words):
        launcher = Path(sys.executable).with_name("autotune.exe")
        done = subprocess.run([launcher, *words], capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout

    study = str(folder / "study.toml")
    command("check", study)
    summary = command("run", study, "--export", r"out\line.txt")
    assert project.lines("out/line.txt") == ["-15 --no-check"]
    assert f'`autotune export "{study}" -o FILE`' in summary
    assert "cannot be trusted" not in summary
    assert "unnoticed" not in summary
    command("verify", study)
    command("report", study)
    assert "--no-check" in (folder / "study.html").read_text(encoding="utf-8")
    assert list(temporary.iterdir()) == []


def test_a_built_program_is_found_in_the_run_folder(study):
    project = study(program='"./app"', command='flags = ["{k}"]\nbuild = ["./make", "{k}"]')
    project.write("make.cmd", "@echo @echo took %1 answer 42> app.bat\n")
    result = project.json(*SEARCH)
    assert (result["best"]["config"], result["counts"]) == ({"k": 1}, {"ok": 3})


def test_a_batch_file_gets_an_operator_as_text(study):
    project = study(
        '(here / "seen").write_text("|".join(sys.argv[2:]))',
        program='"./start"',
        command="""flags = ["{k}", "a&b", "'c d'"]""",
    )
    project.write("start.bat", f'@"{sys.executable}" "%~dp0app.py" %*\n')
    project.autotune(*SEARCH)
    assert project.lines("seen") == ["a&b|c d"]
    project.edit("app.py", "42", "43")
    assert "app.py" in project.autotune("export", "study.toml", status=1).stderr


def test_a_script_without_its_interpreter_gets_advice(study):
    done = study(program='"./app.py"').autotune(*SEARCH, status=1)
    assert "name its interpreter first" in done.stderr


def test_each_failure_is_blamed_on_its_configuration(study, temporary):
    project = study(
        """
        import ctypes
        Path("read-only").touch()
        Path("read-only").chmod(0o444)
        Path("cache.bin").touch()
        assert os.environ["MODE"] == "tuned" and Path("in.txt").read_text() == "input"
        if k == 1:
            ctypes.windll.kernel32.ExitProcess(0xC0000005)
        if k == 2:
            sys.exit(print("took 2 answer 41"))
        """,
        values=(4, 3, 2, 1),
        command="""
        flags = ["{k}"]
        env = { Mode = "tuned" }
        files = { "in.txt" = "in.txt" }
        keep = ["*.bin"]
        """,
    )
    project.write("in.txt", "input").chmod(0o444)
    project.autotune(*SEARCH, env={"MODE": "inherited"})
    trials = project.trials("k")
    statuses = {k: trial["status"] for k, trial in trials.items()}
    assert statuses == {4: "ok", 3: "ok", 2: "wrong", 1: "crashed"}
    assert "0xC0000005 (an access violation)" in trials[1]["reason"]
    assert list(temporary.iterdir()) == []


def test_the_peak_memory_takes_in_a_child(study):
    project = study("""
        hold = f"import time; held = b'x' * {k} * 2**26; time.sleep(1)"
        subprocess.run([sys.executable, "-c", hold])
    """)
    project.autotune(*SEARCH, "--trials", 1)
    assert 3 <= project.trials("k")[3]["measurements"]["peak_memory_bytes"] / 2**26 < 4


def test_a_file_on_another_drive_is_tracked_after_the_study_has_moved(study):
    module = Path(sys.prefix, f"beside-{os.getpid()}.py")
    module.write_text("")
    project = study(command=f'''flags = ["{{k}}", "{module.as_posix()}"]''')
    project.autotune(*SEARCH)
    shutil.copytree(project.path, project.path / "moved")
    assert project.autotune("export", r"moved\study.toml").stdout.startswith("1 ")
    module.write_text("changed")
    assert module.name in project.autotune("export", r"moved\study.toml", status=1).stderr
    module.unlink()


@pytest.mark.skipif("TEST_SHARE" not in os.environ, reason="needs a shared folder")
def test_a_study_and_its_database_on_a_share(study):
    project = study(values=(2, 1))
    share = Path(os.environ["TEST_SHARE"], f"{project.mark} 100%20 #é")
    shutil.copytree(project.path, share)
    result = autotune.run(share / "study.toml")
    assert result.config == {"k": 1}
    db = share / "study.sqlite"
    assert project.autotune("export", db).stdout == "1\n"
    assert autotune.lookup(db, result.to_dict()["device"]) == {"k": 1}
    project.autotune("export", db, "-o", share / "line.txt")
    assert (share / "line.txt").read_bytes() == b"1\n"


def test_an_export_to_a_missing_drive_is_refused_before_the_run(study):
    project = study()
    assert "cannot write" in project.autotune(*SEARCH, "--export", r"Q:\line", status=2).stderr
    assert project.lines("runs.log") == []
