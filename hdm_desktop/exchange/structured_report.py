"""A signed read as a DICOM Structured Report (TID 1500). It holds the reader's answer and nothing of a model's."""

import hashlib
import warnings
from datetime import datetime
from pathlib import Path

import highdicom as hd
import numpy as np
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from hdm_desktop import __version__
from hdm_desktop.domain.errors import HdmError, ImageError
from hdm_desktop.domain.exports import CaseRecord, Export, Scope
from hdm_desktop.domain.records import Box, ImageFile, Outcome, SignedRead
from hdm_desktop.domain.task import NO_FINDING
from hdm_desktop.domain.words import count, fold_label
from hdm_desktop.imaging import dicom, files

SCHEME, SERIES_NUMBER = "99HDM", 9000
_SIDES = {"left": codes.SCT.Left, "right": codes.SCT.Right, "both": codes.SCT.Bilateral}
_OF_THE_PATIENT = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate",
    "StudyTime", "ReferringPhysicianName",
)  # fmt: skip


def write(export: Export, out: Path) -> None:
    """One read into a .dcm file, or any number into a folder."""
    cases = export.cases()
    export.left_out(sum(not case.images for case in cases), "with no image")
    found = [(case, read) for case in cases if case.images for read in case.reads]
    if not found:
        raise HdmError("There is no signed read of an image to report.")
    if out.suffix.lower() != ".dcm":
        out.mkdir()
    elif len(found) > 1:
        raise HdmError(
            f"A .dcm file holds one read, and there are {count(len(found), 'read')}. Choose one with --case and "
            "--reader, or give a folder and --format sr."
        )
    for case, read in found:
        made = build(export, case, read)
        made.save_as(out / f"{made.SOPInstanceUID}.dcm" if out.is_dir() else out, enforce_file_format=True)


def build(export: Export, case: CaseRecord, read: SignedRead) -> Dataset:
    """The same read gives the same UID, so sending it twice stores it once."""
    with warnings.catch_warnings(action="ignore"):  # highdicom's quote people's names
        return _build(export, case, read)


def _build(export: Export, case: CaseRecord, read: SignedRead) -> Dataset:
    sources = {file.sha256: _source(export, case, file) for file in case.images}
    first, answer = next(iter(sources.values())), read.answer
    whole = [hd.sr.SourceImageForMeasurementGroup(s.SOPClassUID, s.SOPInstanceUID) for s in sources.values()]

    def tracking(name: str) -> hd.sr.TrackingIdentifier:
        return hd.sr.TrackingIdentifier(_uid(read.id, name), name)

    def side(label: str) -> list[hd.sr.QualitativeEvaluation]:
        given = [_SIDES[answer.sides[label]]] if label in answer.sides else []
        return [hd.sr.QualitativeEvaluation(codes.SCT.Laterality, code) for code in given]

    findings = answer.labels or [NO_FINDING] * (answer.outcome is Outcome.ANSWERED and not answer.other)
    groups: list[
        hd.sr.MeasurementsAndQualitativeEvaluations | hd.sr.PlanarROIMeasurementsAndQualitativeEvaluations
    ] = [
        hd.sr.MeasurementsAndQualitativeEvaluations(
            tracking(f"Finding {at}"),
            finding_type=_code(label),
            qualitative_evaluations=side(label),
            source_images=whole,
        )
        for at, label in enumerate(findings, start=1)
    ]
    groups += [
        hd.sr.PlanarROIMeasurementsAndQualitativeEvaluations(
            tracking(f"Box {at}"), _region(box, sources[box.image]), finding_type=_code(box.label)
        )
        for at, box in enumerate(answer.boxes, start=1)
    ]
    how = {"Outcome": answer.outcome.value, "Read": "aided" if read.aided else "unaided"}
    about = hd.sr.MeasurementsAndQualitativeEvaluations(
        tracking("The read"),
        qualitative_evaluations=[hd.sr.QualitativeEvaluation(_code(k), _code(v)) for k, v in how.items()],
        source_images=whole,
    )
    for name, text in ((_code("Other finding"), answer.other), (codes.DCM.Comment, answer.note)):
        if text:
            about[0].ContentSequence.append(hd.sr.TextContentItem(name, text, "CONTAINS"))
    observer = hd.sr.ObserverContext(
        codes.DCM.Person, hd.sr.PersonObserverIdentifyingAttributes(_value(read.reader))
    )
    content = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(observer),
        codes.SCT.ImagingProcedure,
        [*groups, about],
        codes.DCM.ImagingMeasurementReport,
    )
    signed, form = (
        datetime.fromisoformat(read.at).astimezone(),
        f"{export.scope.patients} {export.scope.opaque}",
    )
    return hd.sr.ComprehensiveSR(
        list(sources.values()),
        content[0],
        series_instance_uid=_uid(first.StudyInstanceUID, "series", form),
        series_number=SERIES_NUMBER,
        sop_instance_uid=_uid(read.id, form),
        instance_number=1,
        manufacturer="HDM Desktop",
        manufacturer_model_name="HDM Desktop",
        software_versions=__version__,
        is_complete=True,
        is_final=True,
        content_date=signed.date(),
        content_time=signed.time(),
        content_qualification="RESEARCH",
        series_description="Signed read (research)" + ", synthetic" * export.synthetic,
        specific_character_set="ISO_IR 192",
        coding_schemes=[
            hd.coding_schemes.CodingSchemeIdentificationItem(SCHEME, "HDM Desktop project labels")
        ],
    )


