import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.store import schema
from hdm_desktop.workflow import opening
from tests import worlds


def test_the_migrations_build_the_schema(make):
    with make(worlds.CHEST).reading() as tx:
        assert compare_metadata(MigrationContext.configure(tx), schema.metadata) == []


@pytest.mark.parametrize("table", ["reads", "reference_answers"])
@pytest.mark.parametrize("statement", ["UPDATE {} SET present = ''", "DELETE FROM {}"])
def test_reads_and_references_cannot_be_changed_even_in_sql(make, table, statement):
    project = make(worlds.CHEST)
    worlds.add_reads(project, "ana", ["a"], [[1, 0, 0]])
    worlds.add_references(project, ["a"], [[1, 0, 0]])
    with (
        closing(sqlite3.connect(project.folder / "store.sqlite")) as raw,
        pytest.raises(sqlite3.Error, match="append-only"),
    ):
        raw.execute(statement.format(table))


def test_a_newer_format_is_refused_untouched(make):
    project = make(worlds.CHEST)
    project.close()
    with closing(sqlite3.connect(store := project.folder / "store.sqlite")) as raw, raw:
        raw.execute("UPDATE alembic_version SET version_num = '9999'")
    before = store.read_bytes()
    with pytest.raises(HdmError, match="newer"):
        opening.open_project(project.folder)
    assert store.read_bytes() == before
