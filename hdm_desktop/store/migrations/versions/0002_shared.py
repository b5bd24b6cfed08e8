"""What a store on a server needs, and the classes of plugins' models."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _link(table: str, column: str, target: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{target}.key"], name=f"fk_{table}_{column}")


def upgrade() -> None:
    op.add_column("models", sa.Column("classes", sa.Text(), nullable=False, server_default=""))
    for column, condition in (("cases", ""), ("aided", "AND reads.aided")):
        op.add_column("profiles", sa.Column(column, sa.Integer(), nullable=False, server_default="0"))
        op.execute(
            f'UPDATE profiles SET {column} = (SELECT count(DISTINCT "case") FROM reads '
            f"WHERE reads.reader = profiles.reader {condition})"
        )
    op.create_table(
        "decisions",
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("decision", sa.Text()),
        sa.Column("probability", sa.Float()),
        _link("decisions", "case", "cases"),
        sa.PrimaryKeyConstraint("case", name="pk_decisions"),
    )
    op.execute('INSERT INTO decisions SELECT "case", decision, probability FROM routes')
    op.drop_column("routes", "decision")
    op.drop_column("routes", "probability")
    op.create_table(
        "pending",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("case", sa.Integer()),
        sa.Column("signer", sa.Integer()),
        sa.Column("read_id", sa.String(32)),
        _link("pending", "case", "cases"),
        _link("pending", "signer", "readers"),
        sa.PrimaryKeyConstraint("key", name="pk_pending"),
    )
    op.create_table(
        "leases",
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("work", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("until", sa.Float(), nullable=False),
        _link("leases", "case", "cases"),
        sa.PrimaryKeyConstraint("case", "work", name="pk_leases"),
    )
    op.create_table(
        "accounts",
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("reader", sa.Integer(), nullable=False),
        sa.Column("lead", sa.Boolean(), nullable=False),
        _link("accounts", "reader", "readers"),
        sa.PrimaryKeyConstraint("role", name="pk_accounts"),
    )
    op.create_table(
        "pulse",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("beat", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_pulse"),
    )
