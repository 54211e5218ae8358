"""Gives each emoji a token of its own, where a BERT vocabulary has one unknown token for all."""

import json
import re
import sys
import unicodedata

import torch
from tokenizers import Regex, Tokenizer, normalizers, pre_tokenizers

from earful.errors import EarfulError
from earful.model.folder import ModelConfig
from earful.model.networks.base import Network

EMOJI = "[\u2300-\u23ff\u2600-\u27bf\u2b00-\u2b55\U0001f1e6-\U0001f64f\U0001f680-\U0001faff]"
SKIN_TONES = "[\U0001f3fb-\U0001f3ff]"


def emoji_rows(tokenizer: Tokenizer) -> list[int]:
    return sorted(row for word, row in tokenizer.get_vocab().items() if re.fullmatch(EMOJI, word))


@torch.no_grad()
def add_emoji(network: Network, tokenizer: Tokenizer, config: ModelConfig) -> Tokenizer:
    """Each new token starts as the mean of the words in its Unicode name."""
    stored = json.loads(tokenizer.to_str())
    if stored["model"]["type"] != "WordPiece":
        raise EarfulError("`social` needs an encoder with BERT's kind of vocabulary.")
    vocabulary, words = stored["model"]["vocab"], network.encoder.get_input_embeddings()
    signs = re.findall(EMOJI, "".join(map(chr, range(sys.maxunicode))))
    signs = [s for s in signs if unicodedata.category(s) == "So" and s not in vocabulary]
    names = tokenizer.encode_batch(list(map(unicodedata.name, signs)), add_special_tokens=False)
    rows = torch.stack([words.weight[name.ids].mean(0) for name in names])
    rows = torch.nn.functional.normalize(rows) * words.weight.norm(dim=1).mean()
    vocabulary.update({sign: row for row, sign in enumerate(signs, len(words.weight))})
    table = torch.nn.Embedding.from_pretrained(torch.cat([words.weight, rows]))
    network.encoder.set_input_embeddings(table)
    config.encoder["vocab_size"] = len(table.weight)

    tokenizer = Tokenizer.from_str(json.dumps(stored))
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Replace(Regex(SKIN_TONES), ""), *tokenizer.normalizer]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex(EMOJI), "isolated"), tokenizer.pre_tokenizer]
    )
    return tokenizer
