import os

import pytest

import autotune
from autotune.targets.reads import Accesses, worth_tracking
from autotune.targets.reads.volatile import is_volatile


def reading(*paths):
    return Accesses(read=frozenset(map(str, paths)))


def create(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


def test_what_one_step_writes_is_no_input_of_another(tmp_path):
    source, product = create(tmp_path / "a.c"), create(tmp_path / "app")
    build = Accesses(frozenset({str(source)}), frozenset({str(product)}))
    assert worth_tracking(build | reading(product)) == {str(source)}


def test_only_regular_files_outside_the_given_places_are_tracked(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name in ("work/a", "work2/a", "kept"):
        create(tmp_path / name)
    (tmp_path / "link").symlink_to("work")
    names = ("pipe", "missing", "work", "work/a", "link/a", "work2/a", "kept")
    accesses = reading(autotune.__file__, *(tmp_path / name for name in names))
    found = worth_tracking(accesses, [tmp_path / "work", tmp_path / "kept"])
    assert found == {str(tmp_path / "work2/a")}


def test_caches_are_left_out_wherever_they_are_moved(tmp_path):
    caches = ("home/.cache/pocl/a", "home/.nv/ComputeCache/a", "xdg/ccache/a", "triton/a")
    data = create(tmp_path / "home/.cache/datasets/a")
    environment = {
        "HOME": str(tmp_path / "home"),
        "XDG_CACHE_HOME": str(tmp_path / "xdg"),
        "TRITON_CACHE_DIR": str(tmp_path / "triton"),
        "CCACHE_DIR": str(tmp_path / "home"),
        "CUDA_CACHE_PATH": "",
    }
    accesses = reading(data, *(create(tmp_path / name) for name in caches))
    assert worth_tracking(accesses, environment=environment) == {str(data)}


@pytest.mark.parametrize(
    "path",
    [
        "/proc/cpuinfo",
        "/run/utmp",
        "/etc/ld.so.cache",
        "/usr/lib/locale/locale-archive",
        "/env/site-packages/a.pth",
        "/env/site-packages/a-1.dist-info/entry_points.txt",
        "/project/__pycache__/a.f-3.py311.nbi",
    ],
)
def test_volatile_files(path):
    assert is_volatile(path)


@pytest.mark.parametrize(
    "path",
    [
        "/dev/shm/input",
        "/run/media/user/disk/input",
        "/project/model.pth",
        "/project/etc/hosts",
        "/project/travel-journal",
        "/etc/OpenCL/vendors/pocl.icd",
        "/env/site-packages/package/a.py",
    ],
)
def test_inputs_that_resemble_them(path):
    assert not is_volatile(path)
