import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer
from hdm_desktop.store import database, schema
from hdm_desktop.workflow import advising, keeping, opening, profiling, signing, upkeep
from tests import worlds


def everything(project):
    return list(advising.advise(project)), [profile.as_json() for profile in profiling.profiles(project)]


@pytest.mark.filterwarnings("ignore:Did not recognize type")
def test_the_migrations_build_the_schema(make):
    options = {
        "include_name": lambda name, *_: name != "signing"
    }  # the server's guard has this table to itself
    with make(worlds.CHEST).reading() as tx:
        assert compare_metadata(MigrationContext.configure(tx, opts=options), schema.metadata) == []


@pytest.mark.parametrize("table", ["reads", "reference_answers"])
def test_reads_and_references_cannot_be_changed_even_by_their_owner_in_sql(make, table):
    project = make(worlds.CHEST)
    worlds.add_reads(project, "ana", ["a"], [[1, 0, 0]])
    worlds.add_references(project, ["a"], [[1, 0, 0]])
    for statement in (f"UPDATE {table} SET present = ''", f"DELETE FROM {table}"):
        with pytest.raises(HdmError, match="append-only"), project.writing() as tx:
            tx.exec_driver_sql(statement)


def test_a_newer_format_is_refused_untouched(make):
    project = make(worlds.CHEST)
    with project.writing() as tx:
        tx.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(HdmError, match="newer"):
        opening.open_project(project.folder)
    with project.reading() as tx:
        assert tx.exec_driver_sql("SELECT version_num FROM alembic_version").all() == [("9999",)]


@pytest.mark.sqlite_only
def test_the_first_format_opens_whole(make, tmp_path):
    project, old = make(worlds.CHEST), tmp_path / "old"
    made = worlds.calibrated(project, 120, 100)
    worlds.add_reads(project, "ana", made.names[90:110], made.ticks[:20], aided=True)
    old.mkdir()
    (old / "task.toml").write_bytes((project.folder / "task.toml").read_bytes())
    with (engine := sa.create_engine(f"sqlite:///{old}/store.sqlite")).begin() as tx:
        database.migrate(tx, "0001")
    engine.dispose()
    with closing(sqlite3.connect(old / "store.sqlite")) as raw, raw:
        raw.execute("ATTACH ? AS new", [str(project.folder / "store.sqlite")])
        for table in set(schema.metadata.tables) & {
            name for (name,) in raw.execute("SELECT name FROM main.sqlite_schema")
        }:
            columns = ", ".join(f'"{row[1]}"' for row in raw.execute(f"PRAGMA main.table_info({table})"))
            source = "new.routes NATURAL JOIN new.decisions" if table == "routes" else f"new.{table}"
            raw.execute(f"INSERT INTO main.{table} SELECT {columns} FROM {source}")
    with closing(opening.open_project(old)) as migrated:
        assert (everything(migrated), keeping.check(migrated).faults) == (everything(project), [])
        with migrated.reading() as ours, project.reading() as theirs:
            assert len({tuple(tx.execute(sa.select(schema.decisions))) for tx in (ours, theirs)}) == 1


def test_a_read_whose_counting_was_cut_off_is_counted_once_when_its_signer_is_back(make, monkeypatch):
    project = make(worlds.CELLS)
    made = worlds.calibrated(project, 110, 100)
    ana, key = project.acting_as("ana"), advising.find_case(project, made.names[-1])
    with monkeypatch.context() as broken:
        broken.setattr(upkeep, "take_in", lambda *_, **__: (_ for _ in ()).throw(HdmError("gone")))
        assert signing.sign(ana, key, Answer(made.labels(-1))).decision.labels == made.labels(-1)
    assert (profiling.profiles(project)[0].reads, keeping.check(project).faults) == (100, [])
    for _ in range(2):
        (project.acting_as("ana") if project.shared else opening.open_project(project.folder)).close()
    assert (profiling.profiles(project)[0].reads, keeping.check(project).faults) == (101, [])
