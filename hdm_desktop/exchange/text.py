"""Text files as people save them."""

import io
import math
from pathlib import Path

from hdm_desktop import disk
from hdm_desktop.domain.errors import HdmError

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    """Whole or not at all."""
    disk.write(path, text.encode(encoding))


def read_text(path: Path, most_bytes: int) -> str:
    from charset_normalizer import from_bytes  # slow to import

    if path.stat().st_size > most_bytes:
        raise HdmError(f"{path.name} is larger than the limit of {most_bytes / 2**20:,.0f} MB.")
    matches = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=math.inf)
    if not matches:
        raise HdmError(f"{path.name} is not a text file. Save it as UTF-8.")
    # The first encoding that fits, not the library's likeliest: it can take good UTF-8 for Windows-1252.
    match = min(matches, key=lambda match: min(map(ENCODINGS.index, match.could_be_from_charset)))
    return io.StringIO(str(match), newline=None).read().replace("\N{NO-BREAK SPACE}", " ")
