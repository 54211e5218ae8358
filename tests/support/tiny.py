"""A tiny encoder and labels that it can learn in seconds."""

import json
from random import Random

THINGS = ["screen", "battery life", "strap", "price"]
VERDICTS = {"great": "positive", "awful": "negative"}
FILLER = "we arrived on tuesday . "


def label(thing, verdict, before=""):
    start = len(before) + len("the ")
    aspect = {
        "start": start,
        "end": start + len(thing),
        "term": thing,
        "polarity": VERDICTS[verdict],
    }
    return {"text": f"{before}the {thing} is {verdict} .", "aspects": [aspect]}


def write_labels(path, labels):
    path.write_text("".join(json.dumps(item) + "\n" for item in labels))
    return str(path)


def some_labels(count):
    random = Random(1)
    return [
        label(random.choice(THINGS), random.choice(list(VERDICTS)), FILLER * random.randrange(3))
        for _ in range(count)
    ]


def write_encoder(folder, layers=1, width=32):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = " ".join(
        ["[PAD] [UNK] [CLS] [SEP] [MASK] the is camera", FILLER, *THINGS, *VERDICTS]
    ).split()
    BertTokenizer({word: at for at, word in enumerate(words)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": width, "intermediate_size": 64, "max_position_embeddings": 128}
    config = BertConfig(
        vocab_size=len(words), num_hidden_layers=layers, num_attention_heads=2, **sizes
    )
    config.update({"hidden_dropout_prob": 0.0, "initializer_range": 0.2})
    BertModel(config).save_pretrained(folder)
    return str(folder)
