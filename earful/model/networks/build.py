"""Builds the network that a model's `design` describes."""

from torch import nn

from earful.model.folder import ModelConfig
from earful.model.networks.base import Network
from earful.model.networks.cascade import Cascade
from earful.model.research.tagger import Tagger


def build_network(config: ModelConfig, encoder: nn.Module | None = None) -> Network:
    return (Cascade if config.design.head == "cascade" else Tagger)(config, encoder)
