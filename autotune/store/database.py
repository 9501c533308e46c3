"""Opens a database: one writer under a lock, any number of readers, and no harm to a stranger."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
import sqlalchemy as sa
from filelock import FileLock, Timeout
from sqlalchemy.engine import ExceptionContext

from autotune.errors import StoreError
from autotune.store import migrations, schema
from autotune.store.uri import database_uri

BUSY_TIMEOUT_S = 60
# Write-ahead logging needs shared memory, which these cannot give.
_NETWORK_FILESYSTEMS = (
    "nfs",
    "cifs",
    "smb",
    "fuse",
    "lustre",
    "gpfs",
    "beegfs",
    "ceph",
    "9p",
    "afs",
)
_ADVICE = {
    "SQLITE_FULL": "free some space and run again; every finished trial is kept",
    "SQLITE_IOERR": "the disk may be full; mend that and run again, every finished trial is kept",
    "SQLITE_READONLY": "make it writable, or choose another with --db",
    "SQLITE_CANTOPEN": "check its permissions, or choose another with --db",
    "SQLITE_NOTADB": "it is left as it is; choose another with --db",
    "SQLITE_CORRUPT": "it is left as it is; sqlite3's .recover may save its trials",
}


@contextmanager
def reading(path: Path) -> Iterator[sa.Connection]:
    """One consistent view, also while a run is writing.

    A database of an older format is upgraded as a copy, because it may be read-only or in use.
    """
    if not path.is_file() or not path.stat().st_size:
        raise StoreError(f"there is no database {path} yet; `autotune run` makes it")
    outdated = _revision(path) != schema.REVISIONS[-1]
    connect = partial(_copy_in_memory if outdated else _connect, path, _reading_mode(path))
    with _engine(path, connect, "BEGIN") as engine, engine.connect() as connection:
        if outdated:
            migrations.upgrade(connection)
        yield connection


@contextmanager
def writing(path: Path, *, durable: bool = True, shared: bool = False) -> Iterator[sa.Engine]:
    """Without `durable`, commits survive a killed process but not a power cut.

    A `shared` database gets single transactions from many processes. Each waits for its turn, and
    neither reads the whole file to check it nor changes its journal.
    """
    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path = path.resolve()
            if path.exists() and path.stat().st_size:
                _revision(path)  # before a lock file appears beside a stranger's file
            stack.enter_context(FileLock(f"{path}.lock", timeout=BUSY_TIMEOUT_S if shared else 0.5))
            if not path.exists() or not path.stat().st_size:
                _create(path)
        except Timeout:
            raise StoreError(
                f"another autotune is writing to {path}; wait for it, follow it with "
                "`autotune status`, or choose another database with --db"
            ) from None
        except OSError as error:
            raise StoreError(
                f"cannot write {path}: {error.strerror}; choose another with --db"
            ) from None
        outdated = _revision(path, check=not shared) != schema.REVISIONS[-1]
        if not os.access(path, os.W_OK) or not path.stat().st_mode & 0o222:
            raise StoreError(f"{path} is read-only; {_ADVICE['SQLITE_READONLY']}")
        pragmas = [f"synchronous = {'FULL' if durable else 'NORMAL'}"]
        if not shared and not _on_network(path):
            pragmas.append("journal_mode = WAL")
            stack.callback(_leave_as_one_file, path)
        engine = stack.enter_context(
            _engine(path, partial(_connect, path, "rw", *pragmas), "BEGIN IMMEDIATE")
        )
        if outdated:
            with engine.begin() as connection:
                migrations.upgrade(connection)
        yield engine


def _connect(path: Path, mode: str, *pragmas: str) -> sqlite3.Connection:
    uri = database_uri(path, mode)
    # The driver's own transactions leave out DDL and SELECT, so SQLAlchemy issues BEGIN instead.
    connection = sqlite3.connect(uri, BUSY_TIMEOUT_S, uri=True, isolation_level=None)
    for pragma in ("foreign_keys = ON", *pragmas):
        connection.execute(f"PRAGMA {pragma}")
    return connection


def _copy_in_memory(path: Path, mode: str) -> sqlite3.Connection:
    copy = sqlite3.connect(":memory:", isolation_level=None)
    with closing(_connect(path, mode)) as original:
        original.backup(copy)
    return copy


@contextmanager
def _engine(
    path: Path, connect: Callable[[], sqlite3.Connection], begin: str
) -> Iterator[sa.Engine]:
    def explain(context: ExceptionContext) -> None:
        if isinstance(context.original_exception, sqlite3.DatabaseError):
            raise _explained(path, context.original_exception) from None

    engine = sa.create_engine(
        "sqlite://",
        creator=connect,
        poolclass=sa.QueuePool,
        json_serializer=partial(json.dumps, allow_nan=False),
    )
    sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
    sa.event.listen(engine, "handle_error", explain)
    try:
        yield engine
    finally:
        engine.dispose()


def _explained(path: Path, error: sqlite3.Error) -> StoreError:
    code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
    return StoreError("; ".join(filter(None, [f"{path}: {error}", _ADVICE.get(code)])))


def _reading_mode(path: Path) -> str:
    """A journal that a killed writer left must be rolled back before anything can be read."""
    return "rw" if Path(f"{path}-journal").exists() else "ro"


def _revision(path: Path, *, check: bool = False) -> str:
    try:
        with closing(_connect(path, _reading_mode(path))) as connection:
            if connection.execute("PRAGMA application_id").fetchone() != (schema.APPLICATION_ID,):
                raise StoreError(f"{path} is not an autotune database; {_ADVICE['SQLITE_NOTADB']}")
            (revision,) = connection.execute(
                "SELECT max(version_num) FROM alembic_version"
            ).fetchone()
            (number,) = connection.execute("PRAGMA user_version").fetchone()
            if revision not in schema.REVISIONS or number > len(schema.REVISIONS):
                raise StoreError(f"{path} was written by a newer autotune; upgrade to open it")
            if check and connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise StoreError(f"{path} is corrupt; {_ADVICE['SQLITE_CORRUPT']}")
    except sqlite3.Error as error:
        raise _explained(path, error) from None
    return str(revision)


def _create(path: Path) -> None:
    """Under another name until it is whole. A test holds this equal to the migrations."""
    partial_path = Path(f"{path}-new")
    for suffix in ("-new", "-new-journal", "-wal", "-shm", "-journal"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)
    connect = partial(_connect, partial_path, "rwc")
    with _engine(partial_path, connect, "BEGIN") as engine, engine.begin() as connection:
        schema.metadata.create_all(connection)
        for statement in (
            f"PRAGMA application_id = {schema.APPLICATION_ID}",
            f"PRAGMA user_version = {len(schema.REVISIONS)}",
            "CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)",
            f"INSERT INTO alembic_version VALUES ('{schema.REVISIONS[-1]}')",
        ):
            connection.exec_driver_sql(statement)
    partial_path.replace(path)


def _on_network(path: Path) -> bool:
    mounts = [m for m in psutil.disk_partitions(all=True) if path.is_relative_to(m.mountpoint)]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return (
        nearest is None
        or nearest.fstype.startswith(_NETWORK_FILESYSTEMS)
        or "remote" in nearest.opts
    )


def _leave_as_one_file(path: Path) -> None:
    """So that a copy is complete and a read-only folder can be read. A reader may prevent it."""
    with suppress(sqlite3.Error):
        _connect(path, "rw", "busy_timeout = 200", "journal_mode = DELETE").close()
