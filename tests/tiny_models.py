"""Real architectures with a few random weights, saved as a user's model folder would be."""

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SMALL = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
# Large random weights make the output depend strongly on every input and position.
TEXT = SMALL | {"num_key_value_heads": 1, "head_dim": 16, "initializer_range": 0.4}


def _save(folder, model_class, config, processor):
    torch.manual_seed(0)
    model_class(config).save_pretrained(folder)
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
