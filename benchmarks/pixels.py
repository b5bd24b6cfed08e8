"""Rendering against DCMTK's dcmj2pnm, and decoding against pydicom's own choice of decoder.

The decoding peers are pylibjpeg-openjpeg, pyjpegls and python-gdcm; pydicom uses whichever is installed.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pydicom
from PIL import Image

from benchmarks.report import arguments, seconds, table
from hdm_desktop.domain.errors import ImageError
from hdm_desktop.imaging import codecs, files
from hdm_desktop.imaging.picture import Picture, Table, Window


def _dcmtk_options(path: Path, picture: Picture) -> list[str]:
    """The same VOI. dcmj2pnm does not look into functional groups, so such a window is spelt out."""
    if picture.stored.ndim == 3:
        return []
    if not picture.choices:
        return ["+Wm"]
    if isinstance(picture.voi, Table):
        return ["+Wl", "1"]
    assert isinstance(picture.voi, Window)
    width = picture.voi.high - picture.voi.low + 1
    own = "WindowCenter" in pydicom.dcmread(path, force=True)
    return ["+Wi", "1"] if own else ["+Ww", str(picture.voi.low + width / 2), str(width)]


def render(data: Path) -> None:
    differences, ours_alone, refused = {}, [], []
    with tempfile.TemporaryDirectory() as work:
        for path in sorted(path for path in (data / "dicom").rglob("*") if path.is_file()):
            try:
                picture = files.load(path)
            except ImageError as error:
                refused.append([path.name, error])
                continue
            command = [
                "dcmj2pnm",
                "-O",
                "+on",
                *_dcmtk_options(path, picture),
                path,
                out := Path(work, "out.png"),
            ]
            if subprocess.run(command, capture_output=True, check=False).returncode:
                ours_alone.append(path.name)
            else:
                differences[path] = np.abs(np.asarray(Image.open(out)).astype(int) - picture.render()).max()
    print(f"\n{len(differences)} files read by both; {len(ours_alone)} more open here only.")
    table(
        "Largest difference from dcmj2pnm",
        ["Grey levels", "Files"],
        [[d, list(differences.values()).count(d)] for d in sorted(set(differences.values()))],
    )
    table(
        "Past 2 grey levels",
        ["File", "Difference"],
        [[path.name, d] for path, d in differences.items() if d > 2],
    )
    table("Refused", ["File", "Reason"], refused)


def decode(data: Path) -> None:
    rows = []
    for path in sorted((data / "dicom").glob("RG*")):
        dataset = pydicom.dcmread(path)
        others = [
            name
            for name in pydicom.pixels.get_decoder(dataset.file_meta.TransferSyntaxUID).available_plugins
            if name != codecs.PLUGIN
        ]
        ours, theirs = seconds(lambda path=path: files.load(path)), {}
        for name in others:
            try:
                theirs[name] = seconds(
                    lambda path=path, name=name: pydicom.pixels.pixel_array(path, decoding_plugin=name), 3
                )
            except RuntimeError:
                continue
        cells = ["cannot", "-"]
        if theirs:  # ours is registered last, so pydicom's default is still one of the others
            default = seconds(lambda path=path: pydicom.pixels.pixel_array(path), 3)
            cells = [
                f"{1000 * taken:.0f} ms ({taken / ours:.1f})" for taken in (default, min(theirs.values()))
            ]
        syntax = dataset.file_meta.TransferSyntaxUID.name.partition(",")[0]
        rows.append([path.stem, syntax, f"{1000 * ours:.0f} ms", *cells])
    table(
        "Decoding radiographs",
        ["File", "Syntax", "Ours", "pydicom's default (ratio)", "Its fastest (ratio)"],
        rows,
    )


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (render, decode)}
    chosen = arguments(__doc__, PARTS)
    for part in chosen.only:
        PARTS[part](chosen.data)
