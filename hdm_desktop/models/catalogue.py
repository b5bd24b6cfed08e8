"""From what the user typed to a model on disk. Only `fetch` touches the network."""

import json
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hdm_desktop import places
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Model, ModelKind
from hdm_desktop.models import revisions


@dataclass(frozen=True)
class Preset:
    source: str
    guidance: bool
    about: str


PRESETS = {
    "medsiglip": Preset(
        "google/medsiglip-448", False, "chest radiographs; needs no references, but an account"
    ),
    "rad-dino": Preset("microsoft/rad-dino", False, "chest radiographs; learns from your references"),
    "dinov2-base": Preset("facebook/dinov2-base", False, "any images; learns from your references"),
    "dinov2-small": Preset("facebook/dinov2-small", False, "any images; quickest, and weakest"),
    "medgemma": Preset("google/medgemma-1.5-4b-it", True, "medically trained; needs an account"),
    "qwen3-vl": Preset("Qwen/Qwen3-VL-4B-Instruct", True, "not medically trained; needs no account"),
}
DEMO_VLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
ENCODERS = ("dinov2", "dinov2_with_registers", "vit")
VLMS = ("idefics3", "smolvlm", "gemma3", "qwen3_vl")
FAMILIES = (
    *ENCODERS,
    *VLMS,
    "llama",
    "siglip",
    "gpt2",
    "gemma",
    "qwen2",
    "qwen2_vl",
    "resnet",
    "convnext",
    "swin",
)  # the parts of transformers that these use
_PREPROCESSING = {
    ModelKind.ENCODER: "whole image; class token and mean patch token",
    ModelKind.ZERO_SHOT: "whole image",
    ModelKind.CLASSIFIER: "whole image",
    ModelKind.VLM: "whole image, one tile",
}


def fetch(spec: str) -> Model:
    """The model that a preset, Hugging Face id or folder names, downloaded if it is not yet here."""
    if Path(spec).is_dir():
        folder = Path(spec).resolve()
        source, revision = str(folder), revisions.digest(folder)
    else:
        source = PRESETS[spec.lower()].source if spec.lower() in PRESETS else spec
        folder = _download(source)
        revision = _revision(folder)
    kind = _kind(read_config(folder), source)
    if not any(folder.glob("*.safetensors")):
        raise HdmError(
            f"{source} has no safetensors weights. Other formats can run code, so they are refused."
        )
    return Model(kind, source, revision, _PREPROCESSING[kind])


def locate(model: Model) -> Path:
    """The folder that holds exactly this model. It is never swapped for another revision."""
    if Path(model.source).is_absolute():
        folder = Path(model.source)
        if not folder.is_dir() or not revisions.holds(folder, model.revision):
            raise HdmError(f"The model in {folder} is missing or has changed. Choose it again.")
        return folder
    if found := cached(model.source, model.revision):
        return found
    raise HdmError(
        f"The weights of {model.source} are not on this computer, or have changed. "
        "Choose it again to get them."
    )


def full_revision(model: Model) -> str:
    """The model's revision, or the digest of its folder if the revision only samples that folder."""
    folders = [Path(model.source)] if Path(model.source).is_absolute() else _copies(model.source)
    for folder in folders:
        with suppress(OSError):  # a model that cannot be read is reported when it is used
            if revisions.sample(folder) == model.revision:
                return revisions.digest(folder)
    return model.revision


def warning(model: Model) -> str:
    """What must be said beside this VLM's text."""
    if "smolvlm" in model.source.lower():
        return "Demonstration only: may not describe this image."
    return "" if "medgemma" in model.source.lower() else "This model is not known to be medically trained."


def read_config(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise HdmError(f"{folder} is not a model: it has no readable config.json.") from error


def _kind(config: dict[str, Any], source: str) -> ModelKind:
    architecture = config.get("model_type")
    if any(name.endswith("ForImageClassification") for name in config.get("architectures") or ()):
        return ModelKind.CLASSIFIER
    if architecture == "siglip":
        return ModelKind.ZERO_SHOT
    if architecture in ENCODERS:
        return ModelKind.ENCODER
    if architecture in VLMS:
        return ModelKind.VLM
    raise HdmError(
        f'{source} is a "{architecture}" model. Supported: classifiers, siglip, {", ".join(ENCODERS + VLMS)}.'
    )


def copy_into(spec: str, models: Path) -> Path:
    """Put a model where any computer finds it by name, if `models` is its machine-wide folder."""
    model = fetch(spec)
    if Path(model.source).is_absolute():
        raise HdmError("That is a folder already. Give a preset or a Hugging Face id.")
    folder, target = locate(model), models / _folder_name(model.source)
    if target.exists():
        raise HdmError(f"{target} exists already.")
    draft = shutil.copytree(
        folder, target.with_name(f"{target.name}.new"), copy_function=shutil.copyfile, dirs_exist_ok=True
    )
    revisions.label_copy(draft, model.revision, original=folder)
    return draft.rename(target)


def _folder_name(source: str) -> str:
    return source.replace("/", "--")


def _copies(source: str) -> list[Path]:
    """The machine-wide folders that hold a model of this name."""
    folders = (models / _folder_name(source) for models in places.model_folders())
    return [folder for folder in folders if any(folder.glob("*.safetensors"))]


def _revision(folder: Path) -> str:
    """A download's is its folder's name."""
    return revisions.of_copy(folder) if folder.parent in places.model_folders() else folder.name


def cached(source: str, revision: str | None) -> Path | None:
    """The model in a machine-wide folder or among the user's downloads."""
    for place in _copies(source):
        if revision is None or revisions.copy_holds(place, revision):
            return place
    from huggingface_hub import errors, snapshot_download

    try:
        folder = snapshot_download(
            source,
            revision=revision,
            allow_patterns=revisions.FILES,
            ignore_patterns=["*/*"],
            local_files_only=True,
        )
    except errors.LocalEntryNotFoundError:
        return None
    return Path(folder) if any(Path(folder).glob("*.safetensors")) else None


def _download(source: str) -> Path:
    from huggingface_hub import errors, snapshot_download

    try:
        return cached(source, None) or Path(
            snapshot_download(source, allow_patterns=revisions.FILES, ignore_patterns=["*/*"])
        )
    except errors.HFValidationError:
        raise HdmError(
            f'"{source}" is not a folder, a Hugging Face id or one of {", ".join(PRESETS)}.'
        ) from None
    except errors.GatedRepoError as error:
        raise HdmError(
            f"{source} is gated. Accept its terms at https://huggingface.co/{source}, then set HF_TOKEN to a "
            "token of that account and try again."
        ) from error
    except (errors.HfHubHTTPError, errors.LocalEntryNotFoundError) as error:
        raise HdmError(
            f"{source} could not be downloaded. Check the name and the connection, or copy the model's "
            "folder to this computer and give its path."
        ) from error
