import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Set before anything imports Qt or platformdirs, so that tests never touch the user's own data.
os.environ["QT_QPA_PLATFORM"] = "offscreen"
_HOME = tempfile.TemporaryDirectory(prefix="hdm-tests-")
os.environ.update(XDG_DATA_HOME=f"{_HOME.name}/data", XDG_CONFIG_HOME=f"{_HOME.name}/config")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data is not beside the checkout, in ../shared/data")
    return folder


@pytest.fixture
def make(tmp_path):
    """Makes projects that are closed after the test."""
    from hdm_desktop.workflow import opening

    made = []

    def create(task):
        made.append(opening.create(tmp_path / f"project{len(made)}", task, actor="lead"))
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
