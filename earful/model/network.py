"""The cascade: an encoder conditioned on a domain, two boundary taggers, a polarity classifier."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModel, PreTrainedModel

from earful.model.folder import ModelConfig
from earful.types import POLARITIES

POLARITY_UNITS = 200
IMPOSSIBLE = -1e4


class Cascade(nn.Module):
    def __init__(self, config: ModelConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__()
        if encoder is None:
            encoder = AutoModel.from_config(AutoConfig.for_model(**config.encoder))
        if hasattr(encoder, "pooler"):
            encoder.pooler = None
        self.encoder = encoder
        width = encoder.config.hidden_size
        self.domains = nn.Embedding(len(config.domains) + len(config.sources), width)
        self.boundaries = nn.Linear(width, 2)
        self.span = nn.Linear(width, POLARITY_UNITS)
        self.context = nn.Linear(width, POLARITY_UNITS, bias=False)
        self.polarity = nn.Linear(POLARITY_UNITS, len(POLARITIES))
        nn.init.zeros_(self.domains.weight)
        nn.init.constant_(self.boundaries.bias, -3.0)  # few tokens are boundaries

    def encode(self, ids: Tensor, mask: Tensor, domain: Tensor) -> Tensor:
        embedded = self.encoder.get_input_embeddings()(ids) + self.domains(domain)[:, None]
        attention = torch.where(mask, 0.0, IMPOSSIBLE)[:, None, None]
        hidden: Tensor = self.encoder(inputs_embeds=embedded, attention_mask=attention)[0]
        return hidden

    def classify(self, hidden: Tensor, last: Tensor) -> Tensor:
        """Polarity logits for the span that runs from each token to its entry in `last`."""
        column = torch.arange(hidden.shape[1], device=hidden.device)
        members = ((column >= column[:, None]) & (column <= last[..., None])).to(hidden.dtype)
        means = members @ hidden / members.sum(-1, keepdim=True).clamp(min=1)
        # The sum of two projections is one layer over the span and its context, concatenated.
        fused = self.span(means) + self.context(hidden[:, :1])
        logits: Tensor = self.polarity(functional.relu(fused))
        return logits

    def forward(
        self, ids: Tensor, mask: Tensor, domain: Tensor, can_end: Tensor
    ) -> tuple[Tensor, ...]:
        """The fields of `tokens.Outputs`."""
        hidden = self.encode(ids, mask, domain)
        boundaries = self.boundaries(hidden).float()
        start, end = boundaries.unbind(-1)
        end = torch.where(can_end, end, IMPOSSIBLE)
        # The log chance that a token is an end and that none lies between the start and it.
        passed = -functional.softplus(end)
        before = passed.cumsum(1) - passed
        nearest = (end + passed + before)[:, None] - before[..., None]
        column = torch.arange(ids.shape[1], device=ids.device)
        pairing, last = torch.where(column >= column[:, None], nearest, 2 * IMPOSSIBLE).max(-1)
        polarities = self.classify(hidden, last).float()
        chance, polarity = polarities.softmax(-1).max(-1)
        return start.sigmoid() * pairing.exp() * chance, last, polarity, boundaries, polarities
