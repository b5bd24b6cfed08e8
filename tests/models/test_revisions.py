import hashlib
import json
import os
import shutil
from dataclasses import replace

import pytest

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.models import catalogue
from hdm_desktop.store import outputs, settings
from hdm_desktop.workflow import modelling, scoring
from hdm_desktop.workflow.importing_images import import_images
from tests.worlds import CHEST, png

LARGE = 9 * 2**20


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    for name in ("XDG_CACHE_HOME", "HDM_MODELS"):
        monkeypatch.setenv(name, str(tmp_path / name))


@pytest.fixture
def folder(tmp_path):
    return model_in(tmp_path / "model")


@pytest.fixture
def copy(tmp_path):
    return model_in(tmp_path / "HDM_MODELS" / "acme--tiny")


def model_in(folder):
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps({"model_type": "dinov2"}))
    (folder / "weights.safetensors").write_bytes(bytes(LARGE))
    return folder


def change_the_middle(folder):
    """In place, leaving the size and the time of modification as they were."""
    path = folder / "weights.safetensors"
    before = path.stat()
    with path.open("r+b") as stream:
        stream.seek(LARGE // 2)
        stream.write(b"\1")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def store_as_released(project, folder):
    """Give the project's models the revision that covers both ends of each file."""
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        data = path.read_bytes()
        digest.update(f"{path.name} {len(data)}".encode() + data[: 2**20] + data[-(2**20) :])
    with project.writing() as tx:
        key = settings.load(tx)["scorer"]
        tx.execute(outputs.models.update().filter_by(key=key).values(revision=digest.hexdigest()[:40]))
    return key


def test_a_change_in_the_middle_of_the_weights_is_refused(folder):
    model = catalogue.fetch(str(folder))
    assert catalogue.locate(model) == folder
    change_the_middle(folder)
    with pytest.raises(HdmError, match="changed"):
        catalogue.locate(model)


def test_unchanged_weights_are_not_read_again(folder, monkeypatch):
    model = catalogue.fetch(str(folder))
    read = []
    file_digest = hashlib.file_digest

    def watched(stream, name):
        read.append(stream.name)
        return file_digest(stream, name)

    monkeypatch.setattr(hashlib, "file_digest", watched)
    catalogue.locate(model)
    assert read == [str(folder / "config.json")]


def test_a_damaged_or_unwritable_cache_only_costs_time(folder, tmp_path):
    model = catalogue.fetch(str(folder))
    (note,) = (path for path in (tmp_path / "XDG_CACHE_HOME").rglob("*") if path.is_file())
    note.write_bytes(b"\xff")
    assert catalogue.locate(model) == folder
    shutil.rmtree(note.parent)
    note.parent.touch()
    assert catalogue.locate(model) == folder


@pytest.mark.parametrize("stated", ["", "abc123"])
def test_a_changed_machine_wide_copy_is_another_model(copy, stated):
    if stated:
        (copy / "REVISION").write_text(stated)
    model = catalogue.fetch("acme/tiny")
    change_the_middle(copy)
    with pytest.raises(HdmError, match="changed"):
        catalogue.locate(model)
    changed = catalogue.fetch("acme/tiny")
    assert changed.revision != model.revision
    assert catalogue.locate(changed) == copy


def test_a_copy_damaged_on_its_way_to_another_computer_is_refused(copy, tmp_path, monkeypatch):
    (copy / "REVISION").write_text("abc123")
    model = catalogue.fetch("acme/tiny")
    sent = catalogue.copy_into("acme/tiny", tmp_path / "sent")
    change_the_middle(shutil.copytree(sent, tmp_path / "damaged" / sent.name))
    monkeypatch.setenv("HDM_MODELS", str(sent.parent))
    assert catalogue.locate(model) == sent
    monkeypatch.setenv("HDM_MODELS", str(tmp_path / "damaged"))
    with pytest.raises(HdmError, match="changed"):
        catalogue.locate(model)


@pytest.mark.parametrize("machine_wide", [False, True])
def test_a_sampled_revision_is_pinned_at_first_use(make, folder, copy, machine_wide):
    project = make(CHEST)
    modelling.choose_model(project, "acme/tiny" if machine_wide else str(folder))
    used = copy if machine_wide else folder
    key = store_as_released(project, used)
    assert modelling.active_scorer(project)[0] == key
    change_the_middle(used)
    with pytest.raises(HdmError, match="changed"):
        catalogue.locate(modelling.models(project).scorer)


def test_a_reader_who_may_not_pin_a_revision_still_finds_the_model(make, folder):
    project = make(CHEST)
    modelling.choose_model(project, str(folder))
    store_as_released(project, folder)
    _, question = modelling.active_scorer(replace(project, lead=False))
    assert catalogue.locate(question.model) == folder


def test_scores_under_a_sampled_revision_hold_when_the_model_is_chosen_again(
    make, worker, tiny_encoder, folder, tmp_path
):
    project = make(CHEST)
    import_images(project, [png(tmp_path / "a.png", 1)])
    modelling.choose_model(project, str(tiny_encoder))
    scoring.score(project, worker)
    store_as_released(project, tiny_encoder)
    modelling.choose_model(project, str(folder))
    modelling.choose_model(project, str(tiny_encoder))
    import_images(project, [png(tmp_path / "b.png", 2)])
    assert scoring.score(project, worker).scored == 1
    assert modelling.models(project).scored == 2
