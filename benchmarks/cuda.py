"""Check and time the GPU path at MedSigLIP's and MedGemma 4B's sizes, with random weights and no network.

Targets: scoring at 10 times the plain loop, and five labels' guidance in under 3 s. `--small` shrinks both
models, to try the script itself on any machine.
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
import transformers as hf

from benchmarks import guidance, scoring
from benchmarks.report import table
from hdm_desktop.hooks.parts import Question
from hdm_desktop.imaging import files
from hdm_desktop.imaging.phantom.chest import draw_chest
from hdm_desktop.imaging.phantom.writer import write_phantom
from hdm_desktop.models import catalogue
from hdm_desktop.models.messages import Score
from hdm_desktop.models.runtime.device import best_device
from hdm_desktop.workflow.modelling import Worker
from tests import tiny_models

SO400M = {"hidden_size": 1152, "intermediate_size": 4304, "num_hidden_layers": 27, "num_attention_heads": 16}
GEMMA_4B = {
    "hidden_size": 2560,
    "intermediate_size": 10240,
    "num_hidden_layers": 34,
    "num_attention_heads": 8,
}
GEMMA_4B |= {"num_key_value_heads": 4, "head_dim": 256, "sliding_window": 1024, "vocab_size": 262208}


def _save(folder: Path, model_class: type, config: hf.PreTrainedConfig, processor: hf.ProcessorMixin) -> Path:
    with torch.device(best_device().name):
        model_class(config).to(torch.bfloat16).save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def _siglip(folder: Path, vision: dict[str, int]) -> Path:
    words, images = tiny_models.tokenizer(), hf.SiglipImageProcessorPil(size={"height": 448, "width": 448})
    config = hf.SiglipConfig(
        text_config=vision | tiny_models.ids(words),
        vision_config=vision | {"image_size": 448, "patch_size": 14},
    )
    return _save(folder, hf.SiglipModel, config, hf.SiglipProcessor(images, words))


def _gemma(folder: Path, vision: dict[str, int], text: dict[str, int]) -> Path:
    """Its tokenizer has one token a byte, so prompts are about four times as long as MedGemma's."""
    words = tiny_models.tokenizer(boi_token="<boi>", eoi_token="<eoi>", image_token="<soft>")
    config = hf.Gemma3Config(
        vision_config=vision | {"image_size": 896, "patch_size": 14, "vision_use_head": False},
        text_config=tiny_models.ids(words) | text,
        **{f"{name}_token_index": getattr(words, f"{name}_token_id") for name in ("boi", "eoi", "image")},
    )
    images = hf.Gemma3ImageProcessorPil(size={"height": 896, "width": 896})
    return _save(
        folder,
        hf.Gemma3ForConditionalGeneration,
        config,
        hf.Gemma3Processor(images, words, tiny_models.template("<boi>")),
    )


def main(small: bool) -> None:
    if not small and best_device().name != "cuda":
        raise SystemExit("There is no CUDA device here. Pass --small to try the script itself.")
    vision, text = (tiny_models.SMALL, tiny_models.TEXT) if small else (SO400M, GEMMA_4B)
    with tempfile.TemporaryDirectory() as name, closing(Worker()) as worker:
        work, paths = Path(name), [Path(name, f"{number}.dcm") for number in range(17 if small else 513)]
        for number, path in enumerate(paths):
            write_phantom(path, draw_chest(np.random.default_rng(number), {}))
        folder = _siglip(work / "siglip", vision)
        exact, plain = scoring.plain_loop(folder, paths[:64], scoring.plain_model(folder))
        fast = scoring.ours(str(folder), paths, worker)
        scorer = Question(catalogue.fetch(str(folder)), True, ("a",))
        replies = worker.ask(Score(scorer, dict(enumerate(map(files.describe, paths[:64])))))
        found = np.array([output[1:] for reply in replies for output in reply.outputs.values()])
        cosine = ((found * exact).sum(axis=1) / np.linalg.norm(exact, axis=1)).min()
        row = [f"{plain:.1f}", f"{fast:.1f}", f"{fast / plain:.1f}", f"{cosine:.4f}"]
        table(
            f"Images a second on {best_device()}",
            ["Plain float32", "Ours", "Ratio", "Lowest cosine to float32"],
            [row],
        )
        worker.close()
        guidance.race(_gemma(work / "gemma", vision, text), paths[0], repeats=1 if small else 3)
    if not cosine > 0.99:
        raise SystemExit("The fast path disagrees with float32.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true")
    main(parser.parse_args().small)
