"""Real architectures with a few random weights, saved as a user's model folder would be."""

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SMALL = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
# Large random weights make the output depend strongly on every input and position.
TEXT = SMALL | {"num_key_value_heads": 1, "head_dim": 16, "initializer_range": 0.4}


def _save(folder, model_class, config, processor):
    torch.manual_seed(0)
    model = model_class(config)
    for name, weights in model.named_parameters():
        if "mm_input_projection" in name:  # it starts at zero, which would hide the image
            torch.nn.init.normal_(weights)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def tokenizer(*special, **named):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({letter: at for at, letter in enumerate(alphabet)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    made = hf.PreTrainedTokenizerFast(
        tokenizer_object=core,
        eos_token="<end>",
        pad_token="<pad>",
        bos_token="<bos>",
        extra_special_tokens=named,
    )
    made.add_tokens(list(special), special_tokens=True)
    return made


def template(image):
    parts = "{% for p in m.content %}{{ p.text if p.type == 'text' else '" + image + "' }}{% endfor %}"
    return "<bos>{% for m in messages %}User:" + parts + "<end>{% endfor %}Model:"


def ids(words):
    return {
        "vocab_size": len(words),
        **{f"{n}_token_id": getattr(words, f"{n}_token_id") for n in ("bos", "eos", "pad")},
    }


def encoder(folder):
    config = hf.Dinov2Config(hidden_size=32, num_hidden_layers=2, num_attention_heads=2, image_size=56)
    processor = hf.BitImageProcessorPil(size={"shortest_edge": 64}, crop_size={"height": 56, "width": 56})
    return _save(folder, hf.Dinov2Model, config, processor)


def idefics3(folder):
    words = tokenizer("<image>", "<fake_token_around_image>", "<end_of_utterance>", "<global-img>")
    images = hf.Idefics3ImageProcessorPil(
        do_image_splitting=False, size={"longest_edge": 32}, max_image_size={"longest_edge": 32}
    )
    processor = hf.Idefics3Processor(images, words, image_seq_len=4, chat_template=template("<image>"))
    config = hf.Idefics3Config(
        vision_config=SMALL | {"image_size": 32, "patch_size": 8},
        text_config=TEXT | ids(words) | {"model_type": "llama"},
        image_token_id=words.convert_tokens_to_ids("<image>"),
        pad_token_id=words.pad_token_id,
        scale_factor=2,
    )
    return _save(folder, hf.Idefics3ForConditionalGeneration, config, processor)


def gemma3(folder, vision=SMALL, text=TEXT):
    """Its sliding window is far shorter than a prompt."""
    words = tokenizer(boi_token="<boi>", eoi_token="<eoi>", image_token="<soft>")
    images = hf.Gemma3ImageProcessorPil(size={"height": 32, "width": 32})
    config = hf.Gemma3Config(
        vision_config=vision | {"image_size": 32, "patch_size": 8},
        text_config=text
        | ids(words)
        | {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]},
        mm_tokens_per_image=4,
        tie_word_embeddings=False,
        **{f"{name}_token_index": getattr(words, f"{name}_token_id") for name in ("boi", "eoi", "image")},
    )
    return _save(
        folder,
        hf.Gemma3ForConditionalGeneration,
        config,
        hf.Gemma3Processor(images, words, template("<boi>"), 4),
    )


def qwen3_vl(folder):
    from hdm_desktop.models.runtime.processors import StillQwenProcessor

    marks = {
        "image": "<|image_pad|>",
        "video": "<|video_pad|>",
        "vision_start": "<|vision_start|>",
        "vision_end": "<|vision_end|>",
    }
    words = tokenizer(*marks.values())
    images = hf.Qwen2VLImageProcessorPil(
        patch_size=8, size={"shortest_edge": 32 * 32, "longest_edge": 80 * 80}
    )
    vision = {
        "depth": 2,
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_heads": 2,
        "patch_size": 8,
        "out_hidden_size": 32,
    }
    config = hf.Qwen3VLConfig(
        vision_config=vision | {"num_position_embeddings": 16, "deepstack_visual_indexes": [0]},
        text_config=TEXT
        | ids(words)
        | {"rope_parameters": {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [4, 2, 2]}},
        **{f"{name}_token_id": words.convert_tokens_to_ids(mark) for name, mark in marks.items()},
    )
    processor = StillQwenProcessor(
        images, words, chat_template=template("<|vision_start|><|image_pad|><|vision_end|>")
    )
    return _save(folder, hf.Qwen3VLForConditionalGeneration, config, processor)


def siglip(folder):
    words = tokenizer()
    text = SMALL | ids(words) | {"max_position_embeddings": 48}
    config = hf.SiglipConfig(text_config=text, vision_config=SMALL | {"image_size": 32, "patch_size": 8})
    return _save(
        folder,
        hf.SiglipModel,
        config,
        hf.SiglipProcessor(hf.SiglipImageProcessorPil(size={"height": 32, "width": 32}), words),
    )


def classifier(folder, labels):
    config = hf.ViTConfig(
        **SMALL, image_size=32, patch_size=8, id2label=dict(enumerate(labels)), initializer_range=0.3
    )
    return _save(
        folder,
        hf.ViTForImageClassification,
        config,
        hf.ViTImageProcessorPil(size={"height": 32, "width": 32}),
    )
