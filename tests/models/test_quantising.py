import bitsandbytes as bnb
import pytest
import torch

from hdm_desktop.imaging import files
from hdm_desktop.models.runtime import device, vlm
from tests import tiny_models
from tests.worlds import png

MEDGEMMA_VISION = {
    "hidden_size": 1152,
    "intermediate_size": 4304,
    "num_attention_heads": 16,
    "num_hidden_layers": 1,
    "vision_use_head": False,
}
MAX_NF4_ERROR = 0.11  # rounding normal weights to 16 levels costs about 0.09


@pytest.fixture(params=[torch.float32, torch.bfloat16], ids=str)
def precision(request, monkeypatch):
    for module in (device, vlm):
        monkeypatch.setattr(module, "best_device", lambda: device.Device("cpu", request.param, 8))
    with torch.inference_mode():
        yield request.param


def tokens_written(model, folder):
    *_, last = model.write(files.describe(png(folder / "a.png")), ["Mass?", "Edema?"], 3, exactly=True)
    return last.tokens


@pytest.mark.parametrize("bits", [4, 8])
def test_a_quantised_model_writes_at_medgemmas_vision_widths(precision, bits, tmp_path):
    model = vlm.Vlm(tiny_models.gemma3(tmp_path / "model", vision=MEDGEMMA_VISION), bits)
    assert tokens_written(model, tmp_path) == (3, 3)


@pytest.mark.parametrize("build", [tiny_models.idefics3, tiny_models.gemma3, tiny_models.qwen3_vl])
def test_only_the_language_model_is_put_in_four_bits(build, tmp_path):
    with torch.inference_mode():
        model = vlm.Vlm(build(tmp_path / "model"), 4)
        assert tokens_written(model, tmp_path) == (3, 3)
    quantised = {layer for layer in model.model.modules() if isinstance(layer, bnb.nn.Linear4bit)}
    language = {layer for layer in model.model.get_decoder().modules() if isinstance(layer, torch.nn.Linear)}
    assert quantised == language


@pytest.mark.parametrize(("hidden", "intermediate"), [(64, 128), (64, 80), (96, 160), (40, 75)])
def test_a_four_bit_language_layer_of_any_shape_gives_its_own_product(
    precision, hidden, intermediate, tmp_path
):
    text = tiny_models.TEXT | {"hidden_size": hidden, "intermediate_size": intermediate}
    folder = tiny_models.gemma3(tmp_path / "model", text=text)
    plain = vlm.Vlm(folder).model
    for name, layer in vlm.Vlm(folder, 4).model.named_modules():
        if isinstance(layer, torch.nn.Linear):
            given = torch.eye(layer.in_features, dtype=precision)[None]
            expected = plain.get_submodule(name)(given)
            row_by_row = torch.cat([layer(row) for row in given.split(1, dim=1)], dim=1)
            for found in (layer(given), row_by_row):
                assert (found - expected).norm() < MAX_NF4_ERROR * expected.norm(), name
