"""What a command is."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

from hdm_desktop.ui import preferences

if TYPE_CHECKING:
    from hdm_desktop.ui.window import Window


class Needs(IntEnum):
    NOTHING = 0
    PROJECT = 1
    READING = 2


class Where(IntEnum):
    """The projects in which a command is any use."""

    ANY = 0
    LED = 1  # the actor leads it
    LOCAL = 2
    SHARED = 3


@dataclass(frozen=True)
class Command:
    """One with no `menu` has only its keys. A title's "..." becomes an ellipsis."""

    id: str
    menu: str
    title: str
    run: Callable[["Window"], object]
    needs: Needs = Needs.PROJECT
    default_keys: tuple[str, ...] = ()
    checkable: bool = False
    new_group: bool = False
    repeats: bool = False  # while its key is held
    where: Where = Where.ANY

    @property
    def keys(self) -> list[str]:
        return preferences.texts(f"keys/{self.id}", self.default_keys)
