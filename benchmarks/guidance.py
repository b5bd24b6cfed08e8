"""Guidance for five labels against plain `generate`: same model, precision, prompts and length."""

import time
from pathlib import Path

import torch
import transformers

from benchmarks.report import arguments, seconds, table
from hdm_desktop.exchange import prompt_file
from hdm_desktop.imaging import files
from hdm_desktop.models import catalogue
from hdm_desktop.models.runtime.device import best_device, load
from hdm_desktop.models.runtime.vlm import Vlm

LABELS = ("Atelectasis", "Cardiomegaly", "Effusion", "Pleural Thickening", "Pneumothorax")


@torch.inference_mode()
def race(folder: Path, path: Path, repeats: int) -> None:
    texts, ours, file = prompt_file.parse_prompts(""), Vlm(folder), files.describe(path)
    prompts = [
        prompt_file.fill(side, "chest radiograph", label)
        for label in LABELS
        for side in (texts.in_favour, texts.against)
    ]
    plain, image = (
        load(transformers.AutoModelForImageTextToText, folder, ours.model.dtype),
        files.as_shown(file).convert("RGB"),
    )
    length, firsts = texts.most_tokens, []

    def generate(batch: list[str]) -> None:
        turns = [
            [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": text}]}]
            for text in batch
        ]
        chats = ours.processor.apply_chat_template(turns, add_generation_prompt=True)
        options = {
            "padding": True,
            "padding_side": "left",
            "add_special_tokens": False,
            "return_tensors": "pt",
        }
        inputs = ours.processor(text=chats, images=[[image]] * len(batch), **options).to(
            plain.device, dtype=plain.dtype
        )
        plain.generate(**inputs, do_sample=False, min_new_tokens=length, max_new_tokens=length).cpu()

    def write() -> None:
        start, first = time.perf_counter(), None
        ours.forget()
        for reply in ours.write(file, prompts, length, exactly=True):
            first = first or (any(reply.tokens) and time.perf_counter() - start)
        firsts.append(first)

    mine = seconds(write, repeats)
    generate(prompts[:1])
    times = {
        "One generate for each argument": seconds(
            lambda: [generate([prompt]) for prompt in prompts], repeats, warm=False
        ),
        "One batched generate": seconds(lambda: generate(prompts), repeats, warm=False),
        "Ours": mine,
    }
    rows = [[name, f"{taken:.1f} s", f"{taken / mine:.1f}"] for name, taken in times.items()]
    table(f"Ten arguments of {length} tokens on {best_device()}", ["Way", "Time", "Ratio to ours"], rows)
    print(f"\nFirst words after {sorted(firsts[1:])[repeats // 2]:.1f} s, encoding the image included.")


if __name__ == "__main__":
    data = arguments(__doc__, ["smolvlm"]).data
    race(
        catalogue.locate(catalogue.fetch(catalogue.DEMO_VLM)),
        min((data / "nih" / "images").iterdir()),
        repeats=1,
    )
