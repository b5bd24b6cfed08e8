import pytest

from hdm_desktop.workflow import opening
from tests import worlds


@pytest.fixture
def new(tmp_path, monkeypatch):
    """Makes a project's folder."""
    monkeypatch.setenv("HDM_READER", "lead")
    monkeypatch.delenv("HDM_DEBUG", raising=False)

    def create(task=worlds.CHEST, name="project"):
        opening.create(tmp_path / name, task).close()
        return tmp_path / name

    return create
