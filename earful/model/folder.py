"""A model on disk: a plain folder with a format version."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from earful.errors import EarfulError
from earful.types import DEFAULT_DOMAIN

FORMAT = 2
BUNDLED = Path(__file__).parent / "bundled"

CONFIG = "config.json"
WEIGHTS = "weights.safetensors"
TOKENIZER = "tokenizer.json"
GRAPH = "graph.onnx"
CARD = "README.md"

# The `model_type` of an encoder that is no transformer.
WORD_VECTORS = "word-vectors"


class Design(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A network's parts. The defaults are the plain cascade, which alone has an int8 form."""

    head: Literal["cascade", "crf", "softmax"] = "cascade"
    # How the cascade joins a span with its context.
    fusion: Literal["concatenate", "add", "cnn"] = "concatenate"
    # A domain's embedding is added to every token, or generates the BiLSTM's weights.
    domains: Literal["added", "generated", "none"] = "added"
    lstm_layers: Annotated[int, msgspec.Meta(ge=0)] = 0
    lstm_units: Annotated[int, msgspec.Meta(gt=0)] = 256

    def __post_init__(self) -> None:
        if self.domains == "generated" and not self.lstm_layers:
            raise ValueError('`domains = "generated"` needs `lstm_layers`')


class ModelConfig(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    version: str = "untrained"
    domains: list[str]
    # The sources that have an embedding of their own. These follow the domains' embeddings.
    sources: list[str] = []
    design: Design = Design()
    encoder: dict[str, Any]
    # The tokens that open and close a window.
    markers: tuple[int, int]
    window: int
    threshold: float = 0.35
    # By domain, the slope and intercept that turn the logit of a score into that of a confidence.
    calibration: dict[str, tuple[float, float]] = {}
    # Names the space of the points' vectors. A model without one marks no points.
    space: str | None = None
    # Whether the words of a hashtag are read apart.
    splits_hashtags: bool = False
    weight_bits: Literal[7, 8] = 8

    @property
    def calibration_by_row(self) -> list[tuple[float, float]]:
        """An embedding that has none of its own takes the general one's."""
        general = self.calibration.get(DEFAULT_DOMAIN, (1.0, 0.0))
        own = [self.calibration.get(name, general) for name in self.domains]
        return own + [general] * len(self.sources)

    @property
    def is_plain(self) -> bool:
        return self.design == Design() and self.encoder["model_type"] != WORD_VECTORS

    def domain_index(self, name: str) -> int:
        if name not in self.domains:
            known = ", ".join(self.domains)
            raise EarfulError(f"Unknown domain {name!r}. This model knows: {known}.")
        return self.domains.index(name)

    def row(self, domain: str, source: str | None = None) -> int:
        """Which embedding a text is read under: its source's own, or else its domain's."""
        if source in self.sources:
            return len(self.domains) + self.sources.index(source)
        return self.domain_index(domain)


class _Header(msgspec.Struct):
    format: int


def damaged(folder: Path, error: Exception) -> EarfulError:
    return EarfulError(f"The model in {folder} is damaged: {str(error).splitlines()[0]}")


def read_config(folder: Path) -> ModelConfig:
    for name in (CONFIG, WEIGHTS, TOKENIZER):
        if not (folder / name).is_file():
            raise EarfulError(f"{folder} is not an earful model folder: it has no {name}.")
    data = (folder / CONFIG).read_bytes()
    try:
        found = msgspec.json.decode(data, type=_Header).format
        if found > FORMAT:
            raise EarfulError(
                f"The model in {folder} has format {found}, and this earful reads up to {FORMAT}. "
                "Upgrade earful."
            )
        return msgspec.json.decode(data, type=ModelConfig)
    except msgspec.DecodeError as error:
        raise EarfulError(f"{folder / CONFIG} is not an earful model's config: {error}.") from None


def write_config(folder: Path, config: ModelConfig) -> None:
    (folder / CONFIG).write_bytes(msgspec.json.format(msgspec.json.encode(config)) + b"\n")
