"""The study that a call of `tune_kernel` stands for, as far as that needs no device."""

import inspect
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyopencl
import pytest

import autotune
from autotune.api.kernel.language import LANGUAGES, launch_keys
from autotune.api.kernel.writing import _write
from autotune.study.fingerprint import study_parts
from autotune.study.schema import SearchTable, Spec
from autotune.targets.device.buffers.table import BufferTable
from autotune.targets.pickled import pickled, unpickled
from tests.api.calls import written

X = np.arange(64, dtype=np.float32)
OPENCL = "kernel void k(global float *y, global const float *x) {}"
CUDA = "__global__ void k(float *y, const float *x) {}"


def call(source=OPENCL, args=None, parameters=None, **keywords):
    keywords = {"global_size": 64, "reference": lambda x: {"y": x + 1}} | keywords
    return written(source, args or {"y": X, "x": X + 1}, parameters or {"P": [1, 2]}, **keywords)


def table(*args, **keywords):
    with call(*args, **keywords) as made:
        return made.spec.target_table


def fingerprint(**keywords):
    with call(**keywords) as made:
        own, folder = made.spec.target_table, made.folder
        sources = own.read_sources(folder)
        return study_parts(own, made.data[own.key], folder, made.spec.problem, sources)


BOTH = f"#ifdef __CUDACC__\n{CUDA}\n#else\n{OPENCL}\n#endif"


@pytest.mark.parametrize(
    ("source", "keywords", "language"),
    [
        (OPENCL, {}, "opencl"),
        (f"// No __global__ here.\n{OPENCL}", {}, "opencl"),
        (f"/* From __kernel void k(). */\n#if use_kernel\n{CUDA}\n#endif", {}, "cuda"),
        (lambda P: CUDA, {}, "cuda"),
        (BOTH, {}, "opencl"),
        (BOTH, {"block": 32}, "cuda"),
        (BOTH, {"launches": [{"block": 32}]}, "cuda"),
        (BOTH, {"language": "CUDA"}, "cuda"),
    ],
)
def test_the_language_is_told_from_the_source(source, keywords, language):
    assert table(source, **keywords).key == language


@pytest.mark.parametrize(
    ("sizes", "threads", "block"),
    [
        ({"grid": ("P", 3), "block": (np.int64(8), 2)}, (16, 6), (8, 2)),
        ({"global_size": "x_size + 1", "local_size": 32}, (96,), (32,)),
        ({"problem_size": 100}, (128,), (32,)),
        ({"problem_size": (128, 3), "grid_div_x": ["block_size_x", "P"]}, (64, 3), (32, 1)),
        ({"problem_size": "P", "grid_div_x": []}, (64,), (32,)),
    ],
)
def test_a_cuda_launch_is_sized_in_any_of_its_ways(sizes, threads, block):
    space = {"P": [2], "block_size_x": [32]}
    (launch,) = table(CUDA, None, space, shared="4 * P", **{"global_size": None} | sizes).launches
    geometry = launch.geometry({"P": 2, "block_size_x": 32, "x_size": 64})
    assert (geometry.global_size, geometry.local_size) == (threads, block)
    assert geometry.shared_bytes == 8


def test_constants_are_arrays_of_args_or_further_ones():
    args = {"y": X, "x": (x := X + 1)}
    constants = {"same": x, "named": "x", "ns::taps": X[:3], "gain": np.float32(2)}

    def right(x, taps, gain):
        return {"y": gain * x + taps.sum()}

    with call(CUDA, args, constants=constants, reference=right, checks=[{"gain": X[5]}]) as made:
        own = made.spec.target_table
        assert own.constants == {"same": "x", "named": "x", "ns::taps": "taps", "gain": "gain"}
        assert [argument.text for argument in own.launches[0].args] == ["y", "x"]
        assert np.load(made.folder / "expected.1.npz")["y"][0] == 5 + 3


def notebook(cell):
    """The function `f` of a cell, which has no file and no module that could be imported."""
    exec(compile(cell, "<cell>", "exec"), space := {"__name__": "__main__", "np": np})
    return space["f"]


CELL = """
limits = {"low", "high", "other"}
table = np.arange(3)
def helper(v): return v * table[1] < 5
def f(actual): return len(limits) and helper(actual["y"])
"""


