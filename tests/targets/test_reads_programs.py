import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

from autotune.targets.reads import ProgramWatch, why_unavailable, worth_tracking

pytestmark = pytest.mark.skipif(bool(why_unavailable()), reason=str(why_unavailable()))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


def write(name, text="x"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    Path(name).chmod(0o755)


def watched(*argv):
    with ProgramWatch() as watch:
        subprocess.run(argv, preexec_fn=watch.preexec_fn, check=True, timeout=20)
    assert watch.problem is None
    return watch.accesses


def local(paths):
    prefix = f"{Path.cwd()}/"
    return {path.removeprefix(prefix) for path in paths if path.startswith(prefix)}


def inputs(script, leave_out=()):
    return local(worth_tracking(watched("/bin/sh", "-ec", script), leave_out))


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=20)


def test_a_build_reads_its_headers_and_not_its_products():
    write("include/a.h", "#define A 0\n")
    write("src/a.c", '#include "../include/a.h"\nint main(void) { return A; }\n')
    assert inputs("cc -c src/a.c; cc a.o -o app; ./app") == {"src/a.c", "include/a.h"}


def test_libraries_and_loaders_are_found():
    write("l.c", "int f(void) { return 0; }")
    write("a.c", '#include <dlfcn.h>\nint f(); int main() { return f() + !dlopen("./p.so", 1); }')
    build = "cc -shared -fPIC l.c -o libl.so; cp libl.so p.so; cc a.c -o app -L. -ll -ldl"
    subprocess.run(build, shell=True, check=True)
    assert inputs("LD_LIBRARY_PATH=. ./app") == {"app", "libl.so", "p.so"}
    assert any("/ld-" in path for path in watched("/bin/true").read)


def test_a_static_program_behind_a_wrapper_is_watched():
    write("a.c", '#include <fcntl.h>\nint main(void) { return open("data", O_RDONLY) < 0; }')
    subprocess.run(["cc", "-static", "a.c", "-o", "app"], check=True)
    shutil.copy("/bin/sh", "shell")
    write("wrapper", f"#! {Path.cwd()}/shell -e\n. ./settings\nexec ./app\n")
    write("settings", "A=1")
    write("data")
    assert inputs("./wrapper") == {"wrapper", "shell", "settings", "app", "data"}


@pytest.mark.parametrize("moved", [False, True])
def test_a_module_is_found_when_only_its_bytecode_is_read(moved, monkeypatch):
    if moved:
        monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(Path("bytecode").absolute()))
    write("package/__init__.py", "")
    write("package/part.py", "")
    for _ in range(2):
        found = inputs(f"'{sys.executable}' -S -c 'import package.part'")
        assert found == {"package/__init__.py", "package/part.py"}


def test_links_are_reported_as_named_and_resolved():
    for name in ("deep/v1/a", "deep/v1/b", "deep/up", "up"):
        write(name)
    Path("current").symlink_to("deep/v1")
    assert inputs("cat current/a") == {"current/a", "deep/v1/a"}
    assert inputs("cd current; cat b") == {"current/b", "deep/v1/b"}
    assert inputs("cat current/../up") == {"current/../up", "deep/up"}
    assert inputs("cat deep/v1/../../up") == {"up"}


def test_an_input_that_the_run_links_into_its_folder_is_found():
    write("soft")
    write("hard")
    script = "mkdir work; cd work; ln -s ../soft a; ln ../hard b; cat a b; cd ..; rm -r work"
    assert inputs(script, ["work"]) == {"soft", "hard"}


def test_what_the_run_changes_is_left_out():
    for name in ("input", "log", "cache", "updated", "target", "folder/kept"):
        write(name)
    Path("link").symlink_to("target")
    script = """
        cat input log cache target folder/kept; echo >> log; echo > link; echo y 1<> updated
        echo > new; mv new cache; mkdir part; echo > part/a; mv part whole; cat whole/a
        echo > other; mv other folder; ln -s log input 2> /dev/null || :; rmdir folder || :
    """
    assert inputs(script) == {"input", "folder/kept"}


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_a_database_is_an_input_until_it_is_changed(mode):
    with closing(sqlite3.connect("db")) as database:
        database.executescript(f"pragma journal_mode={mode}; create table t(a)")
    run = f"""'{sys.executable}' -Sc 'import os, sqlite3
c = sqlite3.connect("db"); c.executescript("%s"); os._exit(0)'"""
    assert inputs(run % "select * from t") == {"db"}
    assert inputs(run % "insert into t values (1)") == set()


