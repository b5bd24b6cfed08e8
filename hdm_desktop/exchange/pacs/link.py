"""What both protocols offer, and what is built on that."""

import hashlib
import logging
import re
import ssl
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from contextlib import closing
from itertools import islice
from pathlib import Path

from pydicom import Dataset
from pydicom.multival import MultiValue

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.pacs import Node, Study
from hdm_desktop.domain.progress import Progress

SECONDS, MOST_STUDIES, MOST_INSTANCES = 30, 1000, 20_000
STUDY_KEYS = (
    "StudyDate", "PatientID", "PatientName", "AccessionNumber", "ModalitiesInStudy", "StudyDescription",
    "StudyInstanceUID",
)  # fmt: skip
SERIES_KEYS = ("SeriesInstanceUID", "Modality", "NumberOfSeriesRelatedInstances")
_NO_IMAGES = {"SR", "PR", "KO", "DOC", "ECG", "REG", "SEG", "RTSTRUCT", "RTPLAN", "RTRECORD"}
Matches = Generator[Dataset, None, None]

# These libraries log queries and headers, which name patients.
for _library in ("dicomweb_client", "pynetdicom", "urllib3"):
    logging.getLogger(_library).setLevel(logging.CRITICAL + 1)


class Link(ABC):
    def __init__(self, node: Node, password: str) -> None:
        self.node, self._password = node, password

    @abstractmethod
    def find(self, keys: dict[str, str], study: str = "") -> Matches:
        """Studies, or the series of one."""

    @abstractmethod
    def get(self, study: str, series: str, keep: Callable[[Dataset], None]) -> None: ...

    @abstractmethod
    def store(self, dataset: Dataset) -> None: ...

    def studies(self, keys: dict[str, str]) -> list[Study]:
        """Newest first. One more than `MOST_STUDIES` means that there are more."""
        with closing(self.find(keys)) as matches:
            found = [
                Study(*(_text(m.get(key)) for key in STUDY_KEYS)) for m in islice(matches, MOST_STUDIES + 1)
            ]
        return sorted(found, key=lambda study: study.date, reverse=True)

    def retrieve(self, study: str, folder: Path, progress: Progress) -> None:
        """Every image of a study, or an error. The files are named after the study, and say nothing of the patient."""
        if not re.fullmatch(r"[0-9.]{1,64}", study):
            raise HdmError(f'"{study}" is not a study\'s UID.')
        series = [found for found in self.find({}, study) if found.get("Modality") not in _NO_IMAGES]
        if not series:
            raise HdmError(f"{self.node.name} has no images of that study.")
        name, kept = f"pacs-{hashlib.sha256(study.encode()).hexdigest()[:10]}", set[str]()
        total = sum(int(found.get("NumberOfSeriesRelatedInstances") or 0) for found in series)

        def keep(dataset: Dataset) -> None:
            if dataset.get("StudyInstanceUID") != study:
                raise HdmError(f"{self.node.name} sent an image of another study. Nothing was imported.")
            if max(total, len(kept)) >= MOST_INSTANCES:
                raise HdmError(f"The study has more than the limit of {MOST_INSTANCES:,} images.")
            kept.add(dataset.SOPInstanceUID)
            (place := folder / name / f"{len(kept):05}").mkdir(parents=True, exist_ok=True)
            dataset.save_as(place / f"{name}.dcm", enforce_file_format=True)
            progress("Retrieving", len(kept), total)

        for found in series:
            self.get(study, found.SeriesInstanceUID, keep)
        if len(kept) < max(total, 1):
            raise HdmError(
                f"{self.node.name} sent {len(kept)} of the study's {total} images. Nothing was imported."
            )

    def _tls(self, purpose: ssl.Purpose = ssl.Purpose.SERVER_AUTH) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(purpose, cafile=self.node.authority or None)
            if self.node.certificate:
                context.load_cert_chain(self.node.certificate)
        except OSError as error:
            raise HdmError(
                f"The certificate files of {self.node.name} cannot be read: {error.strerror}."
            ) from error
        context.verify_mode = ssl.CERT_REQUIRED
        return context

    def _untrusted(self) -> HdmError:
        return HdmError(
            f"No trusted TLS connection to {self.node.name} could be made. Check that it offers TLS there, and name "
            "its certificate's authority (--authority)."
        )

    def _gone(self) -> HdmError:
        return HdmError(f"{self.node.name} cannot be reached at {self.node.url}, or stopped answering.")


def _text(value: object) -> str:
    return (
        " ".join(map(str, value))
        if isinstance(value, MultiValue)
        else str(value or "").replace("^", " ").strip()
    )
