"""What the server itself refuses to a role that owns nothing and bypasses the program."""

import uuid

import psycopg
import pytest

from hdm_desktop.domain.errors import HdmError, SignInNeeded
from hdm_desktop.domain.records import Answer
from hdm_desktop.store.schema import metadata
from hdm_desktop.workflow import advising, exporting, keeping, reading, signing
from hdm_desktop.workflow import team as staff

ADD = """INSERT INTO reads (id, "case", reader, asked, present, outcome, other, note, origin, actor, at, aided,
    acknowledged, supersedes, rank) SELECT %s, %s, key, '1,2,3,4', '1', 'answered', '', '', %s, %s, '1999',
    false, false, '', 0 FROM readers WHERE name = %s"""
TELLING = ("reads", "reference_answers", "decisions", "drafts", "exposures", "checks")


def add_read(sql, case, reader, actor=None, origin="signed"):
    sql.execute(ADD, [uuid.uuid4().hex, case, origin, actor or reader, reader])


def seen(sql, case):
    found = {t: sql.execute(f'SELECT FROM {t} WHERE "case" = %s', [case]).rowcount for t in TELLING}
    return {table: rows for table, rows in found.items() if rows}


@pytest.fixture
def read_by_ana(team):
    lead, ana, _, made = team
    key = advising.find_case(lead, made.names[-1])
    signing.sign(ana, key, Answer(("red",)), reading.open_case(ana, key).advice)
    signing.keep_draft(ana, key, Answer(("white",)))
    return key


def test_a_colleagues_answer_shows_only_after_a_committed_read_of_ones_own(team, department, read_by_ana):
    with department.sql(team[0], "bo", autocommit=False) as bo:
        assert seen(bo, read_by_ana) == {}
        with bo.transaction():  # a savepoint, whose rows have a transaction id of their own
            add_read(bo, read_by_ana, "bo")
        assert seen(bo, read_by_ana) == {"reads": 1}
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            bo.execute("DELETE FROM signing")
        bo.rollback()
        add_read(bo, read_by_ana, "bo")
        bo.commit()
        assert seen(bo, read_by_ana) == {"reads": 2, "decisions": 1}


def test_a_reader_cannot_forge_or_change_reads_or_raise_themselves(team, department, read_by_ana):
    lead, case = team[0], read_by_ana
    with department.sql(lead, "owner") as owner, department.sql(lead, "bo") as bo:
        before = {
            table: sorted(map(repr, owner.execute(f"SELECT * FROM {table}"))) for table in metadata.tables
        }
        for forged in (("ana",), ("ana", "bo"), ("bo", "ana"), ("bo", "bo", "imported")):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                add_read(bo, case, *forged)
        for statement in (
            "UPDATE reads SET present = '2'",
            "TRUNCATE reads CASCADE",
            "ALTER TABLE reads DISABLE ROW LEVEL SECURITY",
            "INSERT INTO erased SELECT id FROM cases",
            "INSERT INTO accounts SELECT 'friend', reader, true FROM accounts LIMIT 1",
            "INSERT INTO reference_answers VALUES (DEFAULT, 'x', 1, '1', '1', 'adjudicated', 'bo', '', '')",
            "INSERT INTO reference_answers VALUES (DEFAULT, 'x', 1, '1', '1', 'audit', 'bo', '', '')",
            "INSERT INTO events VALUES (DEFAULT, 'x', '', 'ana', 'erase', '{}')",
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                bo.execute(statement)
        for statement in (
            "DELETE FROM reads",
            "UPDATE accounts SET lead = true",
            "DELETE FROM scores",
            "DELETE FROM drafts",
        ):
            assert bo.execute(statement).rowcount == 0
        assert before == {
            table: sorted(map(repr, owner.execute(f"SELECT * FROM {table}"))) for table in before
        }
    with pytest.raises(HdmError, match="as themselves"):
        signing.sign(lead.acting_as("ana"), case, Answer(("red",)))


def test_the_server_dates_a_read_and_a_second_look_is_never_unaided(team, department, read_by_ana):
    with department.sql(team[0], "bo") as bo:
        add_read(bo, read_by_ana, "bo"), add_read(bo, read_by_ana, "bo")
        own = bo.execute("SELECT aided, at > '2020' FROM reads WHERE actor = 'bo' ORDER BY key").fetchall()
    assert own == [(False, True), (True, True)]


def test_a_stranger_or_a_retired_reader_sees_nothing(team, department):
    lead = team[0]
    department.server.add_role("stranger")
    staff.change_reader(lead, "bo", retired=True)
    for role in ("stranger", "bo"):
        with department.sql(lead, role) as sql:
            assert [table for table in metadata.tables if sql.execute(f"SELECT FROM {table}").rowcount] == []
        with pytest.raises(SignInNeeded, match="not on this team"):
            department.open(lead.folder, role)


def test_a_reader_is_refused_whatever_their_partial_view_would_get_wrong(team, tmp_path):
    _, ana, _, _ = team
    for attempt in (
        lambda: list(advising.advise(ana)),
        lambda: exporting.export(ana, "decisions", tmp_path / "out.csv"),
        lambda: keeping.back_up(ana),
        lambda: keeping.check(ana),
        lambda: staff.add_readers(ana, ["friend"]),
    ):
        with pytest.raises(HdmError, match="only a lead"):
            attempt()
