"""A PostgreSQL server's address, as a project's folder keeps it: with no role and no password."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.hosts import is_this_computer

_MODES = ("", "verify-full", "disable")


@dataclass(frozen=True)
class Address:
    """`sslmode` is empty until the first connection has shown whether the server offers TLS."""

    host: str = ""
    port: str = ""
    dbname: str = ""
    sslmode: str = ""
    sslrootcert: str = ""

    def __str__(self) -> str:
        return f"{self.dbname} on {self.host or 'this computer'}" + f":{self.port}" * bool(self.port)

    @property
    def is_local(self) -> bool:
        return not self.host or self.host.startswith("/") or is_this_computer(self.host)

    @property
    def url(self) -> str:
        query = urlencode(
            {k: v for k, v in vars(self).items() if v and k != "dbname"}, quote_via=quote, safe="/"
        )
        return f"postgresql:///{quote(self.dbname, safe='')}?{query}"

    def options(self) -> dict[str, str]:
        """For libpq."""
        given = {name: value for name, value in vars(self).items() if value}
        return (
            given
            if self.sslmode == "disable"
            else given | {"sslmode": "verify-full", "sslrootcert": self._authority()}
        )

    def _authority(self) -> str:
        """The one named, libpq's usual file, or those that the system trusts."""
        import ssl

        import certifi

        usual = Path(os.environ["APPDATA"], "postgresql") if os.name == "nt" else Path.home() / ".postgresql"
        own = str(usual / "root.crt") if (usual / "root.crt").exists() else ""
        named = self.sslrootcert or os.environ.get("PGSSLROOTCERT")
        return named or own or ssl.get_default_verify_paths().cafile or certifi.where()


def parse(url: str) -> tuple[Address, str, str]:
    """The address, and the role and password that were written into it."""
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    url = url.strip().replace("postgresql+psycopg://", "postgresql://", 1)
    try:
        given = {name: str(value) for name, value in conninfo_to_dict(url).items()} if "://" in url else {}
    except ProgrammingError:  # its message would repeat the password
        given = {}
    role, password = given.pop("user", ""), given.pop("password", "")
    if "dbname" not in given or not given.keys() <= vars(Address()).keys() or "," in given.get("host", ""):
        raise HdmError(
            "Write the address like postgresql://ROLE@HOST:5432/DATABASE. It may add sslmode and sslrootcert."
        )
    if given.get("sslmode", "") not in _MODES:
        raise HdmError(
            "sslmode is verify-full or disable: TLS with an unchecked certificate protects nobody."
        )
    given = {"host": os.environ.get("PGHOST", ""), "port": os.environ.get("PGPORT", "")} | given
    if not given["host"] or given["host"].startswith(
        "/"
    ):  # libpq has no TLS on a Unix socket, and ignores sslmode
        given["sslmode"] = "disable"
    if given.get("sslrootcert"):
        given["sslrootcert"] = str(Path(given["sslrootcert"]).absolute())
    return Address(**given), role, password
