#!/usr/bin/env python3
"""Set up a virtual environment in .venv, then run something in it. Needs only Python 3.11 or newer.

python3 bootstrap.py demo      open the demo
python3 bootstrap.py test      run the linters and the tests
python3 bootstrap.py bundle    build the PyInstaller bundle in dist/
python3 bootstrap.py hdm ...   run any hdm command
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from hdm_desktop.ui.display import missing_packages

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
CHECKS = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports", "--no-logo"]]


def run(*command: str | Path, cwd: Path | None = ROOT) -> None:
    if status := subprocess.run(command, cwd=cwd, check=False).returncode:
        sys.exit(status)


def install_system_libraries(needed: bool) -> None:
    """Install Qt's libraries where that takes no password; otherwise name the line to run."""
    if not (packages := missing_packages()):
        return
    packages.append("fonts-dejavu-core")
    sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if shutil.which("apt-get") and (not sudo or shutil.which("sudo")):
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        subprocess.run([*apt, "update"], check=False)
        subprocess.run([*apt, "install", "-y", "--no-install-recommends", *packages], check=False)
    if missing_packages():
        print(f"Qt needs system libraries. Run: sudo apt-get install {' '.join(packages)}", file=sys.stderr)
        if needed:
            sys.exit(1)


def install(extra: str) -> None:
    """Install the project with the pinned versions, unless that has been done since they last changed."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamp = VENV / f"installed-{extra}-{hashlib.sha256(wanted + bytes(ROOT)).hexdigest()[:16]}"
    if stamp.exists():
        return
    print("Installing into .venv. The first time, this takes a few minutes.", file=sys.stderr)
    if not shutil.which("pip", path=BIN):
        venv.create(VENV, with_pip=True)
    target = f".[{extra}]" if extra else "."
    run(BIN / "python", "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "-e", target)
    run(BIN / "python", "-m", "compileall", "-q", "hdm_desktop")  # as pip does for an ordinary install
    stamp.touch()


def main() -> None:
    what, *rest = sys.argv[1:] or [""]
    if what not in ("demo", "test", "bundle", "hdm"):
        sys.exit(__doc__)
    install_system_libraries(needed=what in ("test", "bundle"))
    install(what if what in ("test", "bundle") else "")
    if what == "test":
        for tool, *arguments in CHECKS:
            run(BIN / tool, *arguments)
        run(BIN / "pytest", *rest)
    elif what == "bundle":
        run(BIN / "pyinstaller", "--noconfirm", "--log-level=WARN", "packaging/hdm.spec")
    else:
        run(BIN / "hdm", *["demo"] * (what == "demo"), *rest, cwd=None)


if __name__ == "__main__":
    main()
