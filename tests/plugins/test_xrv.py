"""The real library and architecture, with random weights in place of the published file."""

import numpy as np
import pytest
import torch
from hdm_xrv import densenet, library
from PIL import Image

from hdm_desktop import places
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.workflow import calibrating, modelling, opening, scoring
from hdm_desktop.workflow.importing_images import import_images
from tests import worlds


def publish(name, models):
    xrv, folder = library.models(), models / "torchxrayvision"
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    model = xrv.DenseNet()
    for layer in model.modules():  # so that the outputs neither saturate nor ignore the image
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    with torch.no_grad():
        model(2048 * torch.rand(2, 1, 224, 224) - 1024)
    torch.save(model, file := folder / xrv.model_urls[name]["weights_url"].rpartition("/")[2])
    return file


def test_first_use_offers_it_and_its_scores_are_the_librarys_own_without_untrained_heads(
    make, worker, tmp_path
):
    project, file = make(opening.find_task("chest")), publish("nih", places.model_folders()[0])
    import_images(project, [path := worlds.png(tmp_path / "a.png", size=(224, 224))])
    assert (modelling.suggestion(project)[0], modelling.suggestion(make(worlds.CELLS))) == ("xrv", None)
    modelling.choose_model(project, "xrv:nih")
    scoring.score(project, worker)
    xrv, found = library.models(), worlds.advice(project, "a")
    model = xrv.DenseNet(weights="densenet121-res224-nih", cache_dir=str(file.parent))
    with torch.no_grad():
        pixels = torch.from_numpy(xrv.utils.normalize(np.asarray(Image.open(path)), 255))[None, None]
        theirs = dict(zip(model.pathologies, model(pixels)[0].tolist(), strict=True))
    theirs["Pleural Effusion"] = theirs["Effusion"]
    assert found.scores == pytest.approx(
        {label: theirs[label] for label in project.task.labels if label in theirs}, abs=1e-3
    )
    assert (found.flagged, "Fracture" in found.scores, modelling.suggestion(project)) == (None, False, None)


def test_a_model_that_lacks_a_label_still_calibrates(make, worker, tmp_path):
    project, _ = (
        make(worlds.Task("", worlds.Kind.MULTI, ("Edema", "Support Devices"), audit=0)),
        publish("all", places.model_folders()[0]),
    )
    names = [f"c{number}" for number in range(44)]
    import_images(project, [worlds.png(tmp_path / "in" / f"{name}.png", at) for at, name in enumerate(names)])
    worlds.add_references(project, names, [[at % 2, 1] for at in range(44)])
    modelling.choose_model(project, "xrv")
    scoring.score(project, worker)
    calibrating.calibrate(project)
    assert worlds.advice(project, "c1").scores["Support Devices"] > 0.8


def test_only_published_and_unchanged_files_are_unpickled(tmp_path):
    file = publish("chex", places.model_folders()[0])
    with pytest.raises(HdmError, match="only its published"):
        densenet.find(str(file))
    model = densenet.find("chex")
    file.write_bytes(b"something else")
    with pytest.raises(HdmError, match="changed"):
        densenet.load(densenet.Question(model), "cpu")