def test_a_function_that_is_typed_again_has_the_same_fingerprint():
    assert fingerprint(compare=notebook(CELL)) == fingerprint(compare=notebook(f"\n# Hm.\n{CELL}"))


@pytest.mark.parametrize("edit", [("< 5", "< 6"), ("arange(3)", "arange(4)"), ('"low", ', "")])
def test_whatever_a_function_uses_is_in_the_fingerprint(edit):
    assert fingerprint(compare=notebook(CELL)) != fingerprint(compare=notebook(CELL.replace(*edit)))


@pytest.mark.parametrize("uses", ["import own; f = lambda: own.get()", "from own import get as f"])
def test_a_value_that_the_caller_sets_in_its_own_module_counts(tmp_path, monkeypatch, uses):
    (tmp_path / "own.py").write_text("import own\nSLACK = 10\ndef get(): return own.SLACK")
    monkeypatch.syspath_prepend(tmp_path)
    function = notebook(f"{uses}; f = lambda f=f: f()")
    before = fingerprint(compare=function)
    sys.modules["own"].SLACK = 1
    assert fingerprint(compare=function) != before
    (tmp_path / "saved").write_bytes(pickled(function))
    del sys.modules["own"]
    assert unpickled(tmp_path / "saved")() == 1


def test_what_keeps_a_module_from_being_sent_is_named(tmp_path, monkeypatch):
    (tmp_path / "locking.py").write_text("import threading\n_lock = threading.Lock()")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(autotune.AutotuneError, match=r"`locking\._lock` cannot be pickled"):
        pickled(notebook("import locking; f = lambda: locking"))


def test_a_module_has_the_same_digest_in_every_process(tmp_path):
    (tmp_path / "own.py").write_text("from numpy import *\nimport typing\nT = typing.TypeVar('T')")
    script = "import own, autotune.targets.pickled as p; print(p.pickled(lambda: own)[:32])"
    command = [sys.executable, "-c", f"import sys; sys.path += [{str(tmp_path)!r}]; {script}"]
    assert subprocess.check_output(command) == subprocess.check_output(command)


def test_a_class_without_a_module_counts_by_its_code():
    def made(result):
        exec(f"class Judge:\n def __call__(self): return {result}", space := {})
        return space["Judge"]()

    assert fingerprint(compare=made(True)) != fingerprint(compare=made(False))


def test_other_numbers_in_a_struct_are_another_problem_of_the_same_table():
    def tables(number):
        with call(args={"y": X, "x": X, "z": np.complex64(number)}) as made:
            return made.data["opencl"], made.spec.problem["z_part_1"]

    (first, one), (second, other) = tables(1 - 2j), tables(3 + 0.1j)
    assert (first, one, other) == (second, -2, 0.1)


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_key_of_a_study_is_within_reach(language):
    own, source = LANGUAGES[language], {"opencl": OPENCL, "cuda": CUDA}[language]

    def arrived(**keywords):
        """The tables, also when they refuse what was given."""
        bound = inspect.signature(autotune.tune_kernel).bind(
            source,
            {"y": X, "x": X},
            {"P": [1]},
            **{"global_size": 1, "reference": lambda x: {"y": x}} | keywords,
        )
        bound.apply_defaults()
        with suppress(autotune.AutotuneError):
            _write(bound.arguments, Path("never-written"), data := {})
        return data

    mark = "? ?"
    made = arrived(
        join=[source],
        compare=bool,
        checks=[{}],
        baseline={"P": 1},
        metrics={"m": mark},
        limits=mark,
        trials=1,
        search={"trials": 1, "time": 1, "seed": 1, "strategy": "random"},
        boinc={},
    )
    assert made.keys() == {*Spec.model_fields, language} - {"problems"}
    planned = arrived(launches=lambda: [], cache=mark)[language]
    for key in own.model_fields.keys() - made[language].keys() - planned.keys():
        given = {mark: mark} if key == "constants" else mark
        assert arrived(**{key: given})[language][key] == given
    for key in SearchTable.model_fields.keys() - made["search"].keys():
        assert arrived(cache=mark, **{key: mark})["search"][key]
    for key in launch_keys(own):
        (launch,) = arrived(cache=mark, launches=[{key: mark}])[language]["launches"]
        assert launch[key] == mark
    for key in BufferTable.model_fields:
        assert (
            arrived(buffers={"x": {key: mark}}, cache=mark)[language]["buffers"]["x"][key] == mark
        )


