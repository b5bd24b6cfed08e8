"""Coverage-guided fuzzing of the parsing that is our own: python -m tests.fuzz CORPUS -max_total_time=300

It needs atheris. Anything but an HdmError is a fault. The first byte of an input chooses its parser.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["hdm_desktop"]):
    from hdm_desktop.domain.errors import HdmError
    from hdm_desktop.domain.pacs import Node, Search
    from hdm_desktop.exchange import prompt_file, tables, task_file
    from hdm_desktop.imaging import anonymous, files
    from hdm_desktop.workflow import pointing
    from tests import worlds

WORK = Path(tempfile.mkdtemp(prefix="hdm-fuzz-"))
READS = "case,reader,patient,label,aided,outcome,sides\na.png,ana,1,Nodule|Effusion,0,answered,Nodule: left\n"


def image(path):
    file = files.describe(path)
    files.size(file), files.load(path).render(overlays=True), anonymous.write_anonymous(file, WORK / "copy")


def text(path):
    return path.read_text("utf-8", "replace")


PARSERS = [
    ("t.csv", lambda path: tables.read_reads(path, worlds.CHEST), READS),
    (
        "t.csv",
        lambda path: tables.read_scores(path, worlds.CHEST),
        "Title\n\nfile;Effusion;Nodule;Pneumothorax\nx;0,1;2;-3\n",
    ),
    ("t.csv", lambda path: tables.read_references(path, worlds.CELLS), "case\tred\twhite\n007\tyes\t0\n"),
    (
        "t.jsonl",
        lambda path: tables.read_references(path, worlds.CHEST),
        '{"case": 1, "label": ["Nodule"]}\n',
    ),
    (
        "task.toml",
        task_file.read_task,
        'name = "a"\nkind = "multi-label"\nlabels = ["a", "b"]\nalpha = 0,1\nseed = 1\n',
    ),
    (
        "prompts.toml",
        lambda path: prompt_file.parse_prompts(text(path)),
        'for = "{label}"\nmost_tokens = 9\n',
    ),
    (
        "server.json",
        lambda path: pointing.read(path.parent).server.url,
        '{"url": "postgresql://a@b:1/c?sslrootcert=d", "task_file": ""}',
    ),
    ("url", lambda path: Node("a", text(path)), "dicoms://A@[::1]:104"),
    ("day", lambda path: Search(since=text(path)).keys(), "2024/01/31"),
    ("image", image, None),
]


def one(data):
    if data:
        name, parse, _ = PARSERS[data[0] % len(PARSERS)]
        (WORK / name).write_bytes(data[1:])
        with suppress(HdmError):
            parse(WORK / name)


if __name__ == "__main__":
    shown = {"ShutterShape": "CIRCULAR", "CenterOfCircularShutter": [2, 2], "RadiusOfCircularShutter": 2}
    film = worlds.dicom(
        WORK / "seed", np.eye(4, dtype=np.uint16), WindowCenter=1, WindowWidth=2, PixelSpacing=[1, 1], **shown
    )
    (corpus := Path(sys.argv[1])).mkdir(exist_ok=True)
    for number, (*_, seed) in enumerate(PARSERS):
        (corpus / f"seed{number}").write_bytes(
            bytes([number]) + (seed.encode() if seed else film.read_bytes())
        )
    atheris.Setup(sys.argv, one)
    atheris.Fuzz()
