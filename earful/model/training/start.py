"""The network that a run starts from."""

from pathlib import Path

import torch
from msgspec.structs import replace
from tokenizers import Tokenizer

from earful.errors import EarfulError
from earful.model.folder import BUNDLED, FORMAT, Design, ModelConfig, read_config
from earful.model.networks.base import Network
from earful.model.networks.build import build_network
from earful.model.networks.point_head import PointHead
from earful.model.research.tagger import Tagger
from earful.model.runtimes.torch import read_network
from earful.model.tokens import adapt_tokenizer, read_tokenizer
from earful.model.training.emoji import add_emoji
from earful.model.training.pretrained import Pretrained, read_transformer, read_vectors
from earful.model.training.recipe import Recipe
from earful.types import DEFAULT_DOMAIN

# GELU(x) is close to SiLU(1.702 x) / 1.702. Training takes up the difference.
SHARPNESS = 1.702

Start = tuple[Network, Tokenizer, ModelConfig]


def starting_point(recipe: Recipe) -> Start:
    torch.manual_seed(recipe.seed)
    network, tokenizer, config = (
        _fresh(recipe) if recipe.is_fresh else _from_model(Path(recipe.start or BUNDLED), recipe)
    )
    if recipe.silu:
        _use_silu(network, config)
    if recipe.social and not config.splits_hashtags:
        tokenizer = add_emoji(network, tokenizer, config)
        config.splits_hashtags = True
    if recipe.gist_encoder and not network.points:
        network.points = _new_point_head(network.width, recipe.space)
    for layer in network.modules():
        if isinstance(layer, torch.nn.Dropout) and layer.p and recipe.dropout is not None:
            layer.p = recipe.dropout
    config.format = FORMAT
    return network, tokenizer, config


def _new_point_head(width: int, space: str | None) -> PointHead:
    head = PointHead(width)
    if space:
        other = read_network(Path(space), read_config(Path(space))).points
        if not other:
            raise EarfulError(f"`space` must be a model that finds points, and {space} does not.")
        head.centre, head.axes = other.centre, other.axes
    return head


def _fresh(recipe: Recipe) -> Start:
    if recipe.vectors:
        pretrained = read_vectors(Path(recipe.vectors))
    else:
        pretrained = read_transformer(str(recipe.encoder), recipe.layers)
    config = ModelConfig(
        domains=recipe.domains,
        sources=list(recipe.sources),
        design=recipe.design or Design(),
        encoder=pretrained.shape,
        markers=pretrained.markers,
        window=recipe.window,
    )
    return build_network(config, pretrained.encoder), adapt_tokenizer(pretrained.tokenizer), config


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
    if isinstance(network, Tagger):
        network.transitions.data = network.transitions.data[rows]
    config = replace(old, domains=domains, sources=list(sources), window=recipe.window)
    if recipe.encoder:
        _grow(network, config, read_transformer(recipe.encoder, recipe.layers))
    return network, read_tokenizer(folder), config


def _grow(network: Network, config: ModelConfig, deeper: Pretrained) -> None:
    sizes = "model_type", "hidden_size", "vocab_size"
    if any(config.encoder[size] != deeper.shape[size] for size in sizes):
        raise EarfulError("`encoder` must be the one that the model in `start` was cut from.")
    layers = network.encoder.encoder.layer
    layers.extend(deeper.encoder.encoder.layer[len(layers) :])
    for part in layers.modules():
        if hasattr(part, "config"):  # through which the export picks its attention
            part.config = network.encoder.config
    network.encoder.config.num_hidden_layers = config.encoder["num_hidden_layers"] = len(layers)


@torch.no_grad()
def _use_silu(network: Network, config: ModelConfig) -> None:
    if config.encoder.get("hidden_act") != "gelu":
        return
    for block in network.encoder.encoder.layer:
        block.intermediate.dense.weight *= SHARPNESS
        block.intermediate.dense.bias *= SHARPNESS
        block.intermediate.intermediate_act_fn = torch.nn.SiLU()
        block.output.dense.weight /= SHARPNESS
    network.encoder.config.hidden_act = config.encoder["hidden_act"] = "silu"
