"""Where the user's own settings, data and caches live."""

from pathlib import Path

from platformdirs import PlatformDirs

_DIRS = PlatformDirs("hdm-desktop", appauthor=False)


def personal_folder() -> Path:
    return _DIRS.user_data_path / "personal"


def demo_folder() -> Path:
    return _DIRS.user_cache_path / "demo"


def config_folder() -> Path:
    return _DIRS.user_config_path
