"""A project's folder that points to a server, and signing in there."""

import json
import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hdm_desktop.domain.errors import HdmError, SignInNeeded
from hdm_desktop.exchange.text import read_text, write_text
from hdm_desktop.store import accounts, address
from hdm_desktop.workflow import credentials
from hdm_desktop.workflow.project import SERVER_FILE

if TYPE_CHECKING:
    from hdm_desktop.store.server import ServerDatabase

BOOK = "servers"


class Pointer(NamedTuple):
    """`task_file` is the digest of this folder's task.toml when it last agreed with the server."""

    server: address.Address
    task_file: str


def read(folder: Path) -> Pointer:
    try:
        found = json.loads(read_text(folder / SERVER_FILE, 2**20))
        return Pointer(address.parse(found["url"])[0], found["task_file"])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise HdmError(
            f"{folder / SERVER_FILE} is damaged. Copy it again from a colleague's folder."
        ) from error


def write(folder: Path, pointer: Pointer) -> None:
    write_text(
        folder / SERVER_FILE,
        json.dumps({"url": pointer.server.url, "task_file": pointer.task_file}, indent=1),
    )


def connect(folder: Path, server: address.Address, role: str = "", password: str = "") -> "ServerDatabase":
    """A folder may come from anyone, so a server elsewhere is contacted only once this user has named a role."""
    from hdm_desktop.store.server import ServerDatabase  # psycopg is slow to import

    known = credentials.entries(BOOK).get(str(server), {})
    if not (role := role or os.environ.get("PGUSER") or known.get("role", "")) and not server.is_local:
        raise SignInNeeded(f"This project is in the database {server}, where you have yet to sign in.")
    password = password or credentials.password(f"{role}@{server}", known.get("keyring", False))
    return ServerDatabase(server, role, password, folder)


def remember(server: address.Address, role: str, password: str) -> str:
    """Returns a note if the password could not be kept."""
    kept = bool(password) and credentials.keep_password(f"{role}@{server}", password)
    earlier = credentials.entries(BOOK).get(str(server), {}).get("keyring", False)
    credentials.set_entry(BOOK, str(server), {"role": role, "keyring": kept or earlier})
    return "This computer has no keyring, so the password was not kept. Put it in pgpass." * (
        bool(password) and not kept
    )


def sign_in(folder: Path, role: str, password: str = "") -> str:
    """Check a role and its password, and use them from now on. Returns any note."""
    if not (folder / SERVER_FILE).exists():
        raise HdmError(f"{folder} is not on a server, so it needs no login.")
    with (
        closing(connect(folder, server := read(folder).server, role, password)) as database,
        database.reading() as tx,
    ):
        role = accounts.signed_in(tx)
    return remember(server, role, password)
