"""earful: what people praise and complain about, aspect by aspect."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from earful.errors import EarfulError
from earful.types import DEFAULT_DOMAIN, Aspect, Device

if TYPE_CHECKING:
    from earful.model.analyzer import Analyzer
    from earful.notebook import Exploration

__all__ = ["Aspect", "EarfulError", "explore", "load"]


def load(model: str | PathLike[str] | None = None, device: Device = "auto") -> "Analyzer":
    """Load a model folder, or the bundled model. `auto` takes a GPU where torch finds one."""
    from earful.model.analyzer import Analyzer

    return Analyzer(model, device)


def explore(
    data: Any,
    text: str | Sequence[str] | None = None,
    *,
    columns: Mapping[str, str | None] | None = None,
    model: "Analyzer | str | PathLike[str] | None" = None,
    domain: str = DEFAULT_DOMAIN,
    device: Device = "auto",
    progress: bool = True,
) -> "Exploration":
    """The themes, points and aspects in a pandas or Polars frame, or in a list of texts.

    Columns are chosen as in an import. `text` names the column of comments, or several, and
    `columns` settles any other, as in `{"title": None}`. `model` is a folder or a loaded model.
    """
    from earful import notebook

    analyzer = load(model, device) if model is None or isinstance(model, str | PathLike) else model
    return notebook.explore(data, text, columns or {}, analyzer, domain, progress)