def test_shapes_enter_a_study_only_where_something_asks_for_them():
    args = {"y": X.reshape(4, 16), "x": X.reshape(4, 16)}
    assert fingerprint(args=args, metrics={"m": "x_size"}, cache="warm") == fingerprint(
        args={"y": X, "x": X}
    )
    for only_says in (
        {"source": f"// k(y, x) once took an image2d_t.\n{OPENCL}"},
        {"options": ["-Dimage(a)=a"]},
    ):
        with call(args=args, **only_says) as made:
            assert "x_shape_1" not in made.spec.problem
    for asks in {"constraints": lambda x_shape_1: True}, {"local_size": "x_shape_1"}:
        with call(args=args, **asks) as made:
            assert made.spec.problem["x_shape_1"] == 16


def test_pyopencls_local_memory_is_an_argument():
    (launch,) = table(args={"y": X, "x": X, "kept": pyopencl.LocalMemory(64)}).launches
    assert launch.args[-1].text == "local(64)"


LOCK = threading.Lock()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"global_size": None}, "global_size: give the number of work-items"),
        ({"global_size": "m"}, "^tune_kernel: global_size: .*`m`"),
        ({"local_size": [1, 2]}, "`global_size` and `local_size` need"),
        ({"source": CUDA, "global_size": None}, "give `grid` and `block`"),
        ({"source": CUDA, "grid": 1}, "give one of"),
        ({"source": CUDA, "shared": "Q"}, "^tune_kernel: shared: "),
        ({"source": CUDA, "constants": {"c": "z"}}, "^tune_kernel: constants.c: "),
        ({"source": CUDA, "constants": {"c": 1.5}}, "constants.c: give an array"),
        ({"grid": 1}, "`grid` is for CUDA"),
        ({"language": "hip"}, "language: unknown `hip`"),
        ({"restrictions": []}, "here it is `constraints`"),
        ({"timeouts": 1}, "did you mean `timeout`"),
        ({"timeout": "soon"}, "^tune_kernel: timeout: "),
        ({"cache": "cache.json"}, "^tune_kernel: cache: .*cold"),
        ({"rtol": -1}, "^tune_kernel: rtol: "),
        ({"options": ["-DX={Q}"]}, "^tune_kernel: options: "),
        ({"metrics": {"rate": lambda p: 1}}, "metrics.rate: give an expression"),
        ({"metrics": {"rate": "m / time_s"}}, "metrics.rate: .*`m`"),
        ({"reference": None}, "reference: give a function"),
        ({"reference": "baseline", "roles": {"y": "output"}}, "needs `baseline`"),
        ({"roles": {"y": "out"}}, "^tune_kernel: roles.y: "),
        ({"buffers": {"z": {"rtol": 1}}}, "buffers.z: `z` is not an array in args"),
        ({"buffers": {"y": {"rtoll": 1}}}, "buffers.y.*did you mean `rtol`"),
        ({"launches": [{}, {"args": ["y", "z"]}]}, "launches, launch 2, args: .*`z`"),
        ({"launches": [{"args": [X]}]}, "by its name"),
        ({"source": lambda Q: OPENCL}, "source: .*unknown `Q`"),
        ({"source": lambda P: 1 / (P - 1)}, "source: the function raised ZeroDivisionError"),
        ({"args": {"y": X, "x": X, "a": -np.inf}}, r'args.a: .*np.float32\("-inf"\)'),
        ({"source": lambda: None}, "source: the function should return text"),
        ({"compare": lambda: LOCK.locked()}, "compare: .*`LOCK`, which it uses, cannot be pickled"),
        ({"args": {"y": X, "x": X, "s": X.astype(str)}}, "^tune_kernel: args.s: "),
        ({"args": {"y": X, "x": X, "P": 1}}, "args.P: is also a parameter"),
    ],
)
def test_a_mistake_is_said_in_the_words_of_the_call(changes, message):
    with pytest.raises(autotune.AutotuneError, match=message) as raised:
        table(**changes)
    assert not any(word in str(raised.value) for word in ("opencl.", "cuda.", "[1]", "search"))
