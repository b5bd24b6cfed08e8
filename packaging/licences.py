"""The licences of all that PyInstaller collected."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

HEAD = """HDM Desktop's bundle holds the software listed here, unchanged but for stripped debugging symbols.
Those parts that are under the GNU LGPL, such as Qt, PySide6 and psycopg, may be replaced with other builds: their
libraries are separate files in _internal, and packaging/build.py in HDM Desktop's source makes the whole anew.
Each one's source is published by its makers. A model in models/ is under its own publisher's terms.
"""
_NOTICE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)


def text(collected: Path) -> str:
    """`collected` lists the source of every file in the bundle."""
    sources = {Path(line).resolve() for line in collected.read_text("utf-8").splitlines()}
    python = Path(sysconfig.get_path("stdlib"), "LICENSE.txt")
    python = python if python.exists() else Path(sys.base_prefix, "LICENSE.txt")
    parts = [(f"Python {sys.version.split()[0]}", [python]), *_packages(sources), *_system(sources)]
    rule = "=" * 100
    return HEAD + "".join(
        f"\n{rule}\n{title}\n{rule}\n"
        + "\n".join(f.read_text("utf-8", "replace") for f in files if f.is_file())
        for title, files in parts
    )


def _packages(sources: set[Path]) -> Iterator[tuple[str, list[Path]]]:
    for package in sorted(metadata.distributions(), key=lambda package: package.name.lower()):
        files, about = [Path(str(file.locate())).resolve() for file in package.files or ()], package.metadata
        if not (sources.isdisjoint(files) or package.name.startswith("hdm-")):
            classes = [
                c.rpartition(" :: ")[2] for c in about.get_all("Classifier", []) if c.startswith("License")
            ]
            licence = (
                about.get("License-Expression") or ", ".join(classes) or (about.get("License") or "")[:100]
            )
            notices = [
                f for f in files if _NOTICE.search("/".join(f.parts[-2:])) and f.suffix not in (".py", ".pyc")
            ]
            yield f"{package.name} {package.version}: {licence}", notices


def _system(sources: set[Path]) -> Iterator[tuple[str, list[Path]]]:
    """Libraries from Debian or Ubuntu, and the common licences to which their notices refer."""
    names = [
        f"*/{source.name}" for source in sources if source.is_relative_to("/usr/lib") and ".so" in source.name
    ]
    if names and shutil.which("dpkg-query"):
        found = subprocess.run(
            ["dpkg-query", "-S", *names], capture_output=True, text=True, check=False
        ).stdout
        for owner in sorted({line.partition(":")[0] for line in found.splitlines()}):
            yield f"{owner} (a system library)", [Path("/usr/share/doc", owner, "copyright")]
        for name in ("LGPL-2.1", "LGPL-3", "GPL-3"):
            yield f"The text of the GNU {name}", [Path("/usr/share/common-licenses", name)]
