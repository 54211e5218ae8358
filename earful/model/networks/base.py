"""What all networks share: a vector for each token, read under the text's domain."""

from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from earful.model.folder import WORD_VECTORS, ModelConfig
from earful.model.networks.point_head import PointHead
from earful.model.research.bilstm import BiLSTM
from earful.model.research.word_vectors import WordVectors

IMPOSSIBLE = -1e4
# The width of a domain embedding from which a BiLSTM's weights are generated.
GENERATOR_WIDTH = 8


class AspectTargets(NamedTuple):
    """The fields of `examples.Targets`, on the network's device."""

    can_start: Tensor
    boundaries: Tensor
    last: Tensor
    polarities: Tensor


def from_each_token(batch: Tensor) -> Tensor:
    """For each token of a row, the tokens from it onwards."""
    column = torch.arange(batch.shape[1], device=batch.device)
    return column >= column[:, None]


def members(last: Tensor) -> Tensor:
    """For the span that runs from each token to its entry in `last`, the tokens that it holds."""
    column = torch.arange(last.shape[1], device=last.device)
    return from_each_token(last) & (column <= last[..., None])


def _untrained_encoder(shape: dict[str, Any]) -> nn.Module:
    if shape["model_type"] == WORD_VECTORS:
        return WordVectors(shape["vocab_size"], shape["hidden_size"])
    encoder: nn.Module = AutoModel.from_config(AutoConfig.for_model(**shape))
    return encoder


class Network(nn.Module):
    """An encoder and a head for points. A subclass adds the head for aspects."""

    def __init__(self, config: ModelConfig, encoder: nn.Module | None = None) -> None:
        super().__init__()
        self.design = design = config.design
        self.encoder = cast(Any, encoder or _untrained_encoder(config.encoder))
        if hasattr(self.encoder, "pooler"):
            self.encoder.pooler = None
        self.width = self.encoder.get_input_embeddings().embedding_dim

        generated = design.domains == "generated"
        rows = len(config.domains) + len(config.sources)
        self.domains = nn.Embedding(rows, GENERATOR_WIDTH if generated else self.width)
        nn.init.normal_(self.domains.weight, std=GENERATOR_WIDTH**-0.5 if generated else 0.0)
        if design.lstm_layers:
            bases = GENERATOR_WIDTH if generated else 1
            self.lstm = BiLSTM(self.width, design.lstm_units, design.lstm_layers, bases)
            self.width = 2 * design.lstm_units
        self.points = PointHead(self.width) if config.space else None

    def encode(self, ids: Tensor, mask: Tensor, domain: Tensor) -> Tensor:
        embedded = self.encoder.get_input_embeddings()(ids)
        if self.design.domains == "added":
            embedded = embedded + self.domains(domain)[:, None]
        attention = torch.where(mask, 0.0, IMPOSSIBLE)[:, None, None]
        hidden: Tensor = self.encoder(inputs_embeds=embedded, attention_mask=attention)[0]
        if self.design.domains == "generated":
            hidden = self.lstm.each(hidden, mask, domain, self.domains.weight)
        elif self.design.lstm_layers:
            hidden = self.lstm(hidden, mask, hidden.new_ones(1))
        return hidden

    def forward(
        self, ids: Tensor, mask: Tensor, domain: Tensor, can_end: Tensor
    ) -> tuple[Tensor, ...]:
        """Takes a `tokens.Inputs` and gives `tokens.Outputs`."""
        hidden = self.encode(ids, mask, domain)
        aspects = self.aspects(hidden, mask, domain, can_end)
        return (*aspects, self.points(hidden)[0]) if self.points else aspects

    def aspects(
        self, hidden: Tensor, mask: Tensor, domain: Tensor, can_end: Tensor
    ) -> tuple[Tensor, ...]:
        raise NotImplementedError

    def loss(
        self, hidden: Tensor, mask: Tensor, domain: Tensor, can_end: Tensor, wanted: AspectTargets
    ) -> tuple[Tensor, Tensor]:
        """For each row, the loss on finding spans and the loss on their polarity."""
        raise NotImplementedError
