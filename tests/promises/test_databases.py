"""A database that a release wrote opens whole in every later one, and its study goes on."""

import json
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

import autotune
from tests.promises import homes
from tests.promises.answers import WINNER_FORMATS, is_page
from tests.promises.client import RELEASES, Client
from tests.promises.containment import losses, with_macro
from tests.promises.dumping import RUN
from tests.promises.python_script import string_arguments, tune_string

RECORDED = {
    f"{release.name}-{name}": (release, name, answers)
    for release in RELEASES
    for name, answers in json.loads((release / "databases.json").read_text()).items()
}
# A run may learn more about these. It may change nothing else that was stored.
LEARNED = {
    "searches": {"verdict"},
    "trials": {"summary", "runs", "checks", "pace", "quiet"},
}


@dataclass
class Database:
    client: Client
    device: str
    answers: dict
    tables: dict
    """Every released row, as it was before this version saw it."""

    def lookup(self):
        return autotune.lookup("study.sqlite", self.device)

    def finished(self):
        return [trial for trial in self.tables["trials"].values() if trial["status"]]


def databases(kind=""):
    names = [name for name in RECORDED if kind in name]
    assert names
    return pytest.mark.parametrize("database", names, indirect=True)


@pytest.fixture(scope="module")
def opencl_cpu():
    return homes.opencl_cpu(Client(RELEASES[0]))


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("APP_LOG", str(tmp_path / "runs.log"))
    for variable in homes.BUILD_VARIABLES:
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def database(request):
    release, name, answers = RECORDED[request.param]
    client, study = Client(release), name.partition("-")[0]
    client.take(study)
    home = request.getfixturevalue("opencl_cpu") if study == "kernel" else homes.host()
    load(release / f"{name}.sql", home)
    moved = json.dumps(answers).replace(homes.NOWHERE["name"], json.dumps(home["name"])[1:-1])
    return Database(client, home["name"], json.loads(moved), stored())


def load(dump, home):
    with closing(sqlite3.connect("study.sqlite")) as connection:
        connection.executescript(dump.read_text())
        homes.rehome(connection, home)


def stored():
    """Each table's rows by their key, with JSON decoded so that it too may gain keys."""

    def decoded(value):
        with suppress(ValueError):
            return json.loads(value) if isinstance(value, str) and value[:1] in "[{" else value
        return value

    tables = {}
    with closing(sqlite3.connect("study.sqlite")) as connection:
        connection.row_factory = sqlite3.Row
        listed = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'alembic_version'"
        for (table,) in connection.execute(listed).fetchall():
            columns = connection.execute(f"PRAGMA table_info({table})").fetchall()
            key = [column["name"] for column in columns if column["pk"]]
            tables[table] = {
                tuple(row[name] for name in key) or place: {n: decoded(row[n]) for n in dict(row)}
                for place, row in enumerate(connection.execute(f"SELECT * FROM {table}"))
            }
            tables[f"columns of {table}"] = {column["name"]: {} for column in columns}
    return tables


def settled(tables):
    """What must outlast a run. Of a trial that was still waiting, that is only what it is."""

    def kept(table, row):
        if table == "trials" and not row["status"]:
            return {name: row[name] for name in ("id", "search_id", "config")}
        if table == "races":  # Later finalists may join it, so its entrants are tested apart.
            row = {name: value for name, value in row.items() if name not in ("entrants", "trials")}
        return {name: value for name, value in row.items() if name not in LEARNED.get(table, ())}

    return {
        table: {key: kept(table, row) for key, row in rows.items()}
        for table, rows in tables.items()
    }


def assert_went_on(before, after):
    assert after["searches"].keys() == before["searches"].keys()
    assert after["expected"].keys() == before["expected"].keys()
    assert losses(settled(before), after) == []
    for key, race in before["races"].items():
        assert after["races"][key]["entrants"][: len(race["entrants"])] == race["entrants"]
    new = [sample for key, sample in after["samples"].items() if key not in before["samples"]]
    searched = {sample["trial_id"] for sample in new if sample["stage"] == "search"}
    finished = {trial["id"] for trial in before["trials"].values() if trial["status"]}
    passed = {trial["id"] for trial in after["trials"].values() if trial["status"] == "ok"}
    assert searched & finished == set()
    assert searched >= passed - finished
    assert all(trial["status"] for trial in after["trials"].values())


