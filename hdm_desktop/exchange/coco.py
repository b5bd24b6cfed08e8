"""Readers' boxes in COCO's format."""

import json
from pathlib import Path
from typing import Any

from hdm_desktop.domain.errors import HdmError, ImageError
from hdm_desktop.domain.exports import CaseRecord, Export
from hdm_desktop.domain.records import Box, ImageFile, Outcome
from hdm_desktop.imaging import files


def write(export: Export, out: Path) -> None:
    """Frames with a box, and images with no finding. A finding that nobody boxed would pass for background."""
    labels, images, annotations = export.task.labels, list[dict[str, Any]](), list[dict[str, Any]]()
    no_image = no_box = 0
    for case in export.cases():
        findings, other, before = _findings(export, case), _other_finding(export, case), len(images)
        normal = findings == [] and not other and not _partly_asked(export, case)
        boxes = [
            (r.reader, box) for r in case.reads for box in r.answer.boxes if box.label in (findings or ())
        ]
        for number, file in enumerate(case.images):
            own = [(reader, box) for reader, box in boxes if box.image == file.sha256]
            for frame in [0] if normal else sorted({box.frame for _, box in own}):
                image = {"id": len(images) + 1, "case": case.name, "frame": frame, "labels": findings}
                if other:
                    image["other_finding"] = other
                images.append(image := image | _describe(export, case, number, file))
                for reader, box in own:
                    if box.frame == frame:
                        links = {"id": len(annotations) + 1, "image_id": image["id"], "reader": reader}
                        annotations.append(
                            links | {"category_id": labels.index(box.label) + 1} | _shape(box, image)
                        )
        no_image += not case.images
        no_box += bool(case.images) and len(images) == before
    export.left_out(no_image, "with no image")
    export.left_out(no_box, "with no box, and not known to be normal")
    document = {
        "info": {"description": f"{export.task.name}: boxes drawn by readers", "synthetic": export.synthetic},
        "licenses": [],
        "categories": [{"id": at, "name": label} for at, label in enumerate(labels, start=1)],
        "images": images,
        "annotations": annotations,
    }
    out.write_text(json.dumps(document), "ascii")


def _findings(export: Export, case: CaseRecord) -> list[str] | None:
    """The decision's labels, or all that any reader ticked; None where nobody could answer."""
    if export.kind == "decisions":
        return list(case.advice.decision.labels) if case.advice.decision else None
    answers = [read.answer for read in case.reads if read.answer.outcome is Outcome.ANSWERED]
    return (
        [label for label in export.task.labels if any(label in a.labels for a in answers)]
        if answers
        else None
    )


def _other_finding(export: Export, case: CaseRecord) -> str:
    if export.kind == "decisions":
        return case.advice.decision.other if case.advice.decision else ""
    return "; ".join(sorted({read.answer.other for read in case.reads} - {""}))


def _partly_asked(export: Export, case: CaseRecord) -> bool:
    return export.kind == "decisions" and bool(case.advice.decision and case.advice.decision.not_asked)


def _describe(export: Export, case: CaseRecord, number: int, file: ImageFile) -> dict[str, Any]:
    try:
        width, height = files.size(file)
    except ImageError as error:
        raise HdmError(f"The image of {case.name} cannot be read: {error}.") from error
    if export.scope.opaque:
        return {"width": width, "height": height, "file_name": case.name + f"-{number + 1}" * bool(number)}
    name = (
        file.path if export.scope.patients else Path(file.path).name
    )  # folders are often named after patients
    return {"width": width, "height": height, "file_name": name, "sha256": file.sha256}


def _shape(box: Box, image: dict[str, Any]) -> dict[str, Any]:
    left, top, right, bottom = box.within(image["width"], image["height"])
    width, height = round(right - left, 2), round(bottom - top, 2)
    return {"bbox": [left, top, width, height], "area": round(width * height, 2), "iscrowd": 0}