def test_unusual_names_are_kept_exactly():
    names = {os.fsdecode(b"d/\xff\xfe"), "d/new\nline", "/".join(["d", *["n" * 200] * 15])}
    for name in names:
        write(name)
    assert inputs("find d -type f -exec cat {} +") == names


def test_a_path_that_is_too_long_to_track_is_reported():
    code = "import os\nfor _ in range(25): os.mkdir('n' * 200); os.chdir('n' * 200)\nopen('a', 'w')"
    with ProgramWatch() as watch:
        subprocess.run([sys.executable, "-Sc", code], preexec_fn=watch.preexec_fn, check=True)
    assert watch.accesses.read
    assert "too long" in watch.problem


def test_threads_descriptors_and_bad_arguments():
    names = {f"d/{index}" for index in range(40)}
    for name in names:
        write(name)
    code = """if True:
        import ctypes, os, threading
        folder = os.open("d", os.O_RDONLY)
        for name in os.listdir("d"):
            threading.Thread(target=lambda n=name: os.open(n, 0, dir_fd=folder)).start()
        libc = ctypes.CDLL(None)
        assert libc.open(None, 0) == libc.openat(999, b"a", 0) == libc.open(b"a" * 5000, 0) == -1
        assert libc.open(b"a" * 300, 0) == -1
    """
    assert local(watched(sys.executable, "-Sc", code).read) == names


def test_the_exit_status_is_the_programs_and_a_kill_leaves_nothing_behind():
    def held():
        return len(list(Path("/proc/self/fd").iterdir())), threading.active_count()

    before = held()
    with ProgramWatch() as watch:
        script = "while :; do : < /bin/sh; done"
        process = subprocess.Popen(["sh", "-c", script], preexec_fn=watch.preexec_fn)
        time.sleep(0.05)
        process.kill()
        assert process.wait() == -signal.SIGKILL
    assert watch.problem is None
    with pytest.raises(FileNotFoundError), ProgramWatch() as watch:
        subprocess.run(["./missing"], preexec_fn=watch.preexec_fn)
    with ProgramWatch() as watch:
        pass
    assert watch.accesses is None
    wait_until(lambda: all(now <= then for now, then in zip(held(), before, strict=True)))


def wait_until(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_daemon_neither_holds_up_the_watch_nor_loses_its_files():
    os.mkfifo("go")
    watched("sh", "-c", "(read line < go; echo > done) &")
    Path("go").write_text("\n")
    wait_until(Path("done").exists)


def test_a_program_does_not_hang_when_the_watching_process_dies():
    # The output is read to its end, so this returns only when the orphan has exited.
    result = python("""if True:
        import os, subprocess
        from autotune.targets.reads import ProgramWatch
        with ProgramWatch() as watch:
            script = "echo; while true < /bin/sh; do :; done; echo ended >&2"
            child = subprocess.Popen(["sh", "-c", script], preexec_fn=watch.preexec_fn, stdout=-1)
            child.stdout.readline()
            os.kill(os.getpid(), 9)
    """)
    assert "ended" in result.stderr


def test_where_the_kernel_refuses_the_program_runs_unwatched():
    # A process can have only one listener, so a watch inside a watch is refused.
    code = """if True:
        import subprocess, sys
        from autotune.targets.reads import ProgramWatch
        with ProgramWatch() as watch:
            subprocess.run(["true"], preexec_fn=watch.preexec_fn, check=True)
        assert watch.accesses is None and "refused" in watch.problem
        assert "numpy" not in sys.modules
    """
    watched(sys.executable, "-c", code)
