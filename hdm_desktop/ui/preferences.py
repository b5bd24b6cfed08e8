"""What the person at this computer has chosen, kept between runs."""

from functools import cache
from pathlib import Path

from PySide6.QtCore import QSettings

from hdm_desktop import places

MOST_RECENT = 6


@cache
def _stored() -> QSettings:
    return QSettings(str(places.config_folder() / "window.ini"), QSettings.Format.IniFormat)


def save(name: str, value: bool | list[str]) -> None:
    _stored().setValue(name, "\n".join(value) if isinstance(value, list) else value)
    _stored().sync()


def flag(name: str) -> bool:
    return bool(_stored().value(name, False, bool))


def texts(name: str, default: tuple[str, ...] = ()) -> list[str]:
    return str(_stored().value(name, "\n".join(default))).splitlines()


def private() -> bool:
    """Whether patients' names, ids and dates are kept off the screen."""
    return flag("private")


def remember(project: Path) -> None:
    save("recent", list(dict.fromkeys([str(project), *texts("recent")]))[:MOST_RECENT])


def forget(name: str) -> None:
    _stored().remove(name)
