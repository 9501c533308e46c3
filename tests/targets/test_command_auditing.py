import bz2
import io
import lzma
import subprocess
import sys
import zipfile
import zlib

import pytest

from autotune.targets.command.archives import empty_archive_like
from tests.targets.printing import Printer

TIME = "time = { pattern = 'took (\\d+)' }\n"
ONES = "for i in 1 2 3 4; do printf '\\0\\0\\200\\77'; done"
NANS = "for i in 1 2 3 4; do printf '\\0\\0\\300\\177'; done"
TESTS, UNPACKS = "-t < $0", "-d < $0 | grep -qx 99"
FIRST_BYTES = '["cmp", "-n", "8", "{actual}", "{expected}"]'
SAME_LENGTH = """["sh", "-c", "[ $(wc -l < $0) = $(wc -l < $1) ]", "{actual}", "{expected}"]"""


@pytest.mark.parametrize(
    ("script", "table", "cause"),
    [
        (":", "[[expect]]", "The expected output is empty"),
        ("echo 42 >&2", "[[expect]]", 'from = "stderr"'),
        ("echo 42 > out.txt", "[[expect]]", 'from = "out.txt"'),
        ("echo 42 > out.txt; echo Done.", "[[expect]]", 'from = "out.txt"'),
        ("echo 42; : > out.bin", "[[expect]]\n[[expect]]\nfrom = 'out.bin'", "out.bin cannot"),
        ("echo it took 5 ms", TIME + "[[expect]]", "nothing but the time"),
        ("echo lag 42 s took 5 s", "time = { pattern = '(\\d+) s' }\n[[expect]]", "every number"),
        ("echo nan took 5", "time = { pattern = '.*took (\\d+)' }\n[[expect]]", "all NaN"),
        ("echo sum -5", "[[expect]]\npattern = 'sum (\\d*)'", "only empty text"),
        ("echo checksum: 42", "[[expect]]\npattern = 'checksum'", "any number in place of 42"),
        ("echo n 100 sum nan", "[[expect]]", "all NaN"),
        (NANS, "[[expect]]\ndtype = 'float32'", "all NaN"),
        ("head -c 2000000 /dev/zero", "[[expect]]", "all zero"),
        ("yes 0.0 | head -20", "[[expect]]\nrtol = 1e-6", "all zero"),
        ("echo 1.5e-9 2.5e-9", "[[expect]]\natol = 1e-6", "all zeros. The tolerance"),
        ("echo 250", "[[expect]]\nequals = 250\nrtol = 0.5", "225 in place of 250"),
        ("seq -f '%g 1e-9' 200000", "[[expect]]\natol = 1e-6", "all zeros. The tolerance"),
        (ONES, "[[expect]]\ndtype = 'float32'\natol = 2", "The tolerance"),
        ("echo 42", "[[expect]]\ncompare = ['true']", "`compare` program exits with 0"),
        ("echo 42", "[[expect]]\ncompare = ['test', '-s', '{actual}']", "zero bytes"),
        ("echo 4.5", f"[[expect]]\ncompare = {SAME_LENGTH}", "all zeros"),
        ("seq 100", f"[[expect]]\ncompare = {FIRST_BYTES}", "later part"),
        (":", "[[expect]]\ncompare = ['cmp', '{actual}', '{expected}']", "output is empty"),
    ],
)
def test_a_check_that_cannot_fail_is_pointed_out_with_its_cause(tmp_path, script, table, cause):
    program = Printer(tmp_path, table, [script])
    assert program.passing() == [0]
    assert len(program.warnings) == 1
    assert cause in program.warnings[0]


@pytest.mark.parametrize("tool", ["gzip", "zstd"])
@pytest.mark.parametrize(
    ("checks", "warns"), [([TESTS], True), ([UNPACKS], False), ([TESTS, UNPACKS], False)]
)
def test_a_check_that_passes_any_valid_archive_is_pointed_out(tmp_path, tool, checks, warns):
    table = "".join(
        f"[[expect]]\nfrom = 'log.z'\ncompare = ['sh', '-c', '{tool} {check}', '{{actual}}']\n"
        for check in checks
    )
    program = Printer(tmp_path, table, [f"seq 99 | {tool} > log.z"])
    assert program.passing() == [0]
    assert [f"archive with `{tool} -d`" in text for text in program.warnings] == [True] * warns