def _source(export: Export, case: CaseRecord, file: ImageFile) -> Dataset:
    """What the report may say of an image. A PNG or JPEG gets UIDs from its content."""
    try:
        source = files.with_bytes(file, lambda data: _header(export.scope, case, file, data))
        source.Columns, source.Rows = files.size(file)
    except ImageError as error:
        raise HdmError(f"The image of {case.name} cannot be read: {error}.") from error
    return source


def _header(scope: Scope, case: CaseRecord, file: ImageFile, data: bytes) -> Dataset:
    source, header = Dataset(), Dataset() if files.is_raster(data) else dicom.parse(data)
    source.NumberOfFrames = header.get("NumberOfFrames") or 1
    source.SOPClassUID = header.get("SOPClassUID") or uid.SecondaryCaptureImageStorage
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"):
        made_up = _uid(case.id, keyword, "" if keyword == "StudyInstanceUID" else file.sha256)
        setattr(source, keyword, made_up if scope.opaque else header.get(keyword) or made_up)
    for keyword in _OF_THE_PATIENT:
        setattr(source, keyword, (header.get(keyword) if scope.identified else "") or "")
    if scope.identified and header.get("IssuerOfPatientID"):
        source.IssuerOfPatientID = header.IssuerOfPatientID
    source.PatientID = source.PatientID or _value(case.patient)
    return source


def _region(box: Box, source: Dataset) -> hd.sr.ImageRegion:
    left, top, right, bottom = box.within(source.Columns, source.Rows)
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)], float)
    frames = [box.frame + 1] if source.NumberOfFrames > 1 else None
    return hd.sr.ImageRegion(
        "POLYLINE", corners, hd.sr.SourceImageForRegion(source.SOPClassUID, source.SOPInstanceUID, frames)
    )


def _code(name: str) -> Code:
    return Code(hashlib.sha256(fold_label(name).encode()).hexdigest()[:16].upper(), SCHEME, _value(name))


def _value(text: str) -> str:
    """Within DICOM's 64 bytes, and without the characters that it takes for separators."""
    return text.replace("\\", "/").replace("=", "-").encode()[:64].decode(errors="ignore")


def _uid(*parts: str) -> str:
    return f"2.25.{int.from_bytes(hashlib.sha256('/'.join(parts).encode()).digest()[:16])}"
