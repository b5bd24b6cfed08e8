import multiprocessing
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image

from hdm_desktop import places
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.hooks.parts import Question
from hdm_desktop.imaging import files
from hdm_desktop.models import catalogue
from hdm_desktop.models.messages import Describe, Score, Write
from hdm_desktop.workflow import advising, guiding, modelling, scoring
from hdm_desktop.workflow.importing_images import import_images
from tests.worlds import CHEST, png


def embed(worker, folder, *paths):
    replies = worker.ask(
        Score(Question(catalogue.fetch(str(folder))), dict(enumerate(map(files.describe, paths))))
    )
    return np.array([output for reply in replies for output in reply.outputs.values()])


def test_embeddings_are_those_of_plain_transformers_on_the_uncropped_image(worker, tiny_encoder, tmp_path):
    paths = [png(tmp_path / f"{seed}.png", seed, (90, 70)) for seed in range(11)]
    processor = hf.BitImageProcessorPil.from_pretrained(
        tiny_encoder, do_center_crop=False, size={"height": 56, "width": 56}
    )
    with torch.no_grad():
        inputs = processor([Image.open(path).convert("RGB") for path in paths], return_tensors="pt")
        tokens = hf.AutoModel.from_pretrained(tiny_encoder)(**inputs).last_hidden_state
    expected = torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1).numpy()
    assert np.abs(embed(worker, tiny_encoder, *paths) - expected).max() < 0.05


def test_scoring_resumes_and_names_the_image_that_it_could_not_read(make, worker, tiny_encoder, tmp_path):
    project = make(CHEST)
    import_images(project, [png(tmp_path / "in" / f"{seed}.png", seed) for seed in range(80)])
    modelling.choose_model(project, str(tiny_encoder))
    (tmp_path / "in" / "79.png").unlink()

    def interrupt(what, done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scoring.score(project, worker, interrupt)
    kept = modelling.models(project).scored
    result = scoring.score(project, worker)
    assert 0 < kept == 79 - result.scored < 79
    assert ["79.png" in note for note in result.notes] == [True]


def test_a_dead_worker_is_reported_and_then_replaced(worker, tiny_vlm, tmp_path):
    replies = worker.ask(
        Write(catalogue.fetch(str(tiny_vlm)), files.describe(png(tmp_path / "a.png")), ("a", "b"), 10**6)
    )
    next(replies)
    for child in multiprocessing.active_children():
        child.kill()
    with pytest.raises(HdmError, match="stopped"):
        list(replies)
    assert "float" in next(iter(list(worker.ask(Describe()))))


def test_guidance_streams_is_kept_and_a_cancelled_one_is_not(make, worker, tiny_vlm, tmp_path):
    project = make(CHEST)
    import_images(project, [png(tmp_path / "a.png")])
    modelling.choose_model(project, str(tiny_vlm), guidance=True)
    key = advising.find_case(project, "a")
    with closing(guiding.guide(project, worker, key, ["nodule"])) as cancelled:
        next(cancelled)
    drafts = list(guiding.guide(project, worker, key, ["nodule"]))
    assert len({draft.tokens for draft in drafts}) > 5
    assert list(guiding.guide(project, worker, key, ["Nodule"])) == drafts[-1:]


@pytest.mark.parametrize(
    ("text", "kept"), [("It is 2.5 cm. The le", "It is 2.5 cm."), ("A cut", "A cut…"), ("", "")]
)
def test_guidance_ends_on_a_whole_sentence(text, kept):
    assert guiding.whole_sentences(text) == kept


def test_a_model_is_never_swapped_or_used_in_the_wrong_role(make, tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "model")
    model = catalogue.fetch(str(folder))
    with pytest.raises(HdmError, match="cannot write guidance"):
        modelling.choose_model(make(CHEST), str(folder), guidance=True)
    (folder / "preprocessor_config.json").write_text("{}")
    with pytest.raises(HdmError, match="changed"):
        catalogue.locate(model)


def test_the_window_and_the_workflow_never_import_torch():
    code = "import sys, hdm_desktop.ui.app, hdm_desktop.cli.main\n"
    code += "print({'torch', 'transformers', 'scipy.optimize'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_model_in_the_machine_wide_folder_is_found_by_name_under_its_own_revision(tiny_encoder):
    folder = shutil.copytree(tiny_encoder, places.model_folders()[0] / "acme--tiny")
    (folder / "REVISION").write_text("abc123\n")
    model = catalogue.fetch("acme/tiny")
    assert (model.source, model.revision, catalogue.locate(model)) == ("acme/tiny", "abc123", folder)
    with pytest.raises(HdmError, match="not on this computer"):
        catalogue.locate(replace(model, revision="other"))
