"""Turns a search or a description into a vector."""

import threading
from collections.abc import Callable

from earful.model.analyzer import Analyzer

Embed = Callable[[list[str]], list[bytes]]


def embedder() -> Embed:
    """All live models share the bundled model's space. It is loaded when it is first needed."""
    loading, loaded = threading.Lock(), list[Analyzer]()

    def embed(texts: list[str]) -> list[bytes]:
        with loading:
            if not loaded:
                loaded.append(Analyzer(device="cpu"))
        return loaded[0].embed(texts)

    return embed
