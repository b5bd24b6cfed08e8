"""Which revision of a model a folder holds."""

import hashlib
from pathlib import Path

from hdm_desktop import places
from hdm_desktop.models.digests import file_digest, note_on, write_note

FILES = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]
_REVISION = "REVISION"
_DIGEST = "DIGEST"
_SAMPLED_BYTES = 2**20


def digest(folder: Path) -> str:
    """Of the name and every byte of each of the model's files, in the same order on every system."""
    lines = sorted(f"{file_digest(path)} {path.name}\n" for path in _files(folder))
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def sample(folder: Path) -> str:
    """Of both ends of each file. Stores hold these until they are pinned to a `digest`."""
    sampled = hashlib.sha256()
    for path in _files(folder):
        size = path.stat().st_size
        with path.open("rb") as stream:
            sampled.update(f"{path.name} {size}".encode() + stream.read(_SAMPLED_BYTES))
            stream.seek(max(0, size - _SAMPLED_BYTES))
            sampled.update(stream.read())
    return sampled.hexdigest()[:40]


def holds(folder: Path, revision: str) -> bool:
    return digest(folder) == revision or sample(folder) == revision


def label_copy(copy: Path, revision: str, original: Path) -> None:
    """A copy says what it was, so that scores hold on every computer."""
    (copy / _REVISION).write_text(revision, "ascii")
    (copy / _DIGEST).write_text(digest(original), "ascii")


def of_copy(copy: Path) -> str:
    """The revision that a machine-wide copy states, while its files are unchanged. Otherwise their digest."""
    present = digest(copy)
    if not (copy / _REVISION).exists():
        return present
    stated = (copy / _REVISION).read_text("ascii").strip()
    return stated if _stated_digest(copy, stated, present) == present else present


def copy_holds(copy: Path, revision: str) -> bool:
    if (copy / _REVISION).exists():
        return revision in (of_copy(copy), digest(copy))
    return holds(copy, revision)


def _stated_digest(copy: Path, revision: str, present: str) -> str:
    """A copy that states no digest is held to the one that it had when this user first used it."""
    if (copy / _DIGEST).exists():
        return (copy / _DIGEST).read_text("ascii").strip()
    note = note_on(copy / revision, places.config_folder() / "model-digests")
    if note.exists() and (first := note.read_text("ascii")):
        return first
    write_note(note, present)
    return present


def _files(folder: Path) -> list[Path]:
    return sorted(path for pattern in FILES for path in folder.glob(pattern))
