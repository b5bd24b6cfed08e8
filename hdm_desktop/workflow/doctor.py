"""What this installation has."""

import platform
from collections.abc import Iterator
from importlib import metadata

from hdm_desktop import __version__
from hdm_desktop.imaging import codecs
from hdm_desktop.models import catalogue
from hdm_desktop.workflow import modelling, places

LIBRARIES = ("PySide6-Essentials", "pyqtgraph", "torch", "transformers", "numpy", "pydicom", "imagecodecs")


def examine(worker: modelling.Worker) -> Iterator[tuple[str, str]]:
    yield "HDM Desktop", __version__
    yield "Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    yield from ((name, metadata.version(name)) for name in LIBRARIES)
    yield "Compressed DICOM", f"{len(codecs.DECODER_DEPENDENCIES)} JPEG, JPEG-LS and JPEG 2000 syntaxes; RLE"
    yield "Personal project", str(places.personal_folder())
    yield "Settings", str(places.config_folder())
    for source in (*(preset.source for preset in catalogue.PRESETS.values()), catalogue.DEMO_VLM):
        yield source, "downloaded" if catalogue.cached(source, None) else "not downloaded"
    yield "Worker", modelling.describe_device(worker)
