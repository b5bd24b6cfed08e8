"""The next case's pixels, decoded before they are needed."""

from collections.abc import Sequence
from dataclasses import dataclass

from hdm_desktop.domain.errors import ImageError
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.imaging.picture import Picture
from hdm_desktop.workflow import reading, rendering
from hdm_desktop.workflow.project import Project


@dataclass(frozen=True)
class Ahead:
    key: int
    name: str
    images: Sequence[ImageFile]
    levels: Sequence[Picture]


def look_ahead(project: Project, key: int, name: str) -> Ahead | None:
    """It asks for no advice, which would count as having been shown."""
    images = reading.case_images(project, key)
    try:
        return Ahead(key, name, images, rendering.for_screen(images[0], 0)) if images else None
    except ImageError:  # it is reported when the case is opened
        return None
