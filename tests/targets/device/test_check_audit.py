"""A kernel's check is shown to be able to fail, and reports the files that went into it."""

import resource
import signal
from contextlib import contextmanager

import numpy as np
import pytest

import autotune
from autotune.errors import RunError, StudyError

KERNEL = """
kernel void k(global float *y, global float *z, global const float *x, float gain, int way) {
    const int i = get_global_id(0);
    if (way == 1) return;
    y[i] = way == 2 && fabs(x[i]) < 1e-6f ? 0 : gain * x[i];
    if (way != 3) z[i] = i + 1;
}
"""
FUNCTIONS = """
import numpy as np
def right(x, gain): return {"y": gain * x, "z": np.arange(1, 257)}
def only_y(x, gain): return {"y": gain * x}
def empty(): return {"y": [], "z": np.arange(1, 257)}
def nans(): return np.full(256, np.nan)
def orders(): return np.logspace(-20, 20, 256)
def tone(): return np.where(np.arange(256) == 5, 128, np.linspace(1e-14, 1e-13, 256))
def close(actual, expected): return np.allclose(actual["y"], expected["y"])
def all_close(actual, expected): return all(np.allclose(a, expected[n]) for n, a in actual.items())
def as_keywords(actual, expected): return all_close({**actual}, expected)
def always(actual): return actual["y"] is not None
def no_nan(actual, expected): return not (actual["y"] > expected["y"] + 1e-3).any()
def first(actual, expected): return np.isclose(actual["y"][0], expected["y"][0])
def listed(actual, expected): return (actual["y"][: len(expected["y"])] == expected["y"]).all()
def array(actual, expected): return actual["y"] == expected["y"]
def nothing(actual): pass
"""


def study(reference="f.py:right", table="", x="", y='role = "output"', gain=2, baseline=0):
    return f"""
        [parameters]
        how = [0, 1, 2, 3]
        {"" if baseline is None else "[baseline]"}
        {"" if baseline is None else f"how = {baseline}"}
        [opencl]
        source = "k.cl"
        reference = "{reference}"
        {table}
        [opencl.buffers]
        x = {{ dtype = "float32", shape = 256{x and f', fill = "{x}"'} }}
        y = {{ dtype = "float32", shape = 256, {y} }}
        z = {{ dtype = "float32", shape = 256, role = "output" }}
        [[opencl.launches]]
        kernel = "k"
        global = 256
        args = ["y", "z", "x", "gain", "how"]
        [problem]
        gain = {gain}
    """


def compare(name):
    return f'compare = "f.py:{name}"'


@pytest.fixture(autouse=True)
def _files(project):
    project.write("k.cl", KERNEL)
    project.write("f.py", FUNCTIONS)


@pytest.mark.parametrize(
    ("options", "passed", "cause"),
    [
        ({"gain": 0}, "all zeros", "The reference gives only zeros."),
        ({"x": "zeros"}, "all zeros", "there are only zeros in `x`"),
        ({"x": "f.py:nans"}, "all NaN", "gives only NaN"),
        ({"y": 'role = "output", atol = 100'}, "all zeros", "atol = 100, is too large"),
        ({"y": 'role = "output", rtol = 0.2'}, "in place of", "rtol = 0.2"),
        (
            {"x": "f.py:tone", "y": 'role = "inout", fill = "f.py:tone"', "gain": 1},
            "writes nothing",
            "leaves this `inout` buffer as it was",
        ),
        ({"table": compare("always")}, "writes nothing", "Make f.py:always return False"),
        ({"table": compare("no_nan")}, "writes nothing", "must not let NaN pass"),
        ({"table": compare("first")}, "in place of", "must look at every element"),
        ({"table": compare("listed"), "reference": "f.py:empty"}, "nothing", "an empty result"),
    ],
)
def test_a_check_that_cannot_fail_is_named_with_its_cause(worker_for, options, passed, cause):
    (warning,) = worker_for(study(**options)).first({"how": 0}).warnings
    assert warning.startswith("The check of `y` cannot be trusted: it passes ")
    assert passed in warning
    assert cause in warning


@pytest.mark.parametrize(
    "options",
    [
        {"x": "f.py:orders"},
        {"x": "f.py:tone", "table": "atol = 1e-3"},
        {"table": compare("close")},
        {"table": compare("all_close"), "reference": "baseline"},
    ],
)
def test_a_sound_check_raises_no_warning_and_still_works(worker_for, options):
    worker = worker_for(study(**options))
    assert worker.first({"how": 0}).warnings == ()
    assert [worker.measure({"how": how}).status for how in (1, 0)] == ["wrong", "ok"]


@pytest.mark.parametrize(("name", "message"), [("array", r"\.all\(\)"), ("nothing", "None")])
def test_a_comparison_must_give_a_verdict(worker_for, name, message):
    with pytest.raises(StudyError, match=message):
        worker_for(study(table=compare(name))).first({"how": 0})


