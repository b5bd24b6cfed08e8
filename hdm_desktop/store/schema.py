"""The tables. A change here needs a migration; a test compares the two.

Sets of labels are stored as their keys joined by commas, so that a rename touches no read.
"""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)
Column = sa.Column[Any]


def _key() -> Column:
    return sa.Column("key", sa.Integer, primary_key=True)


def _id() -> Column:
    return sa.Column("id", sa.String(32), nullable=False, unique=True)


def _link(name: str, table: str, *, primary: bool = False, index: bool = False) -> Column:
    return sa.Column(name, sa.ForeignKey(f"{table}.key"), nullable=False, primary_key=primary, index=index)


def _required(kind: Any, *names: str) -> list[Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _named() -> list[Column]:
    return [
        _key(),
        _id(),
        *_required(sa.Text, "name"),
        sa.Column("folded", sa.Text, nullable=False, unique=True),
    ]


settings = sa.Table(
    "settings", metadata, sa.Column("name", sa.Text, primary_key=True), *_required(sa.JSON, "value")
)
# `same_as` is the key of the label that this one turned out to be. Its answers count as that label's.
labels = sa.Table("labels", metadata, *_named(), sa.Column("same_as", sa.Integer))
readers = sa.Table(
    "readers",
    metadata,
    *_named(),
    *_required(sa.Boolean, "active", "simulated", "retired", "available"),
    *_required(sa.Float, "cost"),
    sa.Column("capacity", sa.Integer),
    sa.Column("rating", sa.Float),
)
cases = sa.Table(
    "cases",
    metadata,
    *_named(),
    sa.Column("patient", sa.Text, nullable=False, index=True),
    *_required(sa.Float, "draw"),
    sa.Column("audit_rank", sa.Integer, index=True),
    sa.Column("for_everyone", sa.Boolean, nullable=False, index=True),
    sa.Column(
        "conflict", sa.Boolean, nullable=False, index=True
    ),  # two current answers contradict each other
    sa.Column("pinned", sa.ForeignKey("readers.key")),  # the reader to whom the lead gave it
)
# The ids of erased cases, and keyed digests by which a merge knows their images and patients.
erased = sa.Table("erased", metadata, sa.Column("id", sa.String(32), primary_key=True))
images = sa.Table(
    "images",
    metadata,
    _key(),
    _link("case", "cases", index=True),
    sa.Column("sha256", sa.String(64), nullable=False, unique=True),
    *_required(sa.Text, "path", "uid", "study", "patient", "body_part", "view", "date"),
    *_required(sa.Boolean, "scored"),
    sa.Column("identity", sa.Text),  # null where the header has not been read for it
)
sources = sa.Table(
    "sources",
    metadata,
    _link("case", "cases", primary=True),
    sa.Column("path", sa.Text, primary_key=True),
    *_required(sa.Boolean, "awaited"),
)

# Append-only: triggers refuse UPDATE and DELETE, and a row names the ids of those that it supersedes.
# The one exception is a case whose id is in `erased`.
reads = sa.Table(
    "reads",
    metadata,
    _key(),
    _id(),
    _link("case", "cases", index=True),
    _link("reader", "readers"),
    *_required(sa.Text, "asked", "present", "outcome", "other", "note", "origin", "actor", "at"),
    *_required(sa.Boolean, "aided", "acknowledged"),
    sa.Column("sides", sa.JSON(none_as_null=True)),
    sa.Column("boxes", sa.JSON(none_as_null=True)),
    sa.Column("advice", sa.JSON(none_as_null=True)),
    sa.Column("advice_shown_at", sa.Text),
    *_required(sa.Text, "supersedes"),
    *_required(sa.BigInteger, "rank"),
    sa.Column("seconds", sa.Float),  # for which the window had shown the image
    sa.Index("ix_reads_reader", "reader", "case", "aided"),
    sa.Index("ix_reads_order", "reader", "key"),
)
references = sa.Table(
    "reference_answers",
    metadata,
    _key(),
    _id(),
    _link("case", "cases", index=True),
    *_required(sa.Text, "asked", "present", "origin", "actor", "at"),
    *_required(sa.Text, "supersedes"),
    sa.Column("other", sa.Text),  # the other finding; null where none was asked for
)
rests_on = sa.Table(
    "rests_on",
    metadata,
    _link("reference", "reference_answers", primary=True),
    _link("read", "reads", primary=True),
)
events = sa.Table(
    "events",
    metadata,
    _key(),
    _id(),
    *_required(sa.Text, "at", "actor", "action"),
    *_required(sa.JSON, "detail"),
)
changes = sa.Table(
    "changes",
    metadata,
    _key(),
    _link("case", "cases", index=True),
    *_required(sa.Text, "decision", "other", "reason", "at"),
)

# When a reader was first shown advice on a case: from then on their reads of it are aided.
exposures = sa.Table(
    "exposures",
    metadata,
    _link("case", "cases", primary=True),
    _link("reader", "readers", primary=True),
    *_required(sa.Text, "at"),
)
drafts = sa.Table(
    "drafts",
    metadata,
    _link("case", "cases", primary=True),
    _link("reader", "readers", primary=True),
    *_required(sa.JSON, "answer"),
)
# Who may be asked for a case, who has passed it on, whose starter set it is in, and who has it offline.
eligible, passes, starters, handouts = (
    sa.Table(name, metadata, _link("case", "cases", primary=True), _link("reader", "readers", primary=True))
    for name in ("eligible", "passes", "starters", "handouts")
)
models = sa.Table(
    "models",
    metadata,
    _key(),
    *_required(sa.Text, "kind", "source", "revision", "preprocessing"),
    *_required(sa.Integer, "bits"),
    *_required(sa.Text, "classes"),
    sa.Column("labels", sa.JSON(none_as_null=True)),  # the keys of the labels that it scores, in order
    sa.Column("logits", sa.Boolean, nullable=False, default=False),  # else its scores lie from 0 to 1
)
scores = sa.Table(
    "scores",
    metadata,
    _link("model", "models", primary=True),
    _link("case", "cases", primary=True),
    *_required(sa.LargeBinary, "vector"),
)
guidance = sa.Table(
    "guidance",
    metadata,
    _link("case", "cases", primary=True),
    _link("label", "labels", primary=True),
    _link("model", "models", primary=True),
    sa.Column("prompt", sa.Text, primary_key=True),
    *_required(sa.Text, "in_favour", "against"),
    *_required(sa.Integer, "tokens"),
)
objections = sa.Table(
    "objections",
    metadata,
    _link("case", "cases", primary=True),
    _link("label", "labels", primary=True),
    _link("reader", "readers", primary=True),
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("side", "argument")),
    *_required(sa.Text, "at"),
)
# The set that an audit case had before its reference was known, for the drift alarm.
checks = sa.Table(
    "checks",
    metadata,
    _link("case", "cases", primary=True),
    *_required(sa.Text, "flagged"),
    *_required(sa.Float, "bound"),
)
fits = sa.Table(
    "fits",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    *_required(sa.String(32), "version"),
    *_required(sa.JSON, "facts"),
    *_required(sa.LargeBinary, "arrays"),
)

