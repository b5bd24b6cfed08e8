from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.hooks.parts import Question
from hdm_desktop.imaging import files
from hdm_desktop.models import catalogue
from hdm_desktop.models.runtime import device, scorers, vlm
from hdm_desktop.models.runtime.scoring import Scoring
from hdm_desktop.workflow import advising, modelling, scoring
from hdm_desktop.workflow.importing_images import import_images
from tests import tiny_models, worlds
from tests.worlds import CELLS, CHEST, png

PROMPTS = ("Look. What speaks for Mass?", "Look. What speaks against Pleural Effusion?", "Look. Edema?")


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    for module in (device, scorers, vlm):
        monkeypatch.setattr(module, "best_device", lambda: device.Device("cpu", torch.float32, 8))
    with torch.inference_mode():
        yield


@pytest.mark.parametrize("build", [tiny_models.idefics3, tiny_models.gemma3, tiny_models.qwen3_vl])
def test_batched_arguments_from_one_cache_equal_plain_generate(build, tmp_path):
    ours, seen = vlm.Vlm(build(tmp_path / "model")), set()
    plain, processor = hf.AutoModelForImageTextToText.from_pretrained(tmp_path / "model"), ours.processor
    for seed, size in ((0, (90, 50)), (1, (40, 64)), (0, (90, 50))):
        path = png(tmp_path / f"{seed}.png", seed, size)
        *_, last = ours.write(files.describe(path), PROMPTS, 20)
        for prompt, text, length in zip(PROMPTS, last.texts, last.tokens, strict=True):
            turn = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt}]}]
            chat = processor.apply_chat_template(turn, add_generation_prompt=True)
            inputs = processor(
                text=chat,
                images=[Image.open(path).convert("RGB")],
                add_special_tokens=False,
                return_tensors="pt",
            )
            expected = plain.generate(**inputs, do_sample=False, max_new_tokens=20)[
                0, inputs.input_ids.shape[1] :
            ]
            assert length >= 6
            assert text == processor.tokenizer.decode(expected[:length], skip_special_tokens=True)
            seen.add(text)
    assert len(seen) > len(PROMPTS), "the answers depend on the image too"


def test_a_label_cannot_smuggle_in_the_models_control_tokens(tiny_vlm):
    model = vlm.Vlm(tiny_vlm)
    assert model._tokens("a<end><image>").count(model.processor.tokenizer.eos_token_id) == 1


@pytest.mark.parametrize("bits", [4, 8])
def test_a_quantised_model_is_smaller_and_still_writes(tiny_vlm, tmp_path, bits):
    small = vlm.Vlm(tiny_vlm, bits)
    assert small.model.get_memory_footprint() < 0.75 * vlm.Vlm(tiny_vlm).model.get_memory_footprint()
    *_, last = small.write(files.describe(png(tmp_path / "a.png")), PROMPTS, 5, exactly=True)
    assert last.tokens == (5, 5, 5)


def test_running_out_of_memory_shrinks_the_batch(tiny_encoder, tmp_path, monkeypatch):
    images = {seed: files.describe(png(tmp_path / f"{seed}.png", seed)) for seed in range(9)}
    question = Question(catalogue.fetch(str(tiny_encoder)))
    expected = [output for reply in Scoring(question).score(images) for output in reply.outputs.values()]
    network = scorers.network(question)

    def cramped(pixels):
        if len(pixels) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return network.run(pixels)

    monkeypatch.setattr(scorers, "network", lambda _: replace(network, run=cramped))
    found = [output for reply in Scoring(question).score(images) for output in reply.outputs.values()]
    assert np.allclose(found, expected, atol=0.05)


def scores(project, worker, folder, path):
    import_images(project, [path])
    modelling.choose_model(project, str(folder))
    scoring.score(project, worker)
    return [worlds.advice(project, path.stem).scores[label] for label in project.task.labels]


@pytest.mark.parametrize("task", [CHEST, CELLS], ids=["multi", "single"])
def test_zero_shot_scores_are_siglips_own_with_its_padding(make, worker, tmp_path, task):
    folder, path = tiny_models.siglip(tmp_path / "model"), png(tmp_path / "a.png")
    texts = [f"medical image with {no}{label}".lower() for no in ("", "no ") for label in task.labels]
    inputs = hf.AutoProcessor.from_pretrained(folder)(
        text=texts,
        images=Image.open(path).convert("RGB"),
        padding="max_length",
        max_length=48,
        return_tensors="pt",
    )
    logits = hf.AutoModel.from_pretrained(folder)(
        inputs.input_ids, inputs.pixel_values
    ).logits_per_image.view(2, -1)
    expected = logits[0].softmax(0) if task.single else logits.softmax(0)[0]
    assert scores(make(task), worker, folder, path) == pytest.approx(expected.tolist(), abs=0.003)


def test_other_prompts_make_another_model(make, worker, tmp_path):
    project = make(CHEST)
    scores(project, worker, tiny_models.siglip(tmp_path / "model"), png(tmp_path / "a.png"))
    assert scoring.score(project, worker).scored == 0
    with pytest.raises(HdmError, match="must hold"):
        modelling.save_prompts(project, 'absent = "nothing"')
    modelling.save_prompts(project, 'absent = "free of {label}"')
    assert scoring.score(project, worker).scored == 1


def test_a_classifiers_labels_are_matched_by_name(make, worker, tmp_path):
    folder, path = (
        tiny_models.classifier(tmp_path / "model", ["PNEUMOTHORAX", "other", "effusion", "nodule"]),
        png(tmp_path / "a.png"),
    )
    inputs = hf.ViTImageProcessorPil.from_pretrained(folder)(
        Image.open(path).convert("RGB"), return_tensors="pt"
    )
    expected = (
        hf.AutoModelForImageClassification.from_pretrained(folder)(**inputs).logits[0, [2, 3, 0]].sigmoid()
    )
    assert scores(make(CHEST), worker, folder, path) == pytest.approx(expected.tolist(), abs=0.02)
    with pytest.raises(HdmError, match="no class for red"):
        modelling.choose_model(make(CELLS), str(folder))


def test_the_heat_map_lies_on_the_only_thing_in_the_image(make, worker, tmp_path):
    pixels = np.full((96, 96), 128, np.uint8)
    pixels[20:28, 68:76] = 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    project = make(CHEST)
    scores(project, worker, tiny_models.classifier(tmp_path / "model", CHEST.labels), tmp_path / "a.png")
    maps = scoring.evidence(project, worker, advising.find_case(project, "a"))
    assert np.unravel_index(sum(map(np.abs, maps.values())).argmax(), (6, 6)) == (1, 4)
