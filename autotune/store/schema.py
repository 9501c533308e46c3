"""The tables, as docs/database.md describes them. A change here needs a migration."""

import sqlalchemy as sa

REVISIONS = ("0001", "0002", "0003")
"""Every format, oldest first; each is a file in migrations/versions."""
APPLICATION_ID = 0x41544E45

metadata = sa.MetaData()


def _owner(name: str, table: str, *, index: bool = True) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, sa.ForeignKey(f"{table}.id"), nullable=False, index=index)


searches = sa.Table(
    "searches",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("fingerprint", sa.Text, nullable=False, unique=True),
    sa.Column("parts", sa.JSON, nullable=False),
    sa.Column("device", sa.JSON, nullable=False),
    sa.Column("problem", sa.JSON, nullable=False),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("study", sa.JSON, nullable=False),
    sa.Column("parameters", sa.JSON, nullable=False),
    sa.Column("space", sa.JSON, nullable=False),
    sa.Column("verdict", sa.JSON, nullable=False),
)

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _owner("search_id", "searches"),
    sa.Column("started_at", sa.Float, nullable=False),
    sa.Column("ended_at", sa.Float),
    sa.Column("ending", sa.Text),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("system", sa.JSON, nullable=False),
    sa.Column("phases", sa.JSON, nullable=False),
)

trials = sa.Table(
    "trials",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _owner("search_id", "searches"),
    sa.Column("config", sa.Text, nullable=False),
    sa.Column("status", sa.Text),
    sa.Column("reason", sa.Text),
    sa.Column("log", sa.Text),
    sa.Column("summary", sa.JSON, nullable=False),
    sa.Column("runs", sa.Integer, nullable=False),
    sa.Column("checks", sa.JSON, nullable=False),
    sa.Column("pace", sa.Float, nullable=False),
    sa.Column("quiet", sa.Boolean, nullable=False),
    sa.Column("cut_by", sa.Integer, sa.ForeignKey("trials.id")),
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("running", sa.Boolean, nullable=False),
    sa.Column("deaths", sa.Integer, nullable=False),
    sa.Column("started_at", sa.Float, nullable=False),
    sa.UniqueConstraint("search_id", "config"),
    sa.Index("ix_trials_status", "search_id", "status"),
)

races = sa.Table(
    "races",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _owner("search_id", "searches"),
    sa.Column("terms", sa.Text, nullable=False),
    sa.Column("entrants", sa.JSON, nullable=False),
    sa.Column("trials", sa.Integer, nullable=False),
    sa.Column("compared", sa.Boolean, nullable=False),
    sa.Column("finished", sa.Boolean, nullable=False),
)

samples = sa.Table(
    "samples",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _owner("trial_id", "trials"),
    _owner("run_id", "runs", index=False),
    sa.Column("stage", sa.Text, nullable=False),
    sa.Column("race_id", sa.Integer, sa.ForeignKey("races.id"), index=True),
    sa.Column("round", sa.Integer),
    sa.Column("worker", sa.Text, nullable=False),
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("warmup", sa.Boolean, nullable=False),
    sa.Column("time_s", sa.Float, nullable=False),
    sa.Column("measurements", sa.JSON, nullable=False),
    sa.Column("at", sa.Float, nullable=False),
)

readings = sa.Table(
    "readings",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _owner("run_id", "runs"),
    _owner("trial_id", "trials", index=False),
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("time_s", sa.Float, nullable=False),
    sa.Column("pace", sa.Float, nullable=False),
    sa.Column("at", sa.Float, nullable=False),
)

telemetry = sa.Table(
    "telemetry",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _owner("run_id", "runs"),
    _owner("trial_id", "trials", index=False),
    sa.Column("sensors", sa.JSON, nullable=False),
    sa.Column("at", sa.Float, nullable=False),
)

expected = sa.Table(
    "expected",
    metadata,
    sa.Column("search_id", sa.Integer, sa.ForeignKey("searches.id"), primary_key=True),
    sa.Column("input", sa.Text, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

files = sa.Table(
    "files",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _owner("search_id", "searches"),
    sa.Column("path", sa.LargeBinary, nullable=False),
    sa.Column("folder", sa.LargeBinary, nullable=False),
    sa.Column("input", sa.Text, nullable=False),
    sa.Column("digest", sa.Text),
    sa.Column("stamp", sa.Text, nullable=False),
    sa.UniqueConstraint("search_id", "path", "folder"),
)

portfolios = sa.Table(
    "portfolios",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("device", sa.Text, nullable=False),
    sa.Column("terms", sa.Text, nullable=False),
    sa.Column("content", sa.JSON, nullable=False),
    sa.UniqueConstraint("device", "terms"),
)

hints = sa.Table(
    "hints",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("config", sa.Text, nullable=False),
    sa.Column("time_s", sa.Float, nullable=False),
    sa.Column("cpu_s", sa.Float),
    sa.Column("wrong", sa.Boolean, nullable=False),
)
