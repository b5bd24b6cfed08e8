import os
import stat
import sys

import pytest

from hdm_desktop import disk

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_file_is_synced_before_it_gets_its_name_and_its_folder_after(tmp_path, monkeypatch):
    target, steps = tmp_path / "a", []
    monkeypatch.setattr(
        disk, "_flush", lambda fd: steps.append((stat.S_ISDIR(os.fstat(fd).st_mode), target.exists()))
    )
    disk.write(target, b"x")
    assert steps == [(False, False), (True, True)]


def test_a_copy_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    disk.write(target := tmp_path / "a", b"old")
    with pytest.raises(FileNotFoundError):
        disk.copy(tmp_path / "missing", target)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(("shared", "modes"), [(False, (0o700, 0o600)), (True, (0o750, 0o640))])
def test_a_copy_is_private_or_as_open_as_the_folder_around_it(tmp_path, shared, modes):
    tmp_path.chmod(0o750)
    (source := tmp_path / "source").write_bytes(b"x")
    disk.make_folder(folder := tmp_path / "images", shared)
    disk.copy(source, folder / "copy", shared)
    assert (mode(folder), mode(folder / "copy")) == modes


def test_a_rewritten_file_keeps_its_permissions(tmp_path):
    disk.write(target := tmp_path / "a", b"old")
    target.chmod(0o660)
    disk.write(target, b"new")
    assert (target.read_bytes(), mode(target)) == (b"new", 0o660)
