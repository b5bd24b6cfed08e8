"""`hdm score` against a plain transformers loop, ONNX Runtime and OpenVINO, with the models loaded."""

import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import pydicom
import torch
import transformers
from PIL import Image
from pydicom.pixels import apply_modality_lut, apply_voi_lut

from benchmarks import datasets
from benchmarks.report import arguments, table
from hdm_desktop.models import catalogue
from hdm_desktop.models.runtime.device import best_device
from hdm_desktop.workflow import importing_images, modelling, opening, scoring

Run = Callable[[torch.Tensor], np.ndarray]


class _Embedding(torch.nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32).eval()

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        if hasattr(self.model, "get_image_features"):
            return self.model.get_image_features(pixel_values=pixels).pooler_output
        tokens = self.model(pixel_values=pixels).last_hidden_state
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1)


def _open_plainly(path: Path) -> Image.Image:
    if path.suffix != ".dcm":
        return Image.open(path).convert("RGB")
    dataset = pydicom.dcmread(path)
    values = apply_voi_lut(apply_modality_lut(dataset.pixel_array, dataset), dataset)
    return Image.fromarray((255 * values / (2**dataset.BitsStored - 1)).astype(np.uint8)).convert("RGB")


def plain_loop(folder: Path, paths: Sequence[Path], run: Run) -> tuple[np.ndarray, float]:
    """One image at a time through the model's own processor, uncropped. Returns outputs and images a second."""
    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    whole = {"do_center_crop": False, "size": dict(processor.crop_size)} if processor.do_center_crop else {}
    outputs, start = [], 0.0
    for path in [paths[0], *paths]:
        outputs.append(run(processor(_open_plainly(path), return_tensors="pt", **whole).pixel_values)[0])
        start = start or time.perf_counter()
    return np.array(outputs[1:]), len(paths) / (time.perf_counter() - start)


def plain_model(folder: Path) -> Run:
    model = _Embedding(folder).to(best_device().name)
    return torch.inference_mode()(lambda pixels: model(pixels.to(best_device().name)).cpu().numpy())


def ours(spec: str, paths: Sequence[Path], worker: modelling.Worker) -> float:
    """Images a second through the workflow and the worker, storing included."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(opening.create(Path(folder), opening.find_task("chest"))) as project,
    ):
        keys = importing_images.import_images(project, paths).cases
        modelling.choose_model(project, spec)
        scoring.score(project, worker, only=keys[:1])
        start = time.perf_counter()
        return scoring.score(project, worker).scored / (time.perf_counter() - start)


def _peers(folder: Path, work: Path) -> Iterator[tuple[str, Run]]:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import onnxruntime
    import openvino
    from onnxruntime.quantization import quantize_dynamic

    onnxruntime.disable_telemetry_events()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Embedding(folder),
            (torch.zeros(1, 3, 224, 224),),
            work / "m.onnx",
            input_names=["x"],
            dynamo=False,
        )
    quantize_dynamic(
        work / "m.onnx", work / "q.onnx", op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
    )
    yield "Plain transformers, float32", plain_model(folder)
    for name, file in (("ONNX Runtime, float32", "m.onnx"), ("ONNX Runtime, int8", "q.onnx")):
        session = onnxruntime.InferenceSession(work / file)
        yield name, lambda pixels, session=session: session.run(None, {"x": pixels.numpy()})[0]
    compiled = openvino.Core().compile_model(work / "m.onnx", "CPU")
    yield "OpenVINO", lambda pixels: compiled(pixels.numpy())[0].copy()


def throughput(data: Path) -> None:
    folder, dataset = catalogue.locate(catalogue.fetch("dinov2-small")), datasets.load(data, "nih")
    films = [dataset.folder / "images" / f"{name}.jpg" for name in dataset.names[:128]]
    with tempfile.TemporaryDirectory() as work, closing(modelling.Worker()) as worker:
        large, found = datasets.full_size(films[:33], Path(work)), {}
        for name, run in _peers(folder, Path(work)):
            found[name] = (*plain_loop(folder, films, run), plain_loop(folder, large, run)[1])
        found["hdm score"] = (
            dataset.sample.outputs[:128],
            ours("dinov2-small", films, worker),
            ours("dinov2-small", large, worker),
        )
    exact, small_base, large_base = found["Plain transformers, float32"]
    fits = [dataset.calibrate(np.arange(len(dataset.names)) >= 128, seed) for seed in range(5)]
    rows = []
    for name, (outputs, small, big) in found.items():
        changed = [
            (f.predict(dataset.task, outputs).flagged != f.predict(dataset.task, exact).flagged).mean()
            for f in fits
        ]
        rows.append(
            [
                name,
                f"{small:.1f} ({small / small_base:.2f})",
                f"{big:.1f} ({big / large_base:.2f})",
                f"{np.mean(changed):.2%}",
            ]
        )
    table(
        f"Images a second (and ratio), dinov2-small on {best_device()}",
        ["Way", "512 px JPEG", "Full-size DICOM", "Flags changed"],
        rows,
    )


def memory(data: Path) -> None:
    """Resident memory of the program and its worker together as the cases go by."""
    import psutil

    marks = {}
    with tempfile.TemporaryDirectory() as folder, closing(modelling.Worker()) as worker:
        project = opening.create(Path(folder), opening.find_task("blood"))
        importing_images.import_images(project, sorted((data / "blood" / "images").iterdir())[:800])
        modelling.choose_model(project, "dinov2-small")

        def note(what: str, done: int, total: int) -> None:
            marks[done] = sum(p.memory_info().rss for p in (psutil.Process(), *psutil.Process().children()))

        scoring.score(project, worker, note)
        project.close()
    table(
        "Memory while scoring",
        ["Cases", "MB"],
        [[n, max(v for k, v in marks.items() if k <= n) >> 20] for n in (100, 400, 800)],
    )


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (throughput, memory)}
    chosen = arguments(__doc__, PARTS)
    for part in chosen.only:
        PARTS[part](chosen.data)
