"""An encoder of plain word vectors."""

from torch import Tensor, nn


class WordVectors(nn.Module):
    """Stands where a transformer would, and gives each word its vector alone."""

    def __init__(self, words: int, width: int) -> None:
        super().__init__()
        self.words = nn.Embedding(words, width)
        self.dropout = nn.Dropout(0.3)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.words

    def forward(self, inputs_embeds: Tensor, attention_mask: Tensor) -> tuple[Tensor]:
        return (self.dropout(inputs_embeds),)
