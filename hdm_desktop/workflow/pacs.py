"""The PACS: setting one up, searching it, importing from it, and sending a signed read back."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.exports import Scope
from hdm_desktop.domain.pacs import Node, Search, Study
from hdm_desktop.domain.progress import Progress, quietly
from hdm_desktop.domain.words import count, fold, listing
from hdm_desktop.store import settings
from hdm_desktop.workflow import credentials, exporting, importing_images
from hdm_desktop.workflow.project import Project

if TYPE_CHECKING:
    from hdm_desktop.exchange.pacs.link import Link

BOOK, PASSWORD = "pacs", "HDM_PACS_PASSWORD"


@dataclass(frozen=True)
class Found:
    studies: list[Study]
    more: bool

    def __str__(self) -> str:
        if self.more:
            return f"Only the first {len(self.studies):,} studies are listed. Narrow the search."
        return {0: "No study matches.", 1: "1 study."}.get(
            len(self.studies), f"{len(self.studies):,} studies."
        )


def nodes() -> list[Node]:
    """They are the user's own, never a project's, so that no project decides where data goes."""
    return [Node(**entry["node"]) for entry in credentials.entries(BOOK).values()]


def add(node: Node, password: str = "") -> str:
    """Try a search, and only then keep the node. Returns any note."""
    _link(node, password).studies({"StudyInstanceUID": "2.25.0"})
    kept = bool(password) and credentials.keep_password(_secret(node), password)
    credentials.set_entry(BOOK, fold(node.name), {"node": vars(node), "keyring": kept})
    return f"This computer has no keyring, so the password was not kept. Set {PASSWORD}." * (
        bool(password) and not kept
    )


def remove(name: str) -> None:
    credentials.forget_password(_secret(_node(name)))
    credentials.set_entry(BOOK, fold(name), None)


def search(name: str, wanted: Search) -> Found:
    from hdm_desktop.exchange.pacs.link import MOST_STUDIES

    studies = _link(_node(name)).studies(wanted.keys())
    return Found(studies[:MOST_STUDIES], len(studies) > MOST_STUDIES)


def retrieve(
    project: Project, name: str, studies: Sequence[str], progress: Progress = quietly
) -> importing_images.ImportedImages:
    """The images are copied into the project: all of these studies', or none."""
    project.need_lead()
    link = _link(_node(name))
    with tempfile.TemporaryDirectory(prefix=".retrieving-", dir=project.folder) as scratch:
        for study in studies:
            link.retrieve(study, Path(scratch), progress)
        return importing_images.import_images(project, [Path(scratch)], copy=True, progress=progress)


def send(project: Project, name: str, cases: Sequence[str]) -> str:
    """The actor's own signed reads, as SRs. They go only to a PACS that holds the study already."""
    from hdm_desktop.exchange import structured_report  # highdicom is slow to import

    link, scope = _link(_node(name)), Scope(patients=True, cases=tuple(cases), reader=project.actor)
    with exporting.gathered(project, "reads", scope) as data:
        signed = [case for case in data.cases() if case.images]
    if len(signed) < len(set(map(fold, cases))):
        raise HdmError(f"Nothing was sent: each case needs an image, and a read signed by {project.actor}.")
    reports = {case.id: structured_report.build(data, case, case.reads[0]) for case in signed}
    for case in signed:
        report = reports[case.id]
        if [s.patient_id for s in link.studies({"StudyInstanceUID": report.StudyInstanceUID})] not in (
            [report.PatientID],
            [""],
        ):
            raise HdmError(
                f"{link.node.name} does not hold the study of {case.name} under its patient. Nothing was sent."
            )
    for id_, report in reports.items():
        link.store(report)
        with project.adding() as tx:
            settings.record(tx, project.actor, "send to a PACS", case=id_, pacs=link.node.name)
    return f"Sent {count(len(reports), 'report')} to {link.node.name}."


def _node(name: str) -> Node:
    known = nodes()
    if node := next((node for node in known if fold(node.name) == fold(name)), None):
        return node
    others = f"There is {listing([node.name for node in known])}." if known else "Add one with hdm pacs add."
    raise HdmError(f'No PACS is called "{name}". {others}')


def _secret(node: Node) -> str:
    return f"{node.user}@{node.url}"


def _link(node: Node, password: str = "") -> "Link":
    in_keyring = credentials.entries(BOOK).get(fold(node.name), {}).get("keyring", False)
    password = password or credentials.password(_secret(node), in_keyring) or os.environ.get(PASSWORD, "")
    if node.web:  # each library is slow to import
        from hdm_desktop.exchange.pacs.web import WebLink

        return WebLink(node, password)
    from hdm_desktop.exchange.pacs.dimse import DimseLink

    return DimseLink(node, password)