# Derived: rebuilt from the rest at any time.
profiles = sa.Table(
    "profiles",
    metadata,
    _link("reader", "readers", primary=True),
    *_required(sa.LargeBinary, "counts"),
    *_required(sa.Integer, "cases", "aided"),
)
routes = sa.Table(
    "routes",
    metadata,
    _link("case", "cases", primary=True),
    sa.Column("action", sa.Text, nullable=False, index=True),
    *_required(sa.Text, "unread_action"),
    sa.Column("reader", sa.ForeignKey("readers.key"), index=True),
    *_required(sa.Integer, "further_reads"),
)
# Apart from routes, so that a server can hide them from whoever has yet to sign.
decisions = sa.Table(
    "decisions",
    metadata,
    _link("case", "cases", primary=True),
    sa.Column("decision", sa.Text),
    sa.Column("probability", sa.Float),
    sa.Column("other", sa.Text, nullable=False, default=""),
)
# Whose read of which case settles nothing, because it was signed without looking.
set_aside = sa.Table(
    "set_aside", metadata, _link("case", "cases", primary=True), _link("reader", "readers", primary=True)
)
pending = sa.Table(
    "pending",
    metadata,
    _key(),
    sa.Column("case", sa.ForeignKey("cases.key")),
    sa.Column("signer", sa.ForeignKey("readers.key")),
    sa.Column("read_id", sa.String(32)),
)

# Used only on a server.
accounts = sa.Table(
    "accounts",
    metadata,
    sa.Column("role", sa.Text, primary_key=True),
    _link("reader", "readers"),
    *_required(sa.Boolean, "lead"),
)
leases = sa.Table(
    "leases",
    metadata,
    _link("case", "cases", primary=True),
    sa.Column("work", sa.Text, primary_key=True),
    *_required(sa.Text, "holder"),
    *_required(sa.Float, "until"),
)
pulse = sa.Table("pulse", metadata, sa.Column("name", sa.Text, primary_key=True), *_required(sa.Text, "beat"))