def test_a_baseline_that_writes_nothing_cannot_be_the_reference(worker_for):
    with pytest.raises(RunError, match="never wrote 256 of the 256 elements of `z`"):
        worker_for(study("baseline", baseline=3)).first({"how": 3})


@pytest.mark.parametrize("reference", ["f.py:right", "baseline"])
def test_small_values_count_even_if_the_baseline_is_not_asked_for_first(worker_for, reference):
    worker = worker_for(study(reference, x="f.py:orders"))
    assert worker.first({"how": 2}).status == "wrong"
    assert worker.replacement().measure({"how": 2}).status == "wrong"


def test_a_first_result_that_lacks_the_small_values_is_pointed_out(worker_for):
    (warning,) = worker_for(study(x="f.py:orders", baseline=None)).first({"how": 2}).warnings
    assert "it passes zeros in place of the 26 values" in warning
    assert "span many orders of magnitude" in warning


def test_a_baseline_that_loses_only_what_rounding_does_raises_no_warning(project, worker_for):
    project.edit("f.py", "logspace(-20, 20", "logspace(-12, 12")
    assert worker_for(study(x="f.py:orders", baseline=2)).first({"how": 2}).warnings == ()


def test_an_unread_output_warns_once_and_then_for_each_finalist(worker_for):
    worker = worker_for(study(table=compare("close")))
    outcome = worker.measure({"how": 3})
    assert outcome.status == "ok"
    assert "never reads `z`" in outcome.warnings[0]
    assert "how=3: z[0] = nan, expected 1.0000" in outcome.warnings[0]
    assert worker.measure({"how": 3}).warnings == ()
    assert worker.measure({"how": 0}, alone=True).warnings == ()
    assert "finalist how=3" in worker.replacement().measure({"how": 3}, alone=True).warnings[0]


def test_outputs_count_as_read_however_they_are_taken(worker_for):
    assert worker_for(study(table=compare("as_keywords"))).first({"how": 0}).warnings == ()
    (warning,) = worker_for(study("f.py:only_y", compare("close"))).first({"how": 0}).warnings
    assert warning.startswith("Nothing checks `z`")


def test_the_files_that_functions_use_are_reported_even_by_a_later_worker(project, worker_for):
    package = project.write("deep/gains_of_the_test/__init__.py", "GAIN = 2")
    limit = project.write("limit.txt", "1e-4")
    np.save("x.npy", np.arange(1, 257))
    project.write(
        "g.py",
        """
        import sys, pathlib, numpy as np
        here = pathlib.Path(__file__).parent
        def right(x):
            sys.path.append(str(here / "deep"))
            from gains_of_the_test import GAIN
            (here / "cache").write_text("1"), (here / "cache").read_text()
            return {"y": GAIN * x, "z": np.arange(1, 257)}
        def close(actual, expected):
            return np.allclose(actual["y"], expected["y"], np.loadtxt(here / "limit.txt"))
        """,
    )
    worker = worker_for(study("g.py:right", 'compare = "g.py:close"', x="x.npy"))
    read = {str(path) for path in (package, limit, project.path / "g.py", project.path / "x.npy")}
    for outcome in (worker.first({"how": 0}), worker.replacement().measure({"how": 0})):
        assert (outcome.read, outcome.written) == (read, {str(project.path / "cache")})


@contextmanager
def files_of_at_most(size):
    """A write past this size fails, as on a full disk."""
    before, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_full_work_folder_stops_the_run_and_leaves_no_cut_file(worker_for):
    worker = worker_for(study())
    work = worker.assignment.work
    with pytest.raises(RunError, match=f"work folder {work}.*TMPDIR"), files_of_at_most(1000):
        worker.first({"how": 0})
    assert not list(work.rglob("*.npy"))
    assert worker.first({"how": 0}).status == "ok"


def test_saved_data_that_was_cut_short_is_never_used(worker_for):
    worker = worker_for(study())
    assert worker.first({"how": 0}).status == "ok"
    (saved,) = worker.assignment.work.rglob("*-x.npy")
    saved.write_bytes(saved.read_bytes()[:-4])
    with pytest.raises(RunError, match="cut short"):
        worker.replacement().measure({"how": 0})


def test_inputs_of_zeros_are_named_even_if_the_result_has_none(project, worker_for):
    project.edit("k.cl", "0 : gain * x[i]", "0 : gain * x[i] + 1")
    (warning,) = worker_for(study("baseline", x="zeros")).first({"how": 0}).warnings
    assert "every input (x) is all zeros" in warning


def test_a_full_folder_stops_tune_kernel():
    x = np.ones(256, np.float32)
    args = {"y": x, "z": x, "x": x, "gain": 1, "how": 0}
    with pytest.raises(RunError, match="TMPDIR"), files_of_at_most(1000):
        autotune.tune_kernel(KERNEL, args, {"A": [1]}, global_size=256, reference={"y": x})
