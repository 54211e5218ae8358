"""The network that a run starts from."""

from pathlib import Path

import torch
import transformers
from msgspec.structs import replace
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer

from earful.errors import EarfulError
from earful.model.folder import BUNDLED, ModelConfig, read_config
from earful.model.network import Cascade
from earful.model.runtime_torch import read_network
from earful.model.tokens import adapt_tokenizer, read_tokenizer
from earful.model.training.recipe import Recipe
from earful.types import DEFAULT_DOMAIN

Start = tuple[Cascade, Tokenizer, ModelConfig]


def starting_point(recipe: Recipe) -> Start:
    torch.manual_seed(recipe.seed)
    if recipe.encoder and not recipe.start:
        start = _from_encoder(recipe.encoder, recipe)
    else:
        start = _from_model(Path(recipe.start or BUNDLED), recipe)
    for layer in start[0].modules():
        if isinstance(layer, torch.nn.Dropout) and layer.p and recipe.dropout is not None:
            layer.p = recipe.dropout
    return start


def _from_encoder(name: str, recipe: Recipe) -> Start:
    transformers.logging.set_verbosity_error()  # it lists the pretraining heads that it drops
    transformers.logging.disable_progress_bar()
    try:
        pretrained = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
        encoder = AutoModel.from_pretrained(name, attention_probs_dropout_prob=0.0, dtype="float32")
    except (OSError, TypeError, ValueError) as error:
        problem = str(error).splitlines()[0]
        raise EarfulError(f"Cannot load {name!r} as a BERT or RoBERTa encoder: {problem}") from None
    if recipe.layers:
        layers = encoder.encoder.layer
        if max(recipe.layers) >= len(layers):
            raise EarfulError(f"`layers` counts from 0, and {name} has {len(layers)}.")
        encoder.encoder.layer = torch.nn.ModuleList(layers[at] for at in recipe.layers)
        encoder.config.num_hidden_layers = len(recipe.layers)
    config = ModelConfig(
        domains=recipe.domains,
        sources=list(recipe.sources),
        encoder=encoder.config.to_diff_dict(),
        markers=(pretrained.cls_token_id, pretrained.sep_token_id),
        window=recipe.window,
    )
    return Cascade(config, encoder), adapt_tokenizer(pretrained.backend_tokenizer), config


def _from_model(folder: Path, recipe: Recipe) -> Start:
    """Continues an earful model. A new embedding starts as a copy of the one that served before."""
    old = read_config(folder)
    network = read_network(folder, old)
    general = DEFAULT_DOMAIN if DEFAULT_DOMAIN in old.domains else old.domains[0]
    domains = list(dict.fromkeys([*old.domains, *recipe.domains]))
    sources = dict.fromkeys(old.sources, general) | recipe.sources
    rows = [
        old.row(domain if domain in old.domains else general, source)
        for source, domain in (*((None, name) for name in domains), *sources.items())
    ]
    vectors = network.domains.weight.detach()[rows]
    network.domains = torch.nn.Embedding.from_pretrained(vectors, freeze=False)
    config = replace(old, domains=domains, sources=list(sources), window=recipe.window)
    if recipe.encoder:
        _grow(network, config, _from_encoder(recipe.encoder, recipe)[0])
    return network, read_tokenizer(folder), config


def _grow(network: Cascade, config: ModelConfig, deeper: Cascade) -> None:
    if network.encoder.config.hidden_size != deeper.encoder.config.hidden_size:
        raise EarfulError("`encoder` must be the one that the model in `start` was cut from.")
    layers = network.encoder.encoder.layer
    layers.extend(deeper.encoder.encoder.layer[len(layers) :])
    network.encoder.config.num_hidden_layers = config.encoder["num_hidden_layers"] = len(layers)
