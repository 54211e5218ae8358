"""A BiLSTM whose weights are generated from an embedding: θ = W ⊗ e.

With an embedding of the single number 1, it is an ordinary BiLSTM.
"""

import torch
from torch import Tensor, nn


class _Direction(nn.Module):
    def __init__(self, width: int, units: int, bases: int) -> None:
        super().__init__()
        self.units = units
        shapes = (4 * units, width), (4 * units, units), (4 * units,), (4 * units,)
        self.bases = nn.ParameterList(
            torch.empty(bases, *shape).uniform_(-(units**-0.5), units**-0.5) for shape in shapes
        )

    def forward(self, inputs: Tensor, embedding: Tensor) -> Tensor:
        weights = [torch.tensordot(embedding, basis, 1) for basis in self.bases]
        state = inputs.new_zeros(1, len(inputs), self.units)
        # Biases, layers, dropout, training, both directions, rows first.
        options = True, 1, 0.0, self.training, False, True
        return torch.lstm(inputs, (state, state), weights, *options)[0]


class BiLSTM(nn.Module):
    def __init__(self, width: int, units: int, layers: int, bases: int) -> None:
        super().__init__()
        widths = [width, *[2 * units] * (layers - 1)]
        self.onward = nn.ModuleList(_Direction(width, units, bases) for width in widths)
        self.back = nn.ModuleList(_Direction(width, units, bases) for width in widths)
        self.dropout = nn.Dropout(0.2)

    def forward(self, hidden: Tensor, mask: Tensor, embedding: Tensor) -> Tensor:
        # Each row is reversed within its own length, so that no direction reads padding first.
        column = torch.arange(mask.shape[1], device=mask.device)
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - column, column)[..., None]
        with torch.autocast(hidden.device.type, enabled=False):
            hidden, embedding = hidden.float(), embedding.float()
            for onward, back in zip(self.onward, self.back, strict=True):
                behind = back(hidden.take_along_dim(mirror, 1), embedding).take_along_dim(mirror, 1)
                hidden = self.dropout(torch.cat([onward(hidden, embedding), behind], -1))
        return hidden

    def each(self, hidden: Tensor, mask: Tensor, domain: Tensor, embeddings: Tensor) -> Tensor:
        """Reads each row with the weights of its own domain."""
        groups = [(row, (domain == row).nonzero()[:, 0]) for row in domain.unique()]
        read = [self(hidden[rows], mask[rows], embeddings[row]) for row, rows in groups]
        return torch.cat(read)[torch.cat([rows for _, rows in groups]).argsort()]
