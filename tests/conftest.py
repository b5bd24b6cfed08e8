import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Set before anything imports Qt or platformdirs, so that tests never touch the user's own data.
os.environ["QT_QPA_PLATFORM"] = "offscreen"
_HOME = tempfile.TemporaryDirectory(prefix="hdm-tests-")
os.environ.update(XDG_DATA_HOME=f"{_HOME.name}/data", XDG_CONFIG_HOME=f"{_HOME.name}/config")
os.environ.update(HDM_MODELS=f"{_HOME.name}/models", PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data is not beside the checkout, in ../shared/data")
    return folder


def pytest_generate_tests(metafunc):
    """The store's and the workflow's tests run on both stores, unless they are about SQLite's own files."""
    both = metafunc.definition.path.parent.name in ("store", "workflow")
    if (
        both
        and "store" in metafunc.fixturenames
        and not metafunc.definition.get_closest_marker("sqlite_only")
    ):
        metafunc.parametrize("store", ["sqlite", "postgresql"])


@pytest.fixture
def store():
    return "sqlite"


@pytest.fixture(scope="session")
def postgres():
    from tests import servers

    with servers.Postgres() as started:
        yield started


@pytest.fixture
def department(postgres, monkeypatch):
    from tests.departments import Department

    monkeypatch.setenv("PGPASSWORD", postgres.password)
    made = Department(postgres)
    yield made
    made.close()


@pytest.fixture
def make(tmp_path, store, request, monkeypatch):
    """Makes projects that are closed after the test. On a server, to act as someone is to sign in as them."""
    from hdm_desktop.workflow import opening
    from hdm_desktop.workflow.project import Project

    made, department = [], request.getfixturevalue("department") if store == "postgresql" else None
    if department:
        monkeypatch.setattr(Project, "acting_as", lambda project, name: department.member(project, name))

    def create(task):
        project = opening.create(tmp_path / f"project{len(made)}", task, actor="lead")
        made.append(department.move(project) if department else project)
        return made[-1]

    yield create
    for project in made:
        project.close()


@pytest.fixture(scope="session")
def worker():
    from hdm_desktop.models.worker import Worker

    started = Worker()
    yield started
    started.close()


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    from tests import tiny_models

    return tiny_models.encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def tiny_vlm(tmp_path_factory):
    from tests import tiny_models

    return tiny_models.idefics3(tmp_path_factory.mktemp("vlm"))
