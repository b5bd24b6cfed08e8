"""What this installation has."""

import platform
from collections.abc import Iterator
from importlib import metadata

from hdm_desktop import __version__, places
from hdm_desktop.hooks import registry
from hdm_desktop.imaging import codecs
from hdm_desktop.models import catalogue
from hdm_desktop.workflow import modelling

LIBRARIES = ("PySide6-Essentials", "pyqtgraph", "torch", "transformers", "numpy", "pydicom", "imagecodecs")


def examine(worker: modelling.Worker) -> Iterator[tuple[str, str]]:
    worker.start()
    yield "HDM Desktop", __version__
    yield "Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    yield from ((name, metadata.version(name)) for name in LIBRARIES)
    yield "Compressed DICOM", f"{len(codecs.DECODER_DEPENDENCIES)} JPEG, JPEG-LS and JPEG 2000 syntaxes; RLE"
    yield "Personal project", str(places.personal_folder())
    yield "Settings", str(places.config_folder())
    yield from (("Machine-wide models", str(folder)) for folder in places.model_folders())
    yield "Plugin folder", str(places.plugin_folder())
    found = registry.plugins()
    yield "Plugins", "off in safe mode" if registry.in_safe_mode() else ", ".join(found.loaded) or "none"
    yield from (("Broken plugin", problem) for problem in found.broken)
    yield "Export formats", ", ".join(found.exporters)
    for source in (*(preset.source for preset in catalogue.PRESETS.values()), catalogue.DEMO_VLM):
        yield source, "here" if catalogue.cached(source, None) else "not downloaded"
    yield "Worker", modelling.describe_device(worker)
