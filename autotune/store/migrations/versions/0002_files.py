"""Adds the files that a search was seen to read or write. An older search starts with none."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("PRAGMA user_version = 2")
    op.create_table(
        "files",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("search_id", sa.Integer(), sa.ForeignKey("searches.id"), nullable=False),
        sa.Column("path", sa.LargeBinary(), nullable=False),
        sa.Column("folder", sa.LargeBinary(), nullable=False),
        sa.Column("input", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text()),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.UniqueConstraint("search_id", "path", "folder"),
    )
    op.create_index("ix_files_search_id", "files", ["search_id"])
