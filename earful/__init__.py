"""earful: what people praise and complain about, aspect by aspect."""

from os import PathLike
from typing import TYPE_CHECKING

from earful.errors import EarfulError
from earful.types import Aspect, Device

if TYPE_CHECKING:
    from earful.model.analyzer import Analyzer

__all__ = ["Aspect", "EarfulError", "load"]


def load(model: str | PathLike[str] | None = None, device: Device = "auto") -> "Analyzer":
    """Load a model folder, or the bundled model. `auto` takes a GPU where torch finds one."""
    from earful.model.analyzer import Analyzer

    return Analyzer(model, device)
