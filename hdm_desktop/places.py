"""Where settings, data and caches live: the user's own, and those that IT sets up for the whole machine."""

import os
import sys
from pathlib import Path

from platformdirs import PlatformDirs

_DIRS = PlatformDirs("hdm-desktop", appauthor=False)


def personal_folder() -> Path:
    return _DIRS.user_data_path / "personal"


def plugin_folder() -> Path:
    return _DIRS.user_data_path / "plugins"


def private_store(project_id: str) -> Path:
    """Where a lead keeps copies of a store that is on a server, out of readers' reach."""
    return _DIRS.user_data_path / "shared" / project_id


def demo_folder() -> Path:
    return _DIRS.user_cache_path / "demo"


def config_folder() -> Path:
    return _DIRS.user_config_path


def model_folders() -> list[Path]:
    """The machine's own folder of models, then the one inside the bundle."""
    machine = Path(os.environ.get("HDM_MODELS") or _DIRS.site_data_path / "models")
    return [machine, *[Path(sys.executable).with_name("models")] * getattr(sys, "frozen", False)]
