"""What a PostgreSQL server itself lets each role see and do. A lead may do anything but change the past."""

from dataclasses import dataclass
from pathlib import Path

from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import metadata

# In a subquery, a function is called once for the statement rather than for each row.
_LEAD, _ME = "(SELECT i_lead())", "(SELECT my_key())"
_MEMBER, _OWN, _SIGNED = f"{_ME} IS NOT NULL", f"reader = {_ME}", 'i_signed("case")'
_BY_ME = f"actor = (SELECT name FROM readers WHERE key = {_ME})"
_MY_LEASE = f"work = 'read' AND holder = {_ME}::text"
APPEND_ONLY = ("reads", "reference_answers", "events")


@dataclass(frozen=True)
class Rights:
    """A reader's, as conditions on a row. `become` is what an updated row must meet, if not `update`."""

    select: str = _MEMBER
    insert: str = "false"
    update: str = "false"
    delete: str = "false"
    become: str = ""


# Any other table, a reader may only look at.
RIGHTS = {
    "reads": Rights(f"{_OWN} OR {_SIGNED}", f"{_OWN} AND {_BY_ME} AND origin = 'signed'"),
    # These kinds of reference only restate reads, and count for nothing unless the reads bear them out.
    "reference_answers": Rights(
        _SIGNED,
        f"""{_SIGNED} AND {_BY_ME} AND origin IN ('audit', 'solo') AND NOT has_entered_reference("case")
        AND asked || present ~ '^[0-9,]*$'""",
    ),
    "rests_on": Rights(
        "EXISTS (SELECT FROM reference_answers WHERE key = reference)",
        f"EXISTS (SELECT FROM reference_answers WHERE key = reference AND {_BY_ME})",
    ),
    "decisions": Rights(_SIGNED, _SIGNED, _SIGNED),
    "checks": Rights(_SIGNED, _SIGNED),
    "changes": Rights(_SIGNED, _SIGNED),
    "set_aside": Rights(_SIGNED),
    "routes": Rights(_MEMBER, _SIGNED, f"{_OWN} OR {_SIGNED}", become=f"reader IS NULL OR {_SIGNED}"),
    "events": Rights(_BY_ME, _BY_ME),
    "exposures": Rights(_OWN, _OWN),
    "drafts": Rights(_OWN, _OWN, _OWN, _OWN),
    "objections": Rights(_OWN, _OWN, delete=_OWN),
    "passes": Rights(_MEMBER, _OWN),
    "pending": Rights(
        _MEMBER,
        f"{_MEMBER} AND (read_id IS NULL OR EXISTS (SELECT FROM reads WHERE id = read_id AND {_OWN}))",
        delete=_SIGNED,
    ),
    "leases": Rights(
        _MEMBER, _MY_LEASE, f"{_MY_LEASE} OR until < extract(epoch FROM now())::float8", _MY_LEASE, _MY_LEASE
    ),
    **dict.fromkeys(("profiles", "guidance", "pulse"), Rights(_MEMBER, _MEMBER, _MEMBER)),
}


def install(tx: Tx) -> None:
    """Rights go to PUBLIC and rows to accounts, so that a lead can admit a role without owning the tables."""
    script = [
        Path(__file__).with_suffix(".sql").read_text("utf-8"),
        "GRANT USAGE ON SCHEMA hdm TO PUBLIC",
        "GRANT USAGE ON ALL SEQUENCES IN SCHEMA hdm TO PUBLIC",
        "GRANT SELECT ON alembic_version TO PUBLIC",
    ]
    for table in metadata.tables:
        rights = RIGHTS.get(table, Rights())
        script += [
            f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY",
            f"GRANT SELECT, INSERT, UPDATE, DELETE ON {table} TO PUBLIC",
        ]
        for action, rule in {
            "SELECT": f"USING ({_LEAD} OR {rights.select})",
            "INSERT": f"WITH CHECK ({_LEAD} OR {rights.insert})",
            "UPDATE": f"USING ({_LEAD} OR {rights.update}) WITH CHECK ({_LEAD} OR {rights.become or rights.update})",
            "DELETE": f"USING ({_LEAD} OR {rights.delete})",
        }.items():
            policy = f"may_{action.lower()} ON {table}"
            script += [f"DROP POLICY IF EXISTS {policy}", f"CREATE POLICY {policy} FOR {action} {rule}"]
    for table in APPEND_ONLY:
        for name, when, each in (
            ("kept", "UPDATE OR DELETE", "ROW"),
            ("kept_whole", "TRUNCATE", "STATEMENT"),
        ):
            trigger = f"{name} BEFORE {when} ON {table} FOR EACH {each}"
            script.append(f"CREATE OR REPLACE TRIGGER {trigger} EXECUTE FUNCTION refuse_change()")
        script.append(f"REVOKE UPDATE ON {table} FROM PUBLIC")
    tx.exec_driver_sql(";\n".join(script))
