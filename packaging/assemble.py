"""Run PyInstaller, add what goes beside the program, and pack it. build.py calls this: FLAVOUR [MODEL...]"""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import licences
import PyInstaller.__main__
from PIL import Image
from PySide6.QtGui import QImage, QImageReader

from hdm_desktop import __version__
from hdm_desktop.models import catalogue
from hdm_desktop.resources import RESOURCES

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
BUILD, DIST = ROOT / "build", ROOT / "dist"
FOLDER = DIST / "hdm-desktop"


def draw_icons() -> None:
    reader = QImageReader(str(RESOURCES / "icons" / "hdm.svg"))
    reader.setScaledSize(reader.size() * 8)
    QImage(reader.read()).save(str(BUILD / "hdm.png"))
    for ending in ("ico", "icns"):
        Image.open(BUILD / "hdm.png").save(BUILD / f"hdm.{ending}")


def sign(file: Path) -> None:
    """HDM_SIGN is a command that signs the file given as its last argument."""
    if command := os.environ.get("HDM_SIGN"):
        subprocess.run([*shlex.split(command, posix=os.name != "nt"), file], check=True)


def write_checksums(folder: Path, files: list[Path]) -> None:
    """In the format that `sha256sum -c` reads."""
    with (folder / "SHA256SUMS").open("w", encoding="utf-8", newline="\n") as sums:
        for file in sorted(files):
            with file.open("rb") as stream:
                sums.write(
                    f"{hashlib.file_digest(stream, 'sha256').hexdigest()}  {file.relative_to(folder).as_posix()}\n"
                )


def make_archive(name: str) -> Path:
    if os.name == "nt":
        return Path(shutil.make_archive(str(DIST / name), "zip", DIST, FOLDER.name))
    with tarfile.open(archive := DIST / f"{name}.tar.gz", "w:gz", compresslevel=4) as packed:
        packed.add(FOLDER, FOLDER.name)
    return archive


def make_installer(name: str) -> Path:
    values = {
        "VERSION": __version__,
        "FOLDER": FOLDER,
        "ICON": BUILD / "hdm.ico",
        "OUT": DIST / f"{name}-setup.exe",
    }
    values |= {"SIGN": os.environ["HDM_SIGN"]} if os.environ.get("HDM_SIGN") else {}  # for the uninstaller
    subprocess.run(
        ["makensis", "-V2", *(f"-D{k}={v}" for k, v in values.items()), HERE / "installer.nsi"], check=True
    )
    sign(installer := Path(values["OUT"]))
    return installer


def main(flavour: str, models: list[str]) -> None:
    draw_icons()
    places = ["--distpath", str(DIST), "--workpath", str(BUILD / flavour)]
    PyInstaller.__main__.run(["--noconfirm", "--log-level=WARN", *places, str(HERE / "hdm.spec")])
    sign(FOLDER / ("hdm.exe" if os.name == "nt" else "hdm"))
    for spec in models:
        catalogue.copy_into(spec, FOLDER / "models")
    shutil.copytree(ROOT / "docs", FOLDER / "docs")
    linux = [HERE / "hdm-desktop.desktop", HERE / "add-to-menu.sh"] * (sys.platform == "linux")
    for file in (ROOT / "README.md", ROOT / "LICENSE", BUILD / "hdm.png", *linux):
        shutil.copy(file, FOLDER)
    (FOLDER / "THIRD-PARTY-LICENCES.txt").write_text(
        licences.text(BUILD / flavour / "collected.txt"), "utf-8"
    )
    write_checksums(
        FOLDER, files := [file for file in FOLDER.rglob("*") if file.is_file() and not file.is_symlink()]
    )
    name = f"hdm-desktop-{__version__}-{platform.system()}-{platform.machine()}-{flavour}".lower()
    made = [make_archive(name)]
    if os.name == "nt" and flavour == "cpu":  # NSIS stops at 2 GB
        made.append(make_installer(name))
    write_checksums(DIST, made)
    print(f"{FOLDER}: {sum(file.stat().st_size for file in files) / 1e6:,.0f} MB")
    print("\n".join(f"{file}: {file.stat().st_size / 1e6:,.0f} MB" for file in made))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
