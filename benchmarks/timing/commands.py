"""Each command as a user runs it: a whole process, start-up included."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pydicom

from benchmarks.simulated import write_tables
from benchmarks.timing import baselines as plain
from benchmarks.timing.baselines import python
from hdm_desktop.imaging.phantom.chest import draw_chest
from hdm_desktop.imaging.phantom.writer import write_phantom
from hdm_desktop.models.catalogue import DEMO_VLM
from tests.servers import HOST, Orthanc, Postgres

Row = tuple[str, float, str, float | None]
"""What was timed, its seconds, and any baseline's name and seconds."""
SCORED = 64


def timed(command: Sequence[object], repeats: int = 1) -> float:
    """The median, or a single run of anything slow."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < 3:
        start = time.perf_counter()
        done = subprocess.run(
            list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
        )
        times.append(time.perf_counter() - start)
        if done.returncode:
            raise RuntimeError(f"{command}: {done.stderr.decode()}")
    return float(np.median(times))


def draw_images(folder: Path, names: Sequence[str]) -> Path:
    """Eight phantoms, repeated under other UIDs."""
    folder.mkdir()
    drawn = [draw_chest(np.random.default_rng(seed), {}) for seed in range(8)]
    for number, name in enumerate(names):
        write_phantom(folder / f"{name}.dcm", drawn[number % 8] + number // 8 % 2)
    return folder


class Commands:
    def __init__(self, hdm: Sequence[object], work: Path, cases: int, images: int) -> None:
        self._hdm, self.work, self.home = hdm, work, work / "project"
        write_tables(work, cases, readers=min(100, max(7, cases // 100)))
        self.images = draw_images(work / "images", [f"c{number:06}" for number in range(images)])

    def row(self, words: str, *peer: object, repeats: int = 1, name: str = "") -> Row:
        """In `words`, P is the project and @ the working folder. A `peer` is a name and a command."""
        command = [
            self.home if word == "P" else self.work / word[1:] if word[0] == "@" else word
            for word in words.split()
        ]
        ours = timed([*self._hdm, *command], repeats)
        return (
            f"`{name or words.replace(' P', '').replace('@', '')}`",
            ours,
            *((peer[0], timed(peer[1], repeats)) if peer else ("", None)),
        )

    def filling(self) -> Iterator[Row]:
        work = self.work
        yield self.row("--help", repeats=5)
        yield self.row("new P --task chest", name="new")
        for what in ("scores", "references", "reads"):
            load = python(plain.LOAD, work / f"{what}.csv", work / "plain.sqlite")
            yield self.row(f"import {what} P @{what}.csv", "pandas to SQLite", load, name=f"import {what}")
        yield self.row("import reads P @reads.csv", name="import reads, again")
        yield self.row(
            "import images P @images",
            "hash and pydicom",
            python(plain.HEADERS, self.images),
            name="import images",
        )
        yield self.row("calibrate P")

    def asking(self) -> Iterator[Row]:
        work, store = self.work, self.home / "store.sqlite"
        yield self.row(
            "advise P c000001",
            "importing NumPy and SQLAlchemy",
            python(plain.IMPORTS),
            repeats=5,
            name="advise CASE",
        )
        for words in (
            "advise P --json",
            "readers P",
            "readers P --json",
            "status P",
            "evaluate P",
            "check P",
        ):
            yield self.row(words, repeats=5)
        yield self.row("backup P", "SQLite's backup", python(plain.BACKUP, store, work / "copy.sqlite"))
        for out in ("decisions.csv", "decisions.jsonl", "decisions.xlsx", "reads.csv"):
            peer = python(plain.SAVE, work / f"out-{Path(out).stem}.csv", work / f"plain-{out}")
            yield self.row(
                f"export {Path(out).stem} P @out-{out}",
                "pandas, from our CSV",
                peer,
                repeats=3,
                name=f"export {out}",
            )
        for what, out in (("trail", "trail.csv"), ("reads", "coco.json"), ("report", "report.html")):
            yield self.row(f"export {what} P @out-{out}", name=f"export {out}")
        film = self.images / "c000001.dcm"
        yield self.row(
            "render @images/c000001.dcm @out.png",
            "dcmj2pnm",
            ["dcmj2pnm", "+on", "+Wi", 1, film, work / "plain.png"],
            repeats=5,
            name="render",
        )

    def changing(self) -> Iterator[Row]:
        yield self.row("sign P c000001 --label Edema --reader r1", repeats=5, name="sign")
        for ending in ("pdf", "dcm"):
            yield self.row(
                f"export reads P @case.{ending} --case c000001 --reader r1",
                repeats=3,
                name=f"export case.{ending}",
            )
        yield self.row("adjudicate P c000002 --label Edema", repeats=5, name="adjudicate")
        yield self.row("reader P newcomer", name="reader, a new one")
        yield self.row("reader P newcomer --cost 2", name="reader --cost")
        yield self.row("assign P c000003 --to newcomer", repeats=5, name="assign")
        yield self.row("package P newcomer @package --cases 20", name="package, 20 cases")
        yield self.row("merge P @package", name="merge")
        yield self.row("reclaim P newcomer", name="reclaim")
        yield self.row("label P Fracture Fractures", name="label")
        yield self.row("erase P c000004 --yes", name="erase")
        yield self.row("restore P")

    def with_servers(self) -> Iterator[Row]:
        with Orthanc() as pacs:
            for film in sorted(self.images.iterdir())[:20]:
                pacs.rest("instances", film.read_bytes())
            study, os.environ["HDM_PACS_PASSWORD"] = (
                pydicom.dcmread(self.images / "c000001.dcm").StudyInstanceUID,
                pacs.password,
            )
            dcmtk = ["-S", "-aet", "HDM", "-k", "QueryRetrieveLevel=STUDY", HOST, pacs.dicom_port, "-k"]
            for protocol, where in (("DIMSE", pacs.dimse), ("DICOMweb", f"{pacs.web} --user {pacs.user}")):
                self.row(f"pacs add a {where}")
                peers = [
                    ("findscu", ["findscu", *dcmtk, "PatientID"]),
                    ("getscu", ["getscu", "-od", self.work, *dcmtk, f"StudyInstanceUID={study}"]),
                ]
                find, get = peers if protocol == "DIMSE" else ((), ())
                yield self.row("pacs find a", *find, repeats=3, name=f"pacs find, {protocol}")
                yield self.row(f"pacs get P a {study}", *get, name=f"pacs get, {protocol}")
                yield self.row("pacs send P a c000001", name=f"pacs send, {protocol}")
        with Postgres(durable=True) as server:
            os.environ["PGPASSWORD"] = server.password
            shutil.copytree(self.home, self.work / "shared", ignore=shutil.ignore_patterns("backups"))
            yield self.row(f"move @shared {server.add_database()}", name="move")
            yield self.row("sign @shared c000005 --label Edema", repeats=5, name="sign, on a server")

    def with_models(self) -> Iterator[Row]:
        """On a project of their own, since their cost is the model's."""
        few = draw_images(self.work / "few", [f"few{number}" for number in range(SCORED)])
        self.row("new @models --task chest"), self.row("import images @models @few")
        yield self.row("model @models dinov2-small", name="model, already downloaded")
        yield self.row(
            "score @models", "plain transformers", python(plain.SCORE, few), name=f"score, {SCORED} images"
        )
        self.row(f"model @models {DEMO_VLM} --guidance")
        yield self.row("guide @models few0 --label Edema", name="guide, one label")
        yield self.row("guide @models few0 --label Edema", repeats=5, name="guide, already written")
        yield self.row("doctor")
