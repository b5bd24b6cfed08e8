"""All that a plugin imports. docs/plugins.md describes each name."""

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.exports import CaseRecord, Export, Table
from hdm_desktop.domain.records import ImageFile, Model, ModelKind
from hdm_desktop.hooks.parts import Exporter, Network, Question, Scorer, Write, Writer, Written
from hdm_desktop.hooks.registry import hook
from hdm_desktop.imaging.files import as_shown
from hdm_desktop.places import config_folder, model_folders

__all__ = [
    "CaseRecord",
    "Export",
    "Exporter",
    "HdmError",
    "ImageFile",
    "Model",
    "ModelKind",
    "Network",
    "Question",
    "Scorer",
    "Table",
    "Write",
    "Writer",
    "Written",
    "as_shown",
    "config_folder",
    "hook",
    "model_folders",
]
