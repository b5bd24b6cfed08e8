import io
import logging

import numpy as np
import pydicom
import pytest
from pydicom import uid

from hdm_desktop.domain.errors import HdmError, SignInNeeded
from hdm_desktop.domain.pacs import Node, Search
from hdm_desktop.domain.records import Answer
from hdm_desktop.exchange.pacs import web
from hdm_desktop.imaging import files
from hdm_desktop.workflow import advising, pacs, reading, signing
from hdm_desktop.workflow.importing_images import import_images
from tests import servers, worlds

WAYS = ["DICOMweb", "C-GET", "C-MOVE"]
PIXELS = np.arange(64 * 48, dtype=np.uint16).reshape(64, 48)


def upload(server, folder, patient, views=("PA",), **more):
    study = uid.generate_uid()
    for at, view in enumerate(views):
        header = {"StudyInstanceUID": study, "SeriesInstanceUID": uid.generate_uid(), "ViewPosition": view}
        header |= {"SpecificCharacterSet": "ISO_IR 192", "PatientID": patient, "StudyDate": "20240131"} | more
        dataset = pydicom.dcmread(worlds.dicom(folder / "upload.dcm", PIXELS + at, **header))
        if at:
            dataset.compress(uid.RLELossless)
        dataset.save_as(stream := io.BytesIO())
        server.rest("instances", stream.getvalue())
    return study


def connect(server, way, **changes):
    how = {"url": server.web, "user": server.user} if way == "DICOMweb" else {"url": server.dimse}
    how |= {"move_port": server.move_port * (way == "C-MOVE")} | changes
    password = how.pop("password", server.password)
    pacs.add(Node("archive", **how), password)


@pytest.fixture(scope="module")
def orthanc():
    with servers.Orthanc() as started:
        yield started


@pytest.mark.parametrize("way", WAYS)
def test_a_study_goes_from_the_pacs_to_a_signed_read_and_back(orthanc, make, tmp_path, way, caplog):
    caplog.set_level(logging.DEBUG)
    study, project = (
        upload(orthanc, tmp_path, f"MRN {way}", ("LL", "PA"), PatientName="Müller^Jörg"),
        make(worlds.CHEST),
    )
    caplog.clear()
    connect(orthanc, way)
    (found,) = pacs.search(
        "Archive", Search(f"MRN {way}", "Müller, J", modality="cr", since="2024/01/31")
    ).studies
    assert (found.uid, found.patient_name, found.date) == (study, "Müller Jörg", "20240131")
    (key,) = pacs.retrieve(project, "archive", [study]).cases
    view = reading.open_case(project, key)
    assert [(image.view, files.load(project.folder / image.path).stored[0, 0]) for image in view.images] == [
        ("PA", 1),
        ("LL", 0),
    ]
    signing.keep_draft(project, key, Answer(("Nodule",)))
    with pytest.raises(HdmError, match="Nothing was sent"):
        pacs.send(project, "archive", [view.name])
    signing.sign(project, key, Answer(("Nodule",), sides={"Nodule": "left"}))
    assert pacs.search("archive", Search(f"MRN {way}")).studies[0].modalities == "CR", "signing sends nothing"
    pacs.send(project, "archive", [view.name]), pacs.send(project, "archive", [view.name])
    assert ("Müller" in caplog.text, "MRN" in caplog.text + view.name) == (False, False)
    query = f'{{"Level": "Instance", "Query": {{"PatientID": "MRN {way}", "Modality": "SR"}}}}'
    (stored,) = orthanc.rest("tools/find", query).json()
    report = pydicom.dcmread(io.BytesIO(orthanc.rest(f"instances/{stored}/file").content))
    assert (report.StudyInstanceUID, report.PatientName, "Nodule" in str(report)) == (
        study,
        "Müller^Jörg",
        True,
    )
    again = pacs.retrieve(project, "archive", [study])
    assert (again.added, again.known, again.notes) == (0, 2, [])


@pytest.mark.parametrize("way", WAYS[:2])
def test_paged_and_empty_replies(orthanc, make, tmp_path, way, monkeypatch):
    monkeypatch.setattr(web, "PAGE", 3)
    studies = {upload(orthanc, tmp_path, f"many {way}") for _ in range(8)}
    upload(orthanc, tmp_path, f"many more {way}")
    connect(orthanc, way)
    assert sorted(study.uid for study in pacs.search("archive", Search(f"many {way}")).studies) == sorted(
        studies
    )
    assert str(pacs.search("archive", Search(f"many {way}", until="2023-12-31"))) == "No study matches."
    with pytest.raises(HdmError, match=r"no images of that study|404"):
        pacs.retrieve(make(worlds.CHEST), "archive", ["2.25.1"])


def test_a_read_is_never_sent_to_a_pacs_that_lacks_its_study(orthanc, make, tmp_path):
    project = make(worlds.CHEST)
    (key,) = import_images(project, [worlds.dicom(tmp_path / "a.dcm", PIXELS, PatientID="elsewhere")]).cases
    signing.sign(project, key, Answer())
    connect(orthanc, "DICOMweb")
    with pytest.raises(HdmError, match="does not hold"):
        pacs.send(project, "archive", ["a"])
    assert pacs.search("archive", Search("elsewhere")).studies == []


def test_a_refused_login_is_named(orthanc):
    with pytest.raises(SignInNeeded, match="refused the login"):
        connect(orthanc, "DICOMweb", password="wrong")
    with pytest.raises(HdmError, match='must know our AE title, "STRANGER"'):
        connect(orthanc, "C-GET", our_title="STRANGER")


def test_over_tls_the_certificate_is_verified_and_a_server_that_goes_away_imports_nothing(make, tmp_path):
    with servers.Orthanc(tls=True) as secure:
        study, ours = upload(secure, tmp_path, "MRN-1", ["PA"] * 6), str(secure.certificate)
        for way in WAYS:
            for wrong in ("", str(servers.certificate(tmp_path)[0])):
                with pytest.raises(HdmError, match="No trusted TLS"):
                    connect(secure, way, authority=wrong, certificate=ours)
            connect(secure, way, authority=str(secure.authority), certificate=ours)
            project = make(worlds.CHEST)
            with pytest.raises(HdmError, match="cannot be reached"):
                pacs.retrieve(project, "archive", [study], lambda *_: secure.stop())
            with pytest.raises(HdmError, match="cannot be reached") as failure:
                pacs.search("archive", Search("MRN-1"))
            assert ("MRN" in str(failure.value), list(advising.advise(project))) == (False, [])
            secure.start()
            assert pacs.retrieve(project, "archive", [study]).added == 6


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://pacs.invalid/dicom-web", "in the clear"),
        ("dicom://A@pacs.invalid:104", "in the clear"),
        ("https://me:secret@pacs.invalid", "no password"),
        ("dicoms://pacs.invalid:104", "Write the address"),
    ],
)
def test_an_unsafe_or_incomplete_address_is_refused(url, cause):
    with pytest.raises(HdmError, match=cause):
        Node("a", url)


def test_an_ambiguous_date_is_refused():
    with pytest.raises(HdmError, match="year first"):
        Search(since="01/02/2024").keys()
