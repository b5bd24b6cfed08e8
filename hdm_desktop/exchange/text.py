"""Text files as people save them."""

from pathlib import Path

from charset_normalizer import from_bytes

from hdm_desktop.domain.errors import HdmError

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_text(path: Path, most_bytes: int) -> str:
    if path.stat().st_size > most_bytes:
        raise HdmError(f"{path.name} is larger than the limit of {most_bytes / 2**20:,.0f} MB.")
    match = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=1.0).best()
    if match is None:
        raise HdmError(f"{path.name} is not a text file. Save it as UTF-8.")
    return str(match)
