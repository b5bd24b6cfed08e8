import shutil

import pytest

from hdm_desktop import places
from hdm_desktop.hooks import registry


@pytest.fixture
def install():
    """Writes a file into the user's plugin folder."""

    def write(name, code):
        (places.plugin_folder() / name).parent.mkdir(parents=True, exist_ok=True)
        (places.plugin_folder() / name).write_text(code)
        registry.plugins.cache_clear()

    yield write
    shutil.rmtree(places.plugin_folder(), ignore_errors=True)
    registry.plugins.cache_clear()
