"""Passwords, which live in the system keyring, and what this user has said of each server."""

import json
from contextlib import suppress
from typing import Any

from hdm_desktop import places
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.exchange.text import write_text

SERVICE = "hdm-desktop"
_FOR_THIS_RUN: dict[str, str] = {}


def keep_password(name: str, password: str) -> bool:
    """Returns whether the keyring took it. Otherwise it lasts until the program ends."""
    import keyring  # slow to import

    _FOR_THIS_RUN[name] = password
    with suppress(keyring.errors.KeyringError):
        keyring.set_password(SERVICE, name, password)
        return True
    return False


def password(name: str, in_keyring: bool) -> str:
    if name in _FOR_THIS_RUN or not in_keyring:
        return _FOR_THIS_RUN.get(name, "")
    import keyring

    with suppress(keyring.errors.KeyringError):
        return keyring.get_password(SERVICE, name) or ""
    return ""


def forget_password(name: str) -> None:
    import keyring

    _FOR_THIS_RUN.pop(name, None)
    with suppress(keyring.errors.KeyringError):
        keyring.delete_password(SERVICE, name)


def entries(book: str) -> dict[str, dict[str, Any]]:
    file = places.config_folder() / f"{book}.json"
    try:
        return dict(json.loads(file.read_bytes())) if file.exists() else {}
    except (ValueError, TypeError) as error:
        raise HdmError(f"{file} is damaged. Delete it, and set its servers up again.") from error


def set_entry(book: str, name: str, entry: dict[str, Any] | None) -> None:
    kept = {key: value for key, value in (entries(book) | {name: entry}).items() if value is not None}
    places.config_folder().mkdir(parents=True, exist_ok=True)
    write_text(places.config_folder() / f"{book}.json", json.dumps(kept, indent=1))
