"""The first format."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "erased",
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_erased"),
    )
    op.create_table(
        "events",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("detail", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_events"),
        sa.UniqueConstraint("id", name="uq_events_id"),
    )
    op.create_table(
        "fits",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.String(length=32), nullable=False),
        sa.Column("facts", sa.JSON(), nullable=False),
        sa.Column("arrays", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_fits"),
    )
    op.create_table(
        "labels",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("folded", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_labels"),
        sa.UniqueConstraint("folded", name="uq_labels_folded"),
        sa.UniqueConstraint("id", name="uq_labels_id"),
    )
    op.create_table(
        "models",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("revision", sa.Text(), nullable=False),
        sa.Column("preprocessing", sa.Text(), nullable=False),
        sa.Column("bits", sa.Integer(), nullable=False),
        sa.Column("labels", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("key", name="pk_models"),
    )
    op.create_table(
        "readers",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("folded", sa.Text(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.Column("available", sa.Boolean(), nullable=False),
        sa.Column("cost", sa.Float(), nullable=False),
        sa.Column("capacity", sa.Integer(), nullable=True),
        sa.Column("rating", sa.Float(), nullable=True),
        sa.PrimaryKeyConstraint("key", name="pk_readers"),
        sa.UniqueConstraint("folded", name="uq_readers_folded"),
        sa.UniqueConstraint("id", name="uq_readers_id"),
    )
    op.create_table(
        "settings",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_settings"),
    )
    op.create_table(
        "cases",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("folded", sa.Text(), nullable=False),
        sa.Column("patient", sa.Text(), nullable=False),
        sa.Column("draw", sa.Float(), nullable=False),
        sa.Column("audit_rank", sa.Integer(), nullable=True),
        sa.Column("for_everyone", sa.Boolean(), nullable=False),
        sa.Column("conflict", sa.Boolean(), nullable=False),
        sa.Column("pinned", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["pinned"], ["readers.key"], name="fk_cases_pinned"),
        sa.PrimaryKeyConstraint("key", name="pk_cases"),
        sa.UniqueConstraint("folded", name="uq_cases_folded"),
        sa.UniqueConstraint("id", name="uq_cases_id"),
    )
    op.create_index("ix_cases_audit_rank", "cases", ["audit_rank"], unique=False)
    op.create_index("ix_cases_conflict", "cases", ["conflict"], unique=False)
    op.create_index("ix_cases_for_everyone", "cases", ["for_everyone"], unique=False)
    op.create_index("ix_cases_patient", "cases", ["patient"], unique=False)
    op.create_table(
        "profiles",
        sa.Column("reader", sa.Integer(), nullable=False),
        sa.Column("counts", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["reader"], ["readers.key"], name="fk_profiles_reader"),
        sa.PrimaryKeyConstraint("reader", name="pk_profiles"),
    )
    op.create_table(
        "checks",
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("flagged", sa.Text(), nullable=False),
        sa.Column("bound", sa.Float(), nullable=False),
        sa.ForeignKeyConstraint(["case"], ["cases.key"], name="fk_checks_case"),
        sa.PrimaryKeyConstraint("case", name="pk_checks"),
    )
    op.create_table(
        "drafts",
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("reader", sa.Integer(), nullable=False),
        sa.Column("answer", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["case"], ["cases.key"], name="fk_drafts_case"),
        sa.ForeignKeyConstraint(["reader"], ["readers.key"], name="fk_drafts_reader"),
        sa.PrimaryKeyConstraint("case", "reader", name="pk_drafts"),
    )
    op.create_table(
        "eligible",
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("reader", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["case"], ["cases.key"], name="fk_eligible_case"),
        sa.ForeignKeyConstraint(["reader"], ["readers.key"], name="fk_eligible_reader"),
        sa.PrimaryKeyConstraint("case", "reader", name="pk_eligible"),
    )
    op.create_table(
        "exposures",
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("reader", sa.Integer(), nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["case"], ["cases.key"], name="fk_exposures_case"),
        sa.ForeignKeyConstraint(["reader"], ["readers.key"], name="fk_exposures_reader"),
        sa.PrimaryKeyConstraint("case", "reader", name="pk_exposures"),
    )
    op.create_table(
        "guidance",
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("label", sa.Integer(), nullable=False),
        sa.Column("model", sa.Integer(), nullable=False),
        sa.Column("prompt", sa.Text(), nullable=False),
        sa.Column("in_favour", sa.Text(), nullable=False),
        sa.Column("against", sa.Text(), nullable=False),
        sa.Column("tokens", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["case"], ["cases.key"], name="fk_guidance_case"),
        sa.ForeignKeyConstraint(["label"], ["labels.key"], name="fk_guidance_label"),
        sa.ForeignKeyConstraint(["model"], ["models.key"], name="fk_guidance_model"),
        sa.PrimaryKeyConstraint("case", "label", "model", "prompt", name="pk_guidance"),
    )
    op.create_table(
        "handouts",
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("reader", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["case"], ["cases.key"], name="fk_handouts_case"),
        sa.ForeignKeyConstraint(["reader"], ["readers.key"], name="fk_handouts_reader"),
        sa.PrimaryKeyConstraint("case", "reader", name="pk_handouts"),
    )
    op.create_table(
        "images",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.String(length=64), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("patient", sa.Text(), nullable=False),
        sa.Column("body_part", sa.Text(), nullable=False),
        sa.Column("view", sa.Text(), nullable=False),
        sa.Column("date", sa.Text(), nullable=False),
        sa.Column("scored", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["case"], ["cases.key"], name="fk_images_case"),
        sa.PrimaryKeyConstraint("key", name="pk_images"),
        sa.UniqueConstraint("sha256", name="uq_images_sha256"),
    )
    op.create_index("ix_images_case", "images", ["case"], unique=False)
    op.create_table(
        "objections",
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("label", sa.Integer(), nullable=False),
        sa.Column("reader", sa.Integer(), nullable=False),
        sa.Column("side", sa.Text(), nullable=False),
        sa.Column("argument", sa.Text(), nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["case"], ["cases.key"], name="fk_objections_case"),
        sa.ForeignKeyConstraint(["label"], ["labels.key"], name="fk_objections_label"),
        sa.ForeignKeyConstraint(["reader"], ["readers.key"], name="fk_objections_reader"),
        sa.PrimaryKeyConstraint("case", "label", "reader", "side", "argument", name="pk_objections"),
    )
    op.create_table(
        "passes",
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("reader", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["case"], ["cases.key"], name="fk_passes_case"),
        sa.ForeignKeyConstraint(["reader"], ["readers.key"], name="fk_passes_reader"),
        sa.PrimaryKeyConstraint("case", "reader", name="pk_passes"),
    )
    op.create_table(
        "reads",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("reader", sa.Integer(), nullable=False),
        sa.Column("asked", sa.Text(), nullable=False),
        sa.Column("present", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("other", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.Column("aided", sa.Boolean(), nullable=False),
        sa.Column("acknowledged", sa.Boolean(), nullable=False),
        sa.Column("sides", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("boxes", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("advice", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("advice_shown_at", sa.Text(), nullable=True),
        sa.Column("supersedes", sa.Text(), nullable=False),
        sa.Column("rank", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["case"], ["cases.key"], name="fk_reads_case"),
        sa.ForeignKeyConstraint(["reader"], ["readers.key"], name="fk_reads_reader"),
        sa.PrimaryKeyConstraint("key", name="pk_reads"),
        sa.UniqueConstraint("id", name="uq_reads_id"),
    )
    op.create_index("ix_reads_case", "reads", ["case"], unique=False)
    op.create_index("ix_reads_reader", "reads", ["reader", "case", "aided"], unique=False)
    op.create_table(
        "reference_answers",
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("asked", sa.Text(), nullable=False),
        sa.Column("present", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.Column("supersedes", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["case"], ["cases.key"], name="fk_reference_answers_case"),
        sa.PrimaryKeyConstraint("key", name="pk_reference_answers"),
        sa.UniqueConstraint("id", name="uq_reference_answers_id"),
    )
    op.create_index("ix_reference_answers_case", "reference_answers", ["case"], unique=False)
    op.create_table(
        "routes",
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("unread_action", sa.Text(), nullable=False),
        sa.Column("reader", sa.Integer(), nullable=True),
        sa.Column("further_reads", sa.Integer(), nullable=False),
        sa.Column("decision", sa.Text(), nullable=True),
        sa.Column("probability", sa.Float(), nullable=True),
        sa.ForeignKeyConstraint(["case"], ["cases.key"], name="fk_routes_case"),
        sa.ForeignKeyConstraint(["reader"], ["readers.key"], name="fk_routes_reader"),
        sa.PrimaryKeyConstraint("case", name="pk_routes"),
    )
    op.create_index("ix_routes_action", "routes", ["action"], unique=False)
    op.create_index("ix_routes_reader", "routes", ["reader"], unique=False)
    op.create_table(
        "scores",
        sa.Column("model", sa.Integer(), nullable=False),
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["case"], ["cases.key"], name="fk_scores_case"),
        sa.ForeignKeyConstraint(["model"], ["models.key"], name="fk_scores_model"),
        sa.PrimaryKeyConstraint("model", "case", name="pk_scores"),
    )
    op.create_table(
        "starters",
        sa.Column("case", sa.Integer(), nullable=False),
        sa.Column("reader", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["case"], ["cases.key"], name="fk_starters_case"),
        sa.ForeignKeyConstraint(["reader"], ["readers.key"], name="fk_starters_reader"),
        sa.PrimaryKeyConstraint("case", "reader", name="pk_starters"),
    )
    op.create_table(
        "rests_on",
        sa.Column("reference", sa.Integer(), nullable=False),
        sa.Column("read", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["read"], ["reads.key"], name="fk_rests_on_read"),
        sa.ForeignKeyConstraint(["reference"], ["reference_answers.key"], name="fk_rests_on_reference"),
        sa.PrimaryKeyConstraint("reference", "read", name="pk_rests_on"),
    )
    if op.get_bind().dialect.name != "sqlite":
        return  # a server gets its triggers from guard.py
    for table in ("reads", "reference_answers", "events"):
        kept = 'WHEN NOT EXISTS (SELECT 1 FROM erased JOIN cases USING (id) WHERE cases.key = OLD."case")'
        for change, when in (("update", ""), ("delete", "" if table == "events" else kept)):
            op.execute(
                f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} {when} "
                f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
            )
