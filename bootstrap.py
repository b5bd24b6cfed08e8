#!/usr/bin/env python3
"""Set up a virtual environment in .venv, then run something in it. Needs only Python 3.11 or newer.

python3 bootstrap.py demo      open the demo
python3 bootstrap.py test      run the linters and the tests
python3 bootstrap.py hdm ...   run any hdm command
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from collections.abc import Sequence
from pathlib import Path

from hdm_desktop.ui.display import missing_packages

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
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


def programs(environment: Path) -> Path:
    return environment / ("Scripts" if os.name == "nt" else "bin")


def install(environment: Path, extra: str, first: Sequence[str] = ()) -> None:
    """Install the project and its plugins with the pinned versions, unless that is done. `first` goes to pip first."""
    recipes = [
        ROOT / "pyproject.toml",
        ROOT / "constraints.txt",
        *sorted(ROOT.glob("plugins/*/pyproject.toml")),
    ]
    wanted = b"".join(recipe.read_bytes() for recipe in recipes)
    stamp = environment / f"installed-{extra}-{hashlib.sha256(wanted + bytes(ROOT)).hexdigest()[:16]}"
    if stamp.exists():
        return
    print(f"Installing into {environment.name}. The first time, this takes a few minutes.", file=sys.stderr)
    if not shutil.which("pip", path=programs(environment)):
        venv.create(environment, with_pip=True)
    python = programs(environment) / "python"
    pip = [python, "-m", "pip", "install", "--quiet", "-c", "constraints.txt"]
    if first:
        run(*pip, *first)
    run(*pip, "-e", f".[{extra}]" if extra else ".")
    # hdm-xrv uses only the part of torchxrayvision that needs nothing more.
    run(*pip, "--no-deps", "torchxrayvision", *(f"-e{recipe.parent}" for recipe in recipes[2:]))
    run(python, "-m", "compileall", "-q", "hdm_desktop")  # as pip does for an ordinary install
    stamp.touch()


def main() -> None:
    what, *rest = sys.argv[1:] or [""]
    if what not in ("demo", "test", "hdm"):
        sys.exit(__doc__)
    install_system_libraries(needed=what == "test")
    install(VENV, "test" if what == "test" else "")
    if what == "test":
        for tool, *arguments in CHECKS:
            run(programs(VENV) / tool, *arguments)
        run(programs(VENV) / "pytest", "--numprocesses=2", *rest)
    else:
        run(programs(VENV) / "hdm", *["demo"] * (what == "demo"), *rest, cwd=None)


if __name__ == "__main__":
    main()
