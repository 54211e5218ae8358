"""A model on disk: a plain folder with a format version."""

from pathlib import Path
from typing import Any

import msgspec

from earful.errors import EarfulError

FORMAT = 1
BUNDLED = Path(__file__).parent / "bundled"

CONFIG = "config.json"
WEIGHTS = "weights.safetensors"
TOKENIZER = "tokenizer.json"
GRAPH = "graph.onnx"
CARD = "README.md"


class ModelConfig(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    version: str = "untrained"
    domains: list[str]
    # The sources that have an embedding of their own. These follow the domains' embeddings.
    sources: list[str] = []
    encoder: dict[str, Any]
    # The tokens that open and close a window.
    markers: tuple[int, int]
    window: int
    threshold: float = 0.35
    # Slope and intercept that turn the logit of a raw score into that of a confidence.
    calibration: tuple[float, float] = (1.0, 0.0)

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
