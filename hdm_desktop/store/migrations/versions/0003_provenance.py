"""Where images came from and whose they are, what reads rest on, and the settled answers that changed."""

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _link(table: str, column: str, target: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{target}.key"], name=f"fk_{table}_{column}")


def upgrade() -> None:
    op.add_column("images", sa.Column("identity", sa.Text()))
    op.add_column("labels", sa.Column("same_as", sa.Integer()))
    op.add_column("models", sa.Column("logits", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("reads", sa.Column("seconds", sa.Float()))
    op.add_column("reference_answers", sa.Column("other", sa.Text()))
    op.add_column("decisions", sa.Column("other", sa.Text(), nullable=False, server_default=""))
    op.create_index("ix_reads_order", "reads", ["reader", "key"])
    op.create_table(
        "sources",
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("awaited", sa.Boolean(), nullable=False),
        _link("sources", "case", "cases"),
        sa.PrimaryKeyConstraint("case", "path", name="pk_sources"),
    )
    op.create_table(
        "set_aside",
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("reader", sa.Integer(), nullable=False),
        _link("set_aside", "case", "cases"),
        _link("set_aside", "reader", "readers"),
        sa.PrimaryKeyConstraint("case", "reader", name="pk_set_aside"),
    )
    op.create_table(
        "changes",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("decision", sa.Text(), nullable=False),
        sa.Column("other", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        _link("changes", "case", "cases"),
        sa.PrimaryKeyConstraint("key", name="pk_changes"),
    )
    op.create_index("ix_changes_case", "changes", ["case"])
    # A copy is named by its hash, so where it came from is not known.
    op.execute(
        'INSERT INTO sources SELECT DISTINCT "case", path, false FROM images '
        "WHERE path <> './images/' || sha256"
    )
    _find_logits()
    # An import may have replaced an answer of a higher rank. The next rebuild clears the flags that are none.
    op.execute(
        "UPDATE cases SET conflict = true WHERE key IN ("
        "SELECT \"case\" FROM reference_answers WHERE supersedes <> '' "
        "UNION SELECT \"case\" FROM reads WHERE supersedes <> '' AND origin = 'imported')"
    )
    _note_answers_so_far()
    op.execute("DELETE FROM fits WHERE name = 'team'")
    # A row with no case stands for the whole project. A new store has none yet.
    op.execute("INSERT INTO pending (\"case\") SELECT CAST(NULL AS INTEGER) FROM settings WHERE name = 'id'")


def _note_answers_so_far() -> None:
    """The imported ones among them were matched to images by file name alone."""
    store = op.get_bind()
    last = [
        store.scalar(sa.text(f"SELECT max(key) FROM {table}")) or 0
        for table in ("reads", "reference_answers")
    ]
    if any(last):
        settings = sa.table("settings", sa.column("name"), sa.column("value", sa.JSON))
        value = {"reads": last[0], "references": last[1]}
        store.execute(settings.insert().values(name="matched_by_name", value=value))


def _find_logits() -> None:
    """A model gives logits if any of its scores lies outside 0 to 1."""
    store = op.get_bind()
    models = sa.table(
        "models", sa.column("key"), sa.column("labels", sa.JSON), sa.column("logits", sa.Boolean)
    )
    for key, labels in store.execute(sa.select(models.c.key, models.c.labels)).all():
        if not labels:
            continue
        heads = sa.text("SELECT substr(vector, 1, :size) FROM scores WHERE model = :key")
        found = store.scalars(heads, {"size": 4 * len(labels), "key": key})
        scores = np.frombuffer(b"".join(found), "<f4")
        if ((scores < 0) | (scores > 1)).any():
            store.execute(models.update().where(models.c.key == key).values(logits=True))
