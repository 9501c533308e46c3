import ctypes
import importlib
import os
import py_compile
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from autotune.targets.reads import Accesses, FunctionWatch, worth_tracking


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names(paths):
    return {path.removeprefix(f"{Path.cwd()}{os.sep}") for path in paths}


def test_data_is_found_however_it_is_loaded():
    np.save("a.npy", np.zeros(2))
    for name in ("b.bin", "c.txt", "d.bin", "e.txt"):
        Path(name).write_text("1234567\n")
    with closing(sqlite3.connect("f.db")) as database:
        database.execute("create table t(a)")
    with FunctionWatch() as watch, ThreadPoolExecutor() as pool:
        np.load("a.npy"), np.fromfile("b.bin"), np.loadtxt("c.txt"), np.memmap("d.bin")
        pool.submit(Path("e.txt").read_text).result()
        sqlite3.connect("file:f.db?mode=ro", uri=True).close()
        np.save("new.npy", np.zeros(2))
        Path("new.npy").rename("cache.npy")
        np.load("cache.npy")
    expected = {"a.npy", "b.bin", "c.txt", "d.bin", "e.txt", "f.db"}
    assert names(worth_tracking(watch.accesses)) == expected


def test_a_helper_module_is_reported_by_its_source(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    Path("reads_helper.py").write_text("")
    py_compile.compile("reads_helper.py")
    with FunctionWatch() as watch:
        importlib.import_module("reads_helper")
    del sys.modules["reads_helper"]
    assert names(watch.accesses.read) == {"reads_helper.py"}


def test_the_tuners_own_packages_are_left_out_and_others_are_not():
    code = """if True:
        from autotune.targets.reads import FunctionWatch
        with FunctionWatch() as watch:
            import autotune.errors, decimal, numpy, sqlite3, threadpoolctl
        assert watch.accesses.read == {threadpoolctl.__file__}, watch.accesses.read
    """
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2], check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists the loaded libraries")
def test_a_library_is_found_with_its_dependencies():
    Path("a.c").write_text("int a(void) { return 1; }")
    Path("b.c").write_text("int a(void); int b(void) { return a(); }")
    build = "cc -shared -fPIC a.c -o liba.so; cc -shared -fPIC b.c -o b.so -L. -la -Wl,-rpath,$PWD"
    subprocess.run(build, shell=True, check=True)
    with FunctionWatch() as watch:
        ctypes.CDLL("./b.so")
    assert names(watch.accesses.read) == {"liba.so", "b.so"}
    with FunctionWatch() as watch:
        ctypes.CDLL("liba.so")
    assert names(worth_tracking(watch.accesses)) == {"liba.so"}


def test_watches_nest_and_leave_errors_as_they_are():
    for name in "abc":
        Path(name).touch()
    with pytest.raises(FileNotFoundError), FunctionWatch() as outer:
        Path("a").read_text()
        with FunctionWatch() as inner:
            Path("b").read_text()
        Path("missing").read_text()
    Path("c").read_text()
    assert (names(outer.accesses.read), names(inner.accesses.read)) == ({"a", "b"}, {"b"})


def test_entering_is_cheap():
    started = time.process_time()
    for _ in range(5000):
        with FunctionWatch() as watch:
            pass
    assert time.process_time() - started < 1
    assert watch.accesses == Accesses()
