"""Run by a released version of the program: makes a project, a package and a backup in the folder given."""

import shutil
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from hdm_desktop.cli.main import main


def hdm(*arguments):
    sys.argv = ["hdm", *map(str, arguments)]
    try:
        main()
    except SystemExit as ended:
        if ended.code:
            raise


def import_rows(what, header, rows):
    Path("table.csv").write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]))
    hdm("import", what, "project", "table.csv")


def build():
    labels, rng = ["Effusion", "Nodule", "Pneumothorax"], np.random.default_rng(0)
    Path("task.toml").write_text(f'name = "Old"\nkind = "multi-label"\nlabels = {labels}\naudit = 0\n')
    hdm("new", "project", "--task", "task.toml")
    known, truth = [f"k{number}" for number in range(120)], (rng.random((120, 3)) < 0.3).astype(int)
    special = [
        "outvoted",
        "newcomer",
        "replaced",
        "overwritten",
        "gas",
        "agreed",
        "misplaced",
        "open1",
        "open2",
    ]
    for folder, names in (("kept", special[:-1]), ("copied", special[-1:])):
        Path(folder).mkdir()
        for name in names:
            Image.fromarray(rng.integers(256, size=(8, 8), dtype=np.uint8)).save(f"{folder}/{name}.png")
    hdm("import", "images", "project", "kept")
    hdm("import", "images", "project", "copied", "--copy")
    logits = [*(3 * truth - 1.5 + rng.standard_normal(truth.shape)).tolist(), *[[4, -4, -4]] * len(special)]
    import_rows(
        "scores", ["case", *labels], [[n, *row] for n, row in zip(known + special, logits, strict=True)]
    )
    import_rows("references", ["case", *labels], [[n, *row] for n, row in zip(known, truth, strict=True)])
    reads = [
        [name, reader, *row, ""]
        for reader, error in (("ana", 0.01), ("bo", 0.4), ("cy", 0.4))
        for name, row in zip(known, truth ^ (rng.random(truth.shape) < error), strict=True)
    ]
    reads += [
        ["outvoted", "ana", 1, 0, 0, ""],
        ["outvoted", "bo", 0, 0, 0, ""],
        ["outvoted", "cy", 0, 0, 0, ""],
    ]
    reads += [
        ["newcomer", "dee", 1, 0, 0, ""],
        ["gas", "ana", 1, 0, 0, "free gas"],
        ["agreed", "ana", 1, 0, 0, ""],
    ]
    import_rows("reads", ["case", "reader", *labels, "other finding"], reads)
    hdm("adjudicate", "project", "replaced", "--label", "Nodule", "--confirmed")
    import_rows("references", ["case", "label"], [["replaced", "Effusion"]])
    hdm("sign", "project", "overwritten", "--label", "Nodule", "--reader", "ana", "--unaided")
    import_rows("reads", ["case", "reader", "label"], [["overwritten", "ana", "Effusion"]])
    import_rows("references", ["case", "label"], [["elsewhere/misplaced.png", "Nodule"]])
    hdm("calibrate", "project")
    hdm("export", "decisions", "project", "decisions.csv")
    hdm("backup", "project", "--to", "backup.sqlite")
    hdm("assign", "project", "open1", "open2", "--to", "bo")
    hdm("package", "project", "bo", "package", "--identified")
    hdm("sign", "package", "open1", "--label", "Effusion")
    hdm("adjudicate", "package", "open2", "--label", "Nodule", "--confirmed")
    shutil.copytree("project", "local")
    if len(sys.orig_argv) > 2:
        hdm("move", "project", sys.orig_argv[2])


if __name__ == "__main__":
    build()
