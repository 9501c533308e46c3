"""Times, measurements and expectations that are read by JSON paths."""

import json
import random
import tomllib

import pytest

from autotune.errors import StudyError
from autotune.formats.json_text import dumps, read_printed
from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.command import comparison, results
from autotune.targets.command.measuring import Meter
from autotune.targets.command.output_tables import ExpectTable, MeasureTable, TimeTable
from tests.targets.printing import Printer


def printer(folder, table, *outputs, **options):
    return Printer(folder, table, [f"cat <<'END'\n{text}\nEND" for text in outputs], **options)


def expect(path, more=""):
    return f"[[expect]]\njson = '''{path} '''\n{more}\n"


def seconds(folder, path, content, warnings=None):
    (folder / "out").write_bytes(content.encode() if isinstance(content, str) else content)
    meter = Meter({}, ([] if warnings is None else warnings).append)
    return meter.seconds(TimeTable.read({"json": path, "unit": "ms"}), folder / "out")


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("runs[0].ms", '{"runs": [{"ms": 1500}, {"ms": 2}]}'),
        ("ms", '[INFO] {starting}\n[1] sizes [1, 2]\n{\n  "ms": 1.5e3\n}\nbye [3]\n'),
        ("ms", 'range [0, 8)\n12:00:01 result={"ms": 1500} ok'),
        ("ms", 'sent {"size": <large>, "x": {"y": 1}}\n{"ms": 1500}'),
        ("ms", '\ufeff{\r\n"ms": 1500\r\n}\r\n'),
        ("ms", '{"ms": 1500}'.encode("utf-16")),
        ("ms", '\x1b[1;39m{\x1b[34;1m"ms"\x1b[0m: 1500}'),
        ("ms", '{"a": NaN, "b": -Infinity, "c": [-nan, inf], "ms": 1500}'),
        ("ms", '{"step": 1}\n{"ms": 1500}\n{"bye": true}'),
        ("ms", '{"ms": "1500"}'),
        ("ms", '{"ms": "1.5s"}'),
        ("ms", '{"ms": "0m1,5s"}'),
        ("ms", '{"ms": "PT1.5S"}'),
        ("ms", '{"ms": {"secs": 1, "nanos": 500000000}}'),
        ("[0].ms", '[{"ms": 1500}]'),
        ("@", "1500\n"),
        ("sum([*].ms)", '{"ms": 1000}{"ms": 500}'),
        ("[?type=='end'].ms", '{"type": "end", "ms": 1500}\n{"type": "bye", "ms": 1}'),
        ('"größe in ms"', '{"größe in ms": 1500, "pad": "' + "x" * 9000 + '"}'),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_time_is_read_from_json_as_programs_print_it(tmp_path, path, content):
    warnings = []
    assert seconds(tmp_path, path, content, warnings) == 1.5
    assert not warnings


def test_the_last_document_gives_the_time_and_a_warning_says_so(tmp_path):
    warnings = []
    assert seconds(tmp_path, "ms", '{"ms": 1}\n{"ms": 1500}', warnings) == 1.5
    assert "`[*].ms | [-1]`" in warnings[0]


