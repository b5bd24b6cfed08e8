import os
import random
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest
import sqlalchemy as sa

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.store import database
from hdm_desktop.workflow import advising, erasing, keeping, merging, opening
from hdm_desktop.workflow.importing_images import import_images
from tests import damage, worlds
from tests.damage import PAGE, query, root, rows
from tests.workflow.test_reading import sign
from tests.worlds import CELLS

KEPT = ("reads", "reference_answers", "cases", "images", "readers", "labels", "events", "scores", "models")
SIGNED = 4


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A closed project with one backup, and a few reads signed after it."""
    base = tmp_path_factory.mktemp("original")
    with closing(opening.create(base / "project", CELLS, "lead")) as project:
        made = worlds.calibrated(project, 130, 100)
        import_images(project, [worlds.png(base / f"{made.names[0]}.png")])
        keeping.back_up(project)
        for name in made.names[-SIGNED:]:
            sign(project, "dee", name, "red", note="late " * 1200)
    return project.folder


@pytest.fixture
def store(original, tmp_path):
    return shutil.copytree(original, tmp_path / "project") / "store.sqlite"


pytestmark = pytest.mark.sqlite_only


def without_backups(store):
    shutil.rmtree(store.parent / "backups")


def restored(store, backup=None):
    told = keeping.restore(store.parent, backup)
    with closing(opening.open_project(store.parent)) as project:
        assert keeping.check(project).faults == []
        assert list(advising.advise(project))
    return told


def differing(store, original, tables=KEPT):
    return [table for table in tables if rows(store, table) != rows(original / "store.sqlite", table)]


@pytest.mark.parametrize(
    "name", ["routes", "profiles", "reads", "cases", "reference_answers", "ix_reads_case"]
)
def test_nothing_is_lost_with_a_derived_table_an_index_or_the_top_of_a_table(store, original, name):
    without_backups(store)
    damage.overwrite(store, root(store, name))
    told = restored(store)
    assert differing(store, original) == []
    assert "304 reads. No read was lost." in told


@pytest.mark.parametrize("size", [100, PAGE])
def test_nothing_is_lost_with_the_header_or_the_first_page(store, original, size):
    without_backups(store)
    damage.overwrite(store, 1, content=bytes(size))
    with pytest.raises(HdmError, match="hdm restore"):
        opening.open_project(store.parent)
    restored(store)
    assert differing(store, original) == []


def test_reads_are_recognised_without_any_schema(store, original):
    without_backups(store)
    damage.overwrite(store, 1, *damage.pages_holding(store, "CREATE T"))
    restored(store)
    assert differing(store, original) == []


def test_a_lost_page_of_reads_comes_from_the_backup_and_later_reads_stay(store, original):
    damage.overwrite(store, damage.pages_holding(store, "answeredimported")[1])
    told = restored(store)
    assert differing(store, original) == []
    assert "from the backup" in told
    assert "No read was lost" in told


def test_without_a_backup_the_lost_reads_are_counted(store):
    without_backups(store)
    damage.overwrite(store, damage.pages_holding(store, "answeredimported")[1])
    told = restored(store)
    left = len(rows(store, "reads"))
    assert 250 < left < 304
    assert f"Brought back {left} reads. Lost {304 - left} reads." in told


@pytest.mark.parametrize("table", ["settings", "labels", "readers", "cases"])
def test_reads_keep_their_meaning_when_what_they_point_to_is_lost(store, original, table):
    without_backups(store)
    first_case = "".join(query(store, "SELECT id, name FROM cases WHERE key = 1")[0])
    damage.overwrite(
        store, *damage.pages_holding(store, first_case) if table == "cases" else [root(store, table)]
    )
    restored(store)
    meaning = (
        "SELECT reads.id, cases.folded, readers.folded, labels.name FROM reads JOIN cases ON cases.key = `case` "
        "JOIN readers ON readers.key = reader JOIN labels ON labels.key = present ORDER BY reads.key"
    )
    assert query(store, meaning) == query(original / "store.sqlite", meaning)


def test_reads_that_are_only_in_the_log_are_salvaged(store, tmp_path):
    with closing(opening.open_project(store.parent)) as project, closing(sqlite3.connect(store)) as reader:
        reader.executescript("BEGIN; SELECT * FROM settings")
        sign(project, "eve", query(store, "SELECT name FROM cases")[0][0], "red")
        crashed = shutil.copytree(store.parent, tmp_path / "crashed") / store.name
    damage.overwrite(crashed, root(store, "fits"), root(store, "images"))
    restored(crashed)
    assert rows(crashed, "reads") == rows(store, "reads")


def test_a_merge_takes_what_is_readable_and_leaves_the_file_as_it_is(store, original, tmp_path):
    damaged = shutil.copy(store, tmp_path / "damaged.sqlite")
    damage.overwrite(damaged, root(store, "routes"), root(store, "reads"))
    before = damaged.read_bytes()
    keeping.restore(store.parent)
    with closing(opening.open_project(store.parent)) as project:
        assert [merging.merge(project, damaged).taken.reads for _ in range(2)] == [SIGNED, 0]
    assert damaged.read_bytes() == before


@pytest.mark.parametrize("harm", ["reads", "cases", "erased", "emptied", "nothing"])
def test_an_older_backup_brings_no_erased_case_back(store, tmp_path, harm):
    name, id_ = query(store, "SELECT name, id FROM cases WHERE key = 5")[0]
    with closing(opening.open_project(store.parent)) as project:
        older = keeping.back_up(project, tmp_path / "older.sqlite")
        erasing.erase(project, erasing.plan(project, name, "case"))
    if harm == "emptied":
        store.write_bytes(b"")
    elif harm != "nothing":
        damage.overwrite(store, root(store, harm))
    restored(store, older)
    assert query(store, f"SELECT * FROM cases WHERE name = '{name}' OR key = 5") == []
    assert query(store, "SELECT * FROM reads WHERE `case` = 5") == []
    assert (id_,) in rows(store, "erased")


def test_a_backup_whose_keys_mean_other_rows_fills_no_gap(store, tmp_path):
    other = shutil.copytree(store.parent, tmp_path / "other")
    for folder, reader in ((other, "stranger"), (store.parent, "own")):
        with closing(opening.open_project(folder)) as project:
            worlds.add_reads(project, reader, [f"{reader}{n}" for n in range(60)], [[1, 0, 0, 0]] * 60)
            keeping.back_up(project, tmp_path / f"{reader}.sqlite")
    own = rows(store, "reads")
    damage.overwrite(
        store, *damage.pages_holding(store, "".join(query(store, "SELECT id FROM reads WHERE key = 330")[0]))
    )
    assert "was not used" in restored(store, tmp_path / "stranger.sqlite")
    assert rows(store, "reads") < own


def test_wrong_profiles_are_rebuilt_and_cost_no_read(store, original):
    with closing(sqlite3.connect(store)) as raw, raw:
        raw.execute("UPDATE profiles SET counts = x'80049500'")
    with closing(opening.open_project(store.parent)) as project:
        assert "hdm restore" in str(keeping.check(project))
    assert "No read was lost" in restored(store)
    assert differing(store, original) == []


def test_a_garbled_text_that_sqlite_overlooks_is_found_and_mended_from_the_backup(store, original):
    store.write_bytes(store.read_bytes().replace(b"answeredimported", b"answered\xffmported", 1))
    with closing(opening.open_project(store.parent)) as project:
        assert "hdm restore" in str(keeping.check(project))
    restored(store)
    assert differing(store, original) == []


def test_going_back_rebuilds_what_is_derived(store):
    (backup,) = (store.parent / "backups").glob("*by-hand*")
    with closing(sqlite3.connect(backup)) as raw, raw:
        raw.execute("DELETE FROM routes")
    restored(store)
    assert len(rows(store, "routes")) == 130


@pytest.mark.parametrize("version", ["0001", "0002"])
def test_a_damaged_store_of_a_released_format_is_salvaged(store, original, version):
    without_backups(store)
    store.unlink()
    with (engine := sa.create_engine(f"sqlite:///{store}")).begin() as tx:
        database.migrate(tx, version)
    engine.dispose()
    with closing(sqlite3.connect(store)) as raw, raw:
        raw.execute("ATTACH ? AS new", [str(original / "store.sqlite")])
        for table in (*KEPT, "settings", "fits"):
            columns = ", ".join(f'"{row[1]}"' for row in raw.execute(f"PRAGMA main.table_info({table})"))
            raw.execute(f"INSERT INTO main.{table} SELECT {columns} FROM new.{table}")
    damage.overwrite(store, root(store, "alembic_version"), root(store, "reads"))
    restored(store)
    assert differing(store, original, ("reads", "scores", "models")) == []


def readable_by_sqlite(store, keys):
    found = set()
    with closing(sqlite3.connect(f"{store.as_uri()}?immutable=1", uri=True)) as raw:
        raw.execute("PRAGMA writable_schema = ON")  # with which it reads a file that is cut short
        for key in keys:
            with suppress(sqlite3.Error, UnicodeDecodeError):
                found.update(raw.execute("SELECT * FROM reads WHERE key = ?", [key]))
    return found


def harm_at_random(store, rng):
    size = store.stat().st_size
    if rng.random() < 0.3:
        os.truncate(store, rng.randrange(size // 3, size))
        return
    for page in rng.sample(range(1, size // PAGE + 1), rng.choice([1, 3, 10])):
        damage.overwrite(store, page, content=rng.choice([bytes(PAGE), rng.randbytes(PAGE)]))


@pytest.mark.parametrize("seed", range(12))
def test_random_damage_costs_no_read_that_sqlite_can_still_reach_and_invents_none(store, seed):
    true = rows(store, "reads")
    backed_up = rows(next((store.parent / "backups").iterdir()), "reads")
    if seed % 2:
        without_backups(store)
        backed_up = set()
    damage.overwrite(store, root(store, "routes"))  # so that it is never sound by luck
    harm_at_random(store, random.Random(seed))
    readable = readable_by_sqlite(store, [row[0] for row in true]) & true
    told = keeping.restore(store.parent)
    with closing(opening.open_project(store.parent)) as project:
        assert keeping.check(project).faults == []
    salvaged = rows(store, "reads")
    assert readable | backed_up <= salvaged <= true
    assert salvaged == true or "No read was lost" not in told
