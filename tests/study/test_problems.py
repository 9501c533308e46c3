"""The problems that a study lists, in its file and in CSV files."""

import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autotune.api.loading import load_study
from autotune.errors import StudyError
from autotune.formats.recording_csv import read_recordings
from autotune.model import Config, Status
from autotune.study.between import lies_among, sizes_between
from autotune.study.cases import weighted_problems

STUDY = """
[parameters]
k = [1, 2]
[command]
program = ["true", "{k}", "{m}", "{n}", "{scale}"]
[problem]
m = 1
n = 2
scale = 0.5
"""


def problems(project, tables, **settings):
    project.write("study.toml", STUDY + tables)
    found = weighted_problems(load_study("study.toml"), "cpu", settings)
    return {tuple(problem.values()): weight for problem, weight in found.items()}


def test_lists_multiply_out_and_repeated_problems_add_their_weights(project):
    tables = """
[[problems]]
m = [1, 16.0]
n = { min = 2, max = 4, factor = 2 }
[[problems]]
m = { gpu = 4096, cpu = 16 }
weight = 2.5
"""
    found = {(1, 2, 0.5): 1, (1, 4, 0.5): 1, (16, 2, 0.5): 3.5, (16, 4, 0.5): 1}
    assert problems(project, tables) == found
    assert list(problems(project, tables, m="16")) == [(16, 2, 0.5), (16, 4, 0.5)]
    assert problems(project, tables, m="7") == {(7, 2, 0.5): 4.5, (7, 4, 0.5): 2}


def test_a_value_that_only_a_python_function_reads_is_known(project):
    project.write("f.py", "def data(n): return n\ndef f(x, k): return x")
    study = """parameters.k = [1, 2]
baseline.k = 1
python = { function = "f.py:f", args = "f.py:data" }
problems = [{ n = [1, 2] }]
"""
    project.write("study.toml", study)
    assert list(weighted_problems(load_study("study.toml"), "cpu", {})) == [{"n": 1}, {"n": 2}]
    project.edit("study.toml", "n = [1, 2]", "size = [1, 2]")
    with pytest.raises(StudyError, match="value `size`"):
        load_study("study.toml")


SAVED = {
    "clean": b"at,m,scale\n1,64,1.5\n2,8,2\n3,64,1.5\n",
    "semicolons": codecs.BOM_UTF8
    + b"at;m;scale;\r\n1;64;1,5;\r\n;;;\r\n2;8;2;\r\n3;64;1,50;\r\n\r\n",
    "hinted": b'sep=;\n\n"m";"scale";"Count"\n"64";"1,5";2\n8,0;2;1\n9;9;0',
    "wide": "m\tscale\r64\t1.5\r8\t2\rm\tscale\r64\t1.5\r".encode("utf-16"),
    "spaced": b" M , Scale , weight \n 64 , 1.5 , 2 \n 8 , 2.0 , 1 \n",
}


@pytest.mark.parametrize("way", SAVED)
def test_a_log_reads_the_same_however_it_was_saved(project, way):
    (project.path / "log.csv").write_bytes(SAVED[way])
    assert problems(project, '[[problems]]\nfrom = "log.csv"') == {(64, 2, 1.5): 2, (8, 2, 2): 1}


@pytest.mark.parametrize(
    ("tables", "log", "message"),
    [
        ("m = { min = 1, max = 101 }\nn = { min = 1, max = 100 }", "", "10,100 problems"),
        ("m = { min = 1, max = 1000000 }\nn = { min = 1, max = 1000000 }", "", "at most 10,000"),
        ("M = [1, 2]", "", "did you mean `m`"),
        ("m = []", "", "at least one value"),
        ('m = "64"', "", "not of the same kind"),
        ("weight = 0", "", "above 0"),
        ('file = "log.csv"', "m\n1", 'write from = "'),
        ('from = "lost.csv"', "", "cannot read"),
        ('from = "log.csv"', "\n", "is empty"),
        ('from = "log.csv"', "1,2\n3,4", "first row should name them"),
        ('from = "log.csv"', "m,n\n3,4\n5,", "line 3 of log.csv, there is no value for n"),
        ('from = "log.csv"', "m,n\n1,024,4", "3 cells for 2 columns"),
        ('from = "log.csv"', "m;n\n4.096;4", "without separators"),
        ('from = "log.csv"', "m,weight\n4,-1", "must be 0 or more"),
    ],
)
def test_a_mistake_is_named(project, tables, log, message):
    project.write("log.csv", log)
    with pytest.raises(StudyError, match=message):
        problems(project, f"[[problems]]\n{tables}")


def test_a_recording_reads_the_same_from_a_spreadsheet(project):
    clean = "n,k,status,time_s\n8,0.5,ok,0.001\n8,0.5,ok,3e-3\n8,2,ok,1\n8,2,wrong,\n"
    saved = "\ufeffn;k;status;time_s\n8;0,5;OK;0,001\n;;;\n8;0,5;ok;3,00E-03\n8;2;ok;1\n8;2;wrong\n"
    for name, text in (("clean.csv", clean), ("saved.csv", saved)):
        (recording,) = read_recordings(project.write(name, text), ["n"]).values()
        found = {c["k"]: (entry.status, entry.samples_s) for c, entry in recording.entries.items()}
        assert found == {0.5: (Status.OK, (0.001, 0.003)), 2: (Status.WRONG, ())}


def logged_sizes(project, cells):
    """`[problem]` does not say of which type they are."""
    project.write("log.csv", "\n".join(["size", *cells.split()]))
    study = 'parameters.k = [1, 2]\ncommand.program = ["true", "{k}", "{size}"]\n'
    project.write("study.toml", study + 'problems = [{ from = "log.csv" }]')
    weights = weighted_problems(load_study("study.toml"), "cpu", {})
    return {str(problem): weight for problem, weight in weights.items()}


@pytest.mark.parametrize(
    ("cells", "found"),
    [
        ("64.0 0 -5 64 6.4E+01", {"size=64": 3, "size=0": 1, "size=-5": 1}),
        ("1.0 2.0", {"size=1.0": 1, "size=2.0": 1}),
        ("2 0.5 2.0", {"size=2": 2, "size=0.5": 1}),
    ],
)
def test_equal_numbers_in_a_log_are_one_problem(project, cells, found):
    assert logged_sizes(project, cells) == found


@pytest.mark.parametrize("cells", ["n/a 64 128", "64 n/a 128"])
def test_a_stray_text_among_numbers_is_refused_wherever_it_is(project, cells):
    with pytest.raises(StudyError, match=r"n/a.*not a number"):
        logged_sizes(project, cells)


@pytest.mark.parametrize(
    ("rows", "size"),
    [
        ([(64, 1), (1024, 1)], (257, 1)),
        ([(64, 512), (1024, 32)], (257, 129)),
        ([(0, 1), (1024, 1)], (33, 1)),
    ],
)
def test_two_shapes_have_an_odd_size_between_them(rows, size):
    tuned = [Config({"m": m, "n": n}) for m, n in rows]
    assert [tuple(gap[0].values()) for gap in sizes_between(dict.fromkeys(tuned, 1.0))] == [size]


@given(
    st.sets(st.tuples(st.integers(0, 5000), st.integers(1, 9), st.sampled_from("ab")), min_size=1)
)
def test_a_size_between_is_new_and_lies_among_the_problems(rows):
    tuned = [Config(dict(zip(("m", "n", "type"), row, strict=True))) for row in rows]
    for gap in sizes_between(dict.fromkeys(tuned, 1.0)):
        assert all(size not in tuned and lies_among(size, tuned) for size in gap)
