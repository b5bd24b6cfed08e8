import shutil
from contextlib import closing
from dataclasses import replace

import keyring
import pytest
from hypothesis import given
from hypothesis import strategies as st
from keyring.backend import KeyringBackend

from hdm_desktop import places
from hdm_desktop.domain.errors import HdmError, SignInNeeded, TaskChanged
from hdm_desktop.store import address
from hdm_desktop.workflow import credentials, keeping, opening, pointing, profiling, sharing
from tests import servers, worlds
from tests.store.test_database import everything
from tests.worlds import CELLS


class Keyring(KeyringBackend):
    priority = 0

    def get_password(self, service, name):
        return vars(self).get(name)

    def set_password(self, service, name, password):
        vars(self)[name] = password


def test_a_move_changes_no_answer_leaves_none_in_the_folder_and_can_be_undone(make, department, tmp_path):
    local = make(CELLS)
    worlds.calibrated(local, 120, 100)
    before, still_open = everything(local), opening.open_project(local.folder)
    keeping.back_up(local)
    moved = department.move(local)
    assert everything(moved) == before
    assert sorted(path.name for path in moved.folder.iterdir()) == ["server.json", "task.toml"]
    with pytest.raises(TaskChanged), closing(still_open):
        worlds.add_reads(still_open, "ana", ["late"], [[1, 0, 0, 0]])
    keeping.restore(tmp_path / "back", keeping.back_up(moved))
    with closing(opening.open_project(tmp_path / "back")) as back:
        assert (everything(back), back.shared) == (before, False)


def test_a_refused_move_leaves_the_project_as_it_was(make, department):
    project, url = make(CELLS), department.server.add_database()
    sharing.move(make(CELLS), url)
    department.server.add_role("guest")
    for cause, attempt in {
        "already holds": (url,),
        "refused the login": (url, "wrong"),
        "does not exist": (url + "x",),
        "may not create": (department.server.add_database().replace("owner", "guest"),),
        "cannot be reached": (f"postgresql://owner@{servers.HOST}:{servers.free_port()}/x",),
        "protects nobody": (url + "?sslmode=require",),
        "Write the address": (url + "?passfile=x",),
    }.items():
        with pytest.raises(HdmError, match=cause):
            sharing.move(project, *attempt)
    worlds.add_reads(project, "ana", ["a"], [[1, 0, 0, 0]])
    assert [profile.reads for profile in profiling.profiles(project)] == [1]


def test_a_password_goes_to_the_keyring_or_comes_from_pgpass_and_is_in_no_file(
    make, postgres, monkeypatch, tmp_path
):
    project, url = make(CELLS), postgres.add_database()
    monkeypatch.setattr(keyring.core, "_keyring_backend", Keyring())
    assert sharing.move(project, url.replace("@", ":correct%20horse@")).notes == []
    credentials._FOR_THIS_RUN.clear()
    opening.open_project(project.folder).close()
    files = [*project.folder.rglob("*"), *places.config_folder().rglob("*")]
    assert not [file for file in files if file.is_file() and b"horse" in file.read_bytes()]
    monkeypatch.setattr(keyring.core, "_keyring_backend", Keyring())
    with pytest.raises(SignInNeeded):
        opening.open_project(project.folder)
    (pgpass := tmp_path / "pgpass").write_text(f"*:*:*:owner:{postgres.password}\n")
    pgpass.chmod(0o600)
    monkeypatch.setenv("PGPASSFILE", str(pgpass))
    opening.open_project(project.folder).close()


def test_tls_is_verified_where_it_is_offered_and_is_never_dropped_later(
    make, postgres, monkeypatch, tmp_path
):
    monkeypatch.setenv("PGPASSWORD", postgres.password)
    with servers.Postgres(tls=True) as secure:
        project, url = make(CELLS), secure.add_database()
        for trusted in ("", f"?sslrootcert={servers.certificate(tmp_path)[0]}"):
            with pytest.raises(HdmError, match="not trusted"):
                sharing.move(project, url + trusted)
        sharing.move(project, f"{url}?sslrootcert={secure.authority}")
        with closing(opening.open_project(project.folder)) as moved, moved.reading() as tx:
            assert tx.exec_driver_sql("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()").scalar()
    pointer = pointing.read(project.folder)
    pointing.write(project.folder, pointer._replace(server=replace(pointer.server, port=str(postgres.port))))
    with pytest.raises(HdmError, match="offers no TLS"):
        opening.open_project(project.folder)


def test_a_folder_alone_makes_no_connection_to_another_host(monkeypatch, tmp_path):
    monkeypatch.setattr("psycopg.connect", lambda *_, **__: pytest.fail("it connected"))
    pointing.write(tmp_path, pointing.Pointer(address.Address("db.invalid", "", "x"), ""))
    with pytest.raises(SignInNeeded, match=r"db\.invalid"):
        opening.open_project(tmp_path)


def test_a_stale_copy_of_the_folder_follows_the_servers_task_rather_than_undo_it(team, department, tmp_path):
    lead, ana, _, _ = team
    copy = shutil.copytree(lead.folder, tmp_path / "copy")
    opening.change_task(lead, replace(lead.task, alpha=0.2)).close()
    with pytest.raises(TaskChanged):
        profiling.profiles(ana)
    assert [department.open(copy, role).task.alpha for role in ("ana", "owner", "owner")] == [0.2] * 3
    (copy / "task.toml").write_text((copy / "task.toml").read_text().replace("0.2", "0.3"))
    assert [department.open(copy, role).task.alpha for role in ("ana", "owner", "ana")] == [0.2, 0.3, 0.3]


@given(
    st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1),
    st.sampled_from(["", "::1", "db", "/run/p g"]),
)
def test_an_address_survives_being_written_down(name, host):
    server = address.Address(host, "5433", name, "disable")
    assert address.parse(server.url) == (server, "", "")
