import resource
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import autotune
from autotune.errors import StoreError
from autotune.store import database, migrations, schema


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_the_migrations_and_a_new_database_have_the_same_format(tmp_path):
    engine = sa.create_engine(f"sqlite:///{tmp_path}/migrated.sqlite")
    with engine.begin() as connection:
        migrations.upgrade(connection)
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    engine.dispose()
    with database.writing(tmp_path / "deep" / "new.sqlite"):
        pass
    for marker in ("PRAGMA application_id", "PRAGMA user_version", "SELECT * FROM alembic_version"):
        assert sql(tmp_path / "migrated.sqlite", marker) == sql(
            tmp_path / "deep/new.sqlite", marker
        )


@pytest.mark.parametrize("revision", schema.REVISIONS)
def test_a_database_of_each_format_opens_whole(tmp_path, revision):
    path = tmp_path / "old.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((Path(__file__).parent / f"format-{revision}.sql").read_text())
    result = autotune.open_result(path)
    assert (result.verdict, result.export()) == ("winner", "-k 1\n")
    assert result.to_dict()["counts"] == {"ok": 2, "wrong": 1}


def test_a_finished_database_is_one_file_that_plain_sql_reads(counted_program):
    autotune.run("study.toml")
    files = {path.name for path in counted_program.path.glob("study.sqlite*")}
    assert files - {"study.sqlite.lock"} == {"study.sqlite"}
    join = "FROM samples JOIN trials ON trials.id = trial_id"
    rows = sql(
        "study.sqlite", f"SELECT json_extract(config, '$.k'), time_s {join} ORDER BY samples.id"
    )
    assert rows == [(int(k), 1000 * float(k)) for k in counted_program.lines("runs.log")]


def overwrite_a_page(path):
    content = bytearray(path.read_bytes())
    (page,) = sql(path, "SELECT rootpage FROM sqlite_master WHERE name = 'trials'")[0]
    content[(page - 1) * 4096 : page * 4096] = b"\xff" * 4096
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("abuse", "message"),
    [
        (lambda path: path.write_text("notes " * 100), "not a database"),
        (
            lambda path: (path.unlink(), sql(path, "CREATE TABLE mine (a)")),
            "not an autotune database",
        ),
        (
            lambda path: sql(path, "UPDATE alembic_version SET version_num = '9999'"),
            "newer autotune",
        ),
        (lambda path: path.chmod(0o444), "read-only"),
        (overwrite_a_page, "corrupt|malformed"),
    ],
)
def test_an_unusable_database_is_explained_and_not_harmed(timed_program, abuse, message):
    autotune.run("study.toml", trials=2, confirm=False)
    path = timed_program.path / "study.sqlite"
    abuse(path)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=message):
        autotune.run("study.toml")
    assert path.read_bytes() == before


def test_a_full_disk_stops_the_run_and_loses_nothing(timed_program):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    timed_program.edit("study.toml", "[5, 4, 3, 2, 1]", "{ min = 1, max = 40 }")
    error = timed_program.autotune("run", "study.toml", status=2, preexec_fn=small_disk).stderr
    assert "full" in error
    assert 0 < autotune.open_result("study.toml").to_dict()["counts"]["ok"] < 40
    assert autotune.run("study.toml").to_dict()["counts"] == {"ok": 40}
