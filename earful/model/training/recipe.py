"""A recipe: the TOML file that describes one training run."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from earful.errors import EarfulError
from earful.model.folder import Design
from earful.types import DEFAULT_DOMAIN, Device

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(gt=0)]
Window = Annotated[int, Meta(ge=8, le=500)]
Rate = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Split(msgspec.Struct, forbid_unknown_fields=True):
    path: str
    domain: str = DEFAULT_DOMAIN
    # Read under this source's own embedding, which starts as a copy of the domain's.
    source: str | None = None


class TrainingSet(Split, forbid_unknown_fields=True):
    # Passes in each epoch: one number for all of them, or a number for each.
    repeat: Count | list[Count] = 1
    limit: Positive | None = None
    # Use only so many of the texts, drawn at random.
    sample: Positive | None = None
    # A model folder that labels the texts. Aspects in the file are then ignored. It marks their
    # points too, if it shares the model's space.
    teacher: str | None = None
    # For the teacher, in place of the file's texts: this many tries at mixing new ones from them.
    remixed: Count = 0
    # The teacher gets only this share of the texts: those that the starting model is least sure of.
    hardest: Annotated[float, Meta(gt=0, le=1)] | None = None
    # Whether the file's points teach where points begin and end, or only their kinds and vectors.
    point_spans: bool = True
    credit: str = "not stated"
    licence: str = "not stated"

    def passes(self, epoch: int) -> int:
        return self.repeat if isinstance(self.repeat, int) else self.repeat[epoch]


class Recipe(msgspec.Struct, forbid_unknown_fields=True):
    output: str
    train: Annotated[list[TrainingSet], Meta(min_length=1)]
    dev: list[Split] = []
    test: list[Split] = []
    exclude: list[str] = []
    # Where the weights come from: a pretrained encoder, or else an earful model. Given both, the
    # model grows by the encoder's further layers.
    encoder: str | None = None
    layers: list[Count] | None = None
    start: str | None = None
    # A text file of word vectors, in place of both.
    vectors: str | None = None
    design: Design | None = None
    # Replace the transformer's GELU with SiLU, which the CPU graph runs in a third of the time.
    silu: bool = False
    # A sentence encoder, whose vectors for the files' gists the model learns to give its points.
    gist_encoder: str | None = None
    # A model folder. A model that had no points takes this one's space of vectors.
    space: str | None = None
    # Give each emoji a token that is trained, and read the words of a hashtag apart.
    social: bool = False
    # Domains that are saved as copies of `general`.
    copies: list[str] = []
    window: Window = 96
    # What the saved model reads at once, where that differs from training.
    reading_window: Window | None = None
    seed: Count = 1
    epochs: Positive = 3
    batch_size: Positive = 32
    learning_rate: Rate = 5e-5
    head_learning_rate: Rate = 5e-4
    # Of the domain embeddings, where that differs from the heads'.
    embedding_learning_rate: Rate | None = None
    polarity_weight: Rate = 1.0
    weight_decay: Annotated[float, Meta(ge=0)] = 0.01
    # Each batch from one domain, in turns.
    alternate: bool = False
    domain_weights: dict[str, Rate] = {}
    dropout: Share | None = None
    # Softens a teacher's chances. At 0 its aspects are taken as labels.
    temperature: Annotated[float, Meta(ge=0)] = 1.0
    # The share of texts that are run together into longer ones.
    joined: Share = 0.0
    # Domains within `general`, by the `domain` that a line of its files states.
    narrower: dict[str, str] = {}
    # The share of the starting weights in those that are saved.
    averaged: Share = 0.0
    int8: bool = True
    device: Device = "auto"
    notes: str = ""

    def __post_init__(self) -> None:
        if self.vectors and (self.encoder or self.start):
            raise ValueError("`vectors` takes the place of `encoder` and `start`")
        if self.design and not self.is_fresh:
            raise ValueError("`design` needs `encoder` or `vectors`, and no `start`")
        if self.space and not self.gist_encoder:
            raise ValueError("`space` needs `gist_encoder`")
        if self.layers and not self.encoder:
            raise ValueError("`layers` needs `encoder`")
        for data in self.train:
            if (data.remixed or data.hardest) and not data.teacher:
                raise ValueError(f"`remixed` and `hardest` of {data.path} need a `teacher`")
            if data.hardest and self.is_fresh:
                raise ValueError(f"`hardest` of {data.path} needs an earful model to start from")
            if isinstance(data.repeat, list) and len(data.repeat) != self.epochs:
                raise ValueError(
                    f"`repeat` of {data.path} needs {self.epochs} numbers, one per epoch"
                )

    @property
    def is_fresh(self) -> bool:
        """Whether it starts from no earful model."""
        return bool(self.encoder or self.vectors) and not self.start

    @property
    def domains(self) -> list[str]:
        return list(
            dict.fromkeys(
                [*(data.domain for data in self.train), *self.narrower.values(), *self.copies]
            )
        )

    @property
    def sources(self) -> dict[str, str]:
        """Each source with the domain that it starts from."""
        return {data.source: data.domain for data in self.train if data.source}


def read_recipe(path: Path) -> Recipe:
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Recipe)
    except msgspec.DecodeError as error:
        raise EarfulError(f"{path}: {error}.") from None