@pytest.mark.parametrize(
    ("path", "content", "reason"),
    [
        ("runs[0].msec", '{"runs": [{"ms": 1, "a-b": 2}]}', '`runs[0]` has the keys ms, "a-b"'),
        ("runs.ms", '{"runs": [{"ms": 1}]}', "`runs` is a list of 1, whose items have the keys ms"),
        ("sum(run[*].ms)", '{"runs": []}', "its JSON has the keys runs"),
        ("sum(ms)", '{"ms": ["1"]}', "fails on stdout"),
        ("ms", "usage: app", "holds no JSON, and starts with 'usage: app'"),
        ("ms", "", "it is empty"),
        ("ms", '{"ms": 1}\n{"ms": 1,5}', "not valid at line 2"),
        ("ms", '{"runs": [\n {"ms": 1},\n {"ms": 2', "not valid at line 3"),
        ("ms", '{"ms": 1}\n{"ms": null}', "finds null"),
        ("ms", '{"ms": true}', "finds true in stdout, which is not a number"),
        ("ms", '{"ms": NaN}', "not a finite number"),
        ("ms", '{"ms": 1e999}', "not a finite number"),
        ("ms", '{"ms": 0}', "any run takes some time"),
        ("ms", '{"ms": "12 MB"}', "not a number"),
        ("ms", '{"ms": "1,050"}', "ambiguous"),
        ("r[*].ms", '{"r": [{"ms": 1}, {"ms": 2}]}', "Take one with `r[*].ms | [-1]`"),
        ("ms", "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_no_time_is_refused_with_the_cause(tmp_path, path, content, reason):
    with pytest.raises(Rejection) as refusal:
        seconds(tmp_path, path, content)
    assert reason in str(refusal.value)


def test_a_measure_keeps_the_unit_of_its_first_run(tmp_path):
    meter, found = Meter({}, lambda _: None), []
    for name, value in [("size", '"900 MB"'), ("size", '"1.2GB"'), ("ok", "true"), ("n", "-7")]:
        (tmp_path / "out").write_text(f'{{"x": {value}}}')
        found.append(meter.measure(name, MeasureTable.read({"json": "x"}), tmp_path / "out"))
    assert found == [900, 1200, 1, -7]


@pytest.mark.parametrize(
    ("tolerance", "right", "same", "others"),
    [
        ("", '{"a": 1, "b": [2.0]}', '{"b":[2],"a":1e0}', ['{"a": 1}', '{"a": true, "b": [2]}']),
        ("", "[1, 2]", "[ 1,\n2 ]", ["[2, 1]", "[1, 2, null]", '[1, "2"]']),
        ("", "18446744073709551615", "18446744073709551615", ["18446744073709551614"]),
        ("", "0.1" + "0" * 30 + "1", "0.1" + "0" * 30 + "10", ["0.1" + "0" * 30 + "2", "0.1"]),
        ("", "null", "null", ["0", "false", '"null"', "[]"]),
        ("", '"007"', '"\\u0030\\u00307"', ['"7"', "7"]),
        ("rtol = 1e-3", "[1, 2.5, NaN]", "[1.0001, 2.501, nan]", ["[1, 2.6, NaN]", "[1, 2.5, 0]"]),
        ("rtol = 1e-3", "1", "1.0001", ["NaN", "Infinity", "true", "null", "[1]"]),
        ("atol = 0.1", '["1.5", "2 ms"]', '["1.55", "2.01 ms"]', ['["1.5", "2 s"]']),
        ("rtol = 0.1", '"v1.20.3"', '"v1.20.3"', ['"v1.21.3"']),
        ("rtol = 1e-6", f"[{2**63}, 1.0]", f"[{2**63}, 1.0000001]", [f"[{2**63 + 1}, 1.0]"]),
    ],
)
def test_values_are_compared_by_meaning(tmp_path, tolerance, right, same, others):
    table = ExpectTable.read(tomllib.loads(f'json = "x"\n{tolerance}'))

    def result(value):
        (tmp_path / "out").write_text(f'{{"x": {value}}}')
        return results.extract(table, tmp_path / "out", None).whole

    assert comparison.difference(table, result(same), result(right)) is None
    assert all(comparison.difference(table, result(other), result(right)) for other in others)


@pytest.mark.parametrize(
    ("path", "equals", "right", "wrong"),
    [
        ("x", "42", ["42", "42.0", '"42"'], ["43", "[42]", "null"]),
        ("x", '"42"', ["42", '"42"'], ['"42.0"']),
        ("x", "true", ["true", '"true"'], ["1", "false"]),
        ("x", '"null"', ["null"], ["0"]),
        ("x", '{ b = [1, "c"], a = 2 }', ['{"a": 2, "b": [1, "c"]}'], ['{"a": 2, "b": [1]}']),
        ("x", "[]", ["[]"], ["[0]", "{}"]),
        ("x[*].ok", "true", ['[{"ok": true}]'], ['[{"ok": true}, {"ok": false}]', "[]"]),
        ("x[0].codes[*]", "0", ['[{"codes": [0, 0]}]'], ['[{"codes": [0, 1]}]']),
        ("x == 'ok'", "true", ['"ok"}\n{"y": 1'], ['"ok"}\n{"x": "bad"']),
        ("x", "1", ['1}\n{"x": 1'], ['1}\n{"x": null', '2}\n{"x": 1']),
    ],
)
def test_equals_takes_any_value(tmp_path, path, equals, right, wrong):
    outputs = [f'{{"x": {value}}}' for value in right + wrong]
    program = printer(tmp_path, expect(path, f"equals = {equals}"), *outputs)
    assert program.passing() == list(range(len(right)))
    assert not program.warnings


@pytest.mark.parametrize("content", ['\ufeff{"x": {"b": 2, "a": 1}, "y": 0}', '{"b": 2, "a": 1}'])
def test_same_as_holds_the_output_or_only_the_value(tmp_path, content):
    (tmp_path / "right.json").write_text(content, encoding="utf-8")
    outputs = ['{"x": {"a": 1, "b": 2}}', '{"x": {"a": 1, "b": 3}}']
    program = printer(tmp_path, expect("x", 'same_as = "right.json"'), *outputs)
    assert program.run(0).status is Status.OK
    assert program.run(1).reason == "`x` in stdout, at b, is 3, expected 2"


def test_a_reference_writes_a_file_and_its_result_outlasts_the_night(tmp_path):
    table = 'reference = ["sh", "-c", "echo \'{{\\"x\\": [1, 2]}}\' > r.json"]\n'
    table += expect("x", 'from = "r.json"')
    scripts = [f"echo '{{\"x\": {value}}}' > r.json" for value in ("[1, 2]", "[1, 3]")]
    first = Printer(tmp_path, table, scripts)
    assert first.passing() == [0]
    second = Printer(tmp_path, table.replace("echo", "exit 1;"), scripts, stored=first.stored)
    assert second.passing() == [0]


@pytest.mark.parametrize("check", ["[[expect]]\n", expect("@"), expect("runs", "rtol = 1e-9")])
@pytest.mark.parametrize("clock", ["runs[0].ms", "sum(runs[*].ms)"])
def test_the_time_is_left_out_and_an_equal_answer_is_not(tmp_path, check, clock):
    def output(ms, answer):
        return "log\n" + json.dumps({"runs": [{"ms": ms, "answer": answer}, {"ms": ms + 1}]})

    table = f'time = {{ json = "{clock}" }}\n{check}'
    program = printer(tmp_path, table, output(7, 7), output(2.5, 7), output(8, 8))
    assert program.passing() == [0, 1]
    assert not program.warnings


def test_an_answer_under_the_same_key_as_the_time_is_compared(tmp_path):
    def output(ms, answer):
        return json.dumps([{"name": "ms", "value": ms}, {"name": "sum", "value": answer}])

    table = "time = { json = \"[?name=='ms'].value\" }\n" + expect("@")
    assert printer(tmp_path, table, output(3, 9), output(4, 9), output(3, 8)).passing() == [0, 1]


@pytest.mark.parametrize(
    ("check", "warning"),
    [
        (expect("empty"), "any run in which it is []"),
        (expect("nothing"), "any run in which it is null"),
        (expect("zeros"), "all zeros"),
        (expect("nan"), "all NaN"),
        (expect("[total, cuont]"), "no key `cuont`"),
        (expect("length(tests[?staet=='bad'])", "equals = 0"), "Did you mean `state`?"),
        (expect('length(tests[?state!="ok"]) > `0`'), "single quotes: 'ok'"),
        (expect("total", "atol = 1"), "tolerance is too wide"),
        (expect("quoted", "rtol = 0.5\nequals = 2.5"), "tolerance is too wide"),
        ('time = { json = "t.ms" }\n' + expect("t"), "only its time"),
        (expect("errors"), None),
        (expect("tests[?failure]", "equals = []"), None),
        (expect("[total, tests]", "rtol = 1e-6"), None),
    ],
)
def test_the_audit_finds_a_path_that_cannot_fail(tmp_path, check, warning):
    document = {"empty": [], "nothing": None, "zeros": [0.0] * 9, "nan": [float("nan")] * 2}
    document |= {"total": 0.25, "quoted": "2.5", "errors": [], "t": {"ms": 3}}
    program = printer(tmp_path, check, json.dumps(document | {"tests": [{"state": "ok"}]}))
    assert program.passing() == [0]
    assert [warning in text for text in program.warnings] == [True] * bool(warning)


def test_an_output_that_is_only_a_time_in_json_is_no_check(tmp_path):
    program = printer(tmp_path, 'time = { json = "millis" }\n[[expect]]', '{"millis": 3}')
    assert program.passing() == [0]
    assert "prints only its time" in program.warnings[0]


@pytest.mark.parametrize(
    ("table", "hint"),
    [
        ({"json": ".runs[0].ms"}, "Did you mean runs[0].ms"),
        ({"json": "$.runs[0].ms"}, "Did you mean runs[0].ms"),
        ({"json": "/runs/0/ms"}, "Did you mean runs[0].ms"),
        ({"json": "runs.0.ms"}, "Did you mean runs[0].ms"),
        ({"json": "."}, "Did you mean @"),
        ({"json": "stats.wall-time"}, 'Did you mean stats."wall-time"'),
        ({"json": "stats['wall time']"}, 'Did you mean stats."wall time"'),
        ({"json": "percentile.99.000000"}, 'Did you mean percentile."99.000000"'),
        ({"json": "runs[?n==4].ms"}, "Did you mean runs[?n==`4`].ms"),
        ({"json": "ms / 1000"}, "no arithmetic"),
        ({"json": "runs["}, "Write keys and indices"),
        ({"json": ""}, "not a JMESPath"),
        ({"json": "'ms'"}, "is a constant"),
        ({"json": "summ(ms)"}, "did you mean `sum`?"),
        ({"json": "max(a, b)"}, "takes 1"),
        ({"json": True}, "a path in quotes"),
        ({"json": "a", "pattern": "b"}, "not both"),
        ({"json": "a", "dtype": "float32"}, "remove `json`"),
        ({"json": "a", "compare": ["cmp"]}, "judges the whole file"),
        ({"equals": [1]}, "needs a path"),
    ],
)
def test_a_mistake_in_the_table_gets_a_hint(table, hint):
    with pytest.raises(StudyError) as refusal:
        ExpectTable.read(table)
    assert hint in str(refusal.value)


def test_random_documents_are_found_between_random_lines_of_a_log():
    rng = random.Random(0)
    texts = ["", "a}", '"{', "x: nan,", "é\n", "\\"]
    log = ["[INFO] up", "[3] 50% {", "set [1, 2] of", 'say "hi', "{'a': 1}", "[[x]]", "} ]"]

    def value(depth):
        if not depth:
            return rng.choice([rng.random(), rng.getrandbits(64), None, True, *texts])
        items = [value(rng.randrange(depth)) for _ in range(rng.randrange(4))]
        return rng.choice([items, {rng.choice(texts): item for item in items}])

    for _ in range(200):
        documents = [{"x": value(3)} for _ in range(rng.randint(1, 3))]
        spelled = [json.dumps(one, indent=rng.choice([None, 0, 2])) for one in documents]
        text = "".join(f"{rng.choice(log)}\n{one}\n" for one in spelled) + rng.choice(log)
        found = [document.value for document in read_printed(text.encode()).documents]
        assert found == documents == json.loads(dumps(found))