def without_prose(verdict):
    return {key: value for key, value in verdict.items() if key not in ("warnings", "phases_s")}


def program_runs():
    return Path("runs.log").read_text().split() if Path("runs.log").exists() else []


@databases()
def test_it_opens_whole_and_reads_as_it_did(database):
    client, status = database.client, database.answers["status"]
    confirmed = None if status["verdict"] == "unconfirmed" else status["best"]["config"]
    assert database.lookup() == confirmed, "before anything has upgraded it"
    assert stored() == database.tables
    for source in ("study.toml", "study.sqlite"):
        assert losses(without_prose(status), client.json("status", source)) == []
        assert losses(database.answers["trials"], client.json("trials", source)) == []
    result = autotune.open_result("study.toml")
    assert (result.verdict, result.config) == (status["verdict"], status["best"]["config"])
    assert len(result.trials()) == len(database.finished())
    assert len(result.samples()) == len(database.tables["samples"])
    client.command("report", "study.toml")
    assert is_page(Path("study.html"))
    assert database.lookup() == confirmed
    assert losses(database.tables, stored()) == []
    assert program_runs() == []


@databases()
@pytest.mark.parametrize("source", ["study.toml", "study.sqlite"])
def test_it_exports_the_same_line(database, source):
    for format in WINNER_FORMATS:
        released = database.answers["exports"][format]
        present = database.client.text("export", source, "--format", format)
        # BOINC reads a missing plan class as an empty one.
        released = released.replace("    <plan_class></plan_class>\n", "")
        if format == "header" and "-cl-mad-enable" in database.answers["exports"]["cmdline"]:
            released = with_macro(released, "AUTOTUNE_BUILD_OPTIONS", '"-cl-mad-enable"')
        if format == "json":
            released, present = without_prose(json.loads(released)), json.loads(present)
        assert losses(released, present, format) == []


@databases()
def test_it_resumes_without_searching_a_finished_trial_again(database):
    client = database.client
    done = client.command(*RUN, "--json")
    assert "Changed since" not in done.stdout + done.stderr
    assert losses(database.answers["resumed"], json.loads(done.stdout)) == []
    assert_went_on(database.tables, stored())
    # A rejected run leaves no sample, so only the program can tell that it was made again.
    rejected = [trial["config"] for trial in database.finished() if trial["status"] != "ok"]
    assert not {str(config.get("k")) for config in rejected} & set(program_runs())
    assert "reference" not in program_runs()
    assert client.text("export", "study.toml") == database.answers["resumed line"]
    assert database.lookup() == json.loads(done.stdout)["best"]["config"]


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_call_of_tune_kernel_resumes(release, opencl_cpu):
    load(release / "tune_kernel.sql", opencl_cpu)
    before, best = stored(), {"SPIN": 1, "WG": 16}
    assert autotune.lookup("study.sqlite", opencl_cpu["name"], {"n": 512}) == best
    result = tune_string(Client(release), string_arguments(512))
    assert result.config == best
    assert "Changed since" not in " ".join(result.warnings)
    assert_went_on(before, stored())


@databases("program-half")
def test_new_trials_are_held_to_the_stored_results(database, monkeypatch):
    # Were the baseline's results made again, they would drift too, and the new trials would pass.
    monkeypatch.setenv("APP_DRIFT", " drifted")
    done = database.client.command(*RUN, status=None)
    after, finished = stored(), {trial["id"] for trial in database.finished()}
    new = [trial for trial in after["trials"].values() if trial["id"] not in finished]
    assert "ok" not in [trial["status"] for trial in new]
    assert "drifted" in done.stderr + repr(after["trials"])
    assert after["expected"].keys() == database.tables["expected"].keys()
    assert losses(database.tables["expected"], after["expected"]) == []


@databases()
def test_the_dump_holds_what_its_name_says(database, request):
    name, tables = request.node.callspec.params["database"], database.tables
    counts, whole = database.answers["status"]["counts"], database.answers["resumed"]["counts"]
    assert (counts == whole) == name.endswith("finished")
    assert counts["ok"] and counts["wrong"]
    assert bool(tables["expected"]) == ("kernel" not in name)
    if name.endswith("program-finished"):
        assert counts["crashed"] and tables["hints"] and tables["races"]