def test_an_empty_archive_is_valid_in_the_format_of_the_right_one():
    for module in (bz2, lzma, zlib):
        assert module.decompress(empty_archive_like(module.compress(b"right"), "").content) == b""
    alone = empty_archive_like(lzma.compress(b"right", lzma.FORMAT_ALONE), "")
    assert lzma.decompress(alone.content, lzma.FORMAT_ALONE) == b""
    assert zipfile.ZipFile(io.BytesIO(empty_archive_like(b"PK\3\4", "").content)).read("a") == b""
    assert empty_archive_like(b"\0\1\2\3", "./verify") is None


@pytest.mark.parametrize(
    ("script", "table"),
    [
        ("echo 42", ""),
        ("echo PASSED; echo 1 > scratch", "[[expect]]"),
        ("echo PASSED 12 tests", "[[expect]]\npattern = 'PASSED'"),
        ("echo OK took 5", TIME + "[[expect]]"),
        ("echo sum=42 took 5", "time = { pattern = '.*took (\\d+)' }\n[[expect]]"),
        ("echo pear took 5", TIME + "[[expect]]"),
        ("echo count 532 loss 0.0", "[[expect]]"),
        ("echo step 1 of 2: 5000", "[[expect]]\natol = 1"),
        (
            ":",
            """[[expect]]\nfrom = 'stderr'\ncompare = ['sh', '-c', '! grep err $0', '{actual}']""",
        ),
        ("echo pear; echo plum", "[[expect]]"),
        ("echo 42", "[[expect]]\n[[expect]]\nfrom = 'stderr'"),
        ("echo 42 > out.txt", "[[expect]]\n[[expect]]\nfrom = 'out.txt'"),
        (":", "[[expect]]\nequals = ''"),
        ("echo 0", "[[expect]]\nequals = 0\natol = 1e-6"),
        ("echo max error 1e-9", "[[expect]]\npattern = 'error (\\S+)'\natol = 1e-6"),
        ("echo 1.5 nan 2.5", "[[expect]]\nrtol = 1e-6"),
        ("echo step 1 of 2: 5000.5", "[[expect]]\natol = 1"),
        (ONES, "[[expect]]\ndtype = 'float32'\nrtol = 1e-3"),
        ("echo PASSED 4.5", "[[expect]]\ncompare = ['grep', '-q', 'PASSED', '{actual}']"),
        ("echo 4.5", "[[expect]]\ncompare = ['cmp', '{actual}', '{expected}']"),
        ("echo 42 > out.txt", "[[expect]]\ncompare = ['grep', '-q', '42', 'out.txt']"),
    ],
)
def test_a_sound_or_deliberate_check_raises_no_alarm(tmp_path, script, table):
    program = Printer(tmp_path, table, [script])
    assert (program.passing(), program.warnings) == ([0], [])


def test_text_is_checked_and_audited_without_numpy(tmp_path):
    code = f"""if True:
        import pathlib, sys
        from tests.targets.printing import printer
        program = printer(pathlib.Path({str(tmp_path)!r}), "[[expect]]\\nrtol = 0.01", 1, 1.001, 2)
        print(program.passing(), "numpy" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[0, 1] False\n"


def test_a_run_reads_whole_numbers_and_keeps_its_warnings(project):
    project.script("""
        case $1 in
        usual) echo "sum=42 took 800 ms" ;;
        slow) echo "sum=42 took 1.05e+03 ms" ;;
        off) echo "sum=41 took 5 ms" ;;
        esac
        : > result.bin
    """)
    project.write(
        "study.toml",
        """
        parameters.mode = ["usual", "slow", "off"]
        baseline.mode = "usual"
        [command]
        program = ["./app", "{mode}"]
        time = { pattern = 'sum.*?([\\d.]+) ms', unit = "ms" }
        expect = [{}, { from = "result.bin" }]
        """,
    )
    result = project.json("run", "study.toml", "--no-confirm")
    assert result["best"]["config"] == {"mode": "usual"}
    assert "result.bin cannot be trusted" in result["warnings"][0]
