"""A PACS, what is asked of it, and the studies that it names."""

from dataclasses import dataclass
from datetime import date
from urllib.parse import urlsplit

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.hosts import is_this_computer

FORMS = "https://HOST/dicom-web for DICOMweb, or dicoms://AE_TITLE@HOST:PORT for DIMSE"


@dataclass(frozen=True)
class Node:
    """`authority` and `certificate` are PEM files: whom to trust, and our own key. With a `move_port` we use C-MOVE."""

    name: str
    url: str
    user: str = ""
    authority: str = ""
    certificate: str = ""
    our_title: str = "HDM"
    move_port: int = 0
    unencrypted: bool = False

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            whole = parts.hostname and (parts.port or self.web) and bool(parts.username) != self.web
        except ValueError:
            whole = False
        if (
            not (whole and parts.scheme in ("https", "http", "dicoms", "dicom"))
            or parts.password
            or parts.query
        ):
            raise HdmError(f"Write the address like {FORMS}, with no password in it.")
        if not self.name.strip():
            raise HdmError("A PACS needs a name.")
        if not (self.tls or self.unencrypted or is_this_computer(parts.hostname or "")):
            raise HdmError(
                f"{parts.scheme}:// would send patients' data across the network in the clear. Use {parts.scheme}s://, "
                "or say that this PACS has no TLS (--unencrypted)."
            )
        if not 0 <= self.move_port < 2**16 or (self.move_port and self.tls and not self.certificate):
            raise HdmError("C-MOVE needs a port from 1 to 65535 and, over TLS, a certificate of our own.")

    @property
    def web(self) -> bool:
        return self.url.lower().startswith("http")

    @property
    def tls(self) -> bool:
        return urlsplit(self.url).scheme.endswith("s")


@dataclass(frozen=True)
class Search:
    """What is empty matches anything. A name matches by its start."""

    patient_id: str = ""
    patient_name: str = ""
    accession: str = ""
    modality: str = ""
    since: str = ""
    until: str = ""

    def keys(self) -> dict[str, str]:
        """By DICOM keyword."""
        name, days = self.patient_name.strip(), [_day(self.since), _day(self.until)]
        found = {
            "PatientID": self.patient_id.strip(),
            "PatientName": name and name.replace(", ", "^").replace(",", "^").removesuffix("*") + "*",
            "AccessionNumber": self.accession.strip(),
            "ModalitiesInStudy": self.modality.strip().upper(),
            "StudyDate": "-".join(days) * any(days),
        }
        return {keyword: value for keyword, value in found.items() if value}


@dataclass(frozen=True)
class Study:
    date: str
    patient_id: str
    patient_name: str
    accession: str
    modalities: str
    description: str
    uid: str


def _day(typed: str) -> str:
    """Year first, since 01/02/2024 is two different days."""
    try:
        return (
            typed.strip()
            and f"{date.fromisoformat(typed.strip().replace('/', '-').replace('.', '-')):%Y%m%d}"
        )
    except ValueError:
        raise HdmError(f'Write the date "{typed}" with the year first, like 2024-01-31.') from None
