"""A model's domain embeddings: which lie near which, and a map of them."""

from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from safetensors import safe_open

from earful.errors import EarfulError
from earful.model.folder import WEIGHTS, read_config
from earful.model.tokens import Array

WIDTH, HEIGHT, MARGIN, LINE = 720, 480, 70, 16


class Embeddings(NamedTuple):
    names: list[str]
    vectors: Array

    def neighbours(self, row: int, count: int) -> list[tuple[str, float]]:
        """The nearest others, with their distances."""
        distances = np.linalg.norm(self.vectors - self.vectors[row], axis=1)
        order = [other for other in distances.argsort(kind="stable") if other != row]
        return [(self.names[other], float(distances[other])) for other in order[:count]]


def read_embeddings(folder: Path) -> Embeddings:
    config = read_config(folder)
    names = [*config.domains, *(f"source {name}" for name in config.sources)]
    if config.design.domains == "none" or len(names) < 2:
        raise EarfulError(f"The model in {folder} has no domain embeddings to compare.")
    with safe_open(folder / WEIGHTS, "numpy") as weights:
        return Embeddings(names, weights.get_tensor("domains.weight"))


def plot(embeddings: Embeddings) -> str:
    """An SVG of the embeddings on their first two principal components, to one scale."""
    axes, sizes, _ = np.linalg.svd(embeddings.vectors - embeddings.vectors.mean(0), False)
    points = axes[:, :2] * sizes[:2]
    room = np.array([WIDTH, HEIGHT]) - 2 * MARGIN
    points = (points - points.min(0)) / max((np.ptp(points, axis=0) / room).max(), 1e-12)
    points += MARGIN + (room - points.max(0)) / 2
    shown = (sizes[:2] ** 2).sum() / max((sizes**2).sum(), 1e-12)

    svg = Element(
        "svg",
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {WIDTH} {HEIGHT}",
        style="font: 13px sans-serif; background: white",
    )
    caption = f"Domain embeddings. These two components hold {shown:.0%} of their variance."
    SubElement(svg, "text", x="16", y="26").text = caption
    written: list[tuple[float, float]] = []
    for row in points[:, 1].argsort():
        x, y = points[row].tolist()
        # A name stands right of the dots near it and below the names above, with a line to its dot.
        left = points[(abs(points - (x, y)) < MARGIN).all(1), 0].max() + 14
        at = max([y, *(other + LINE for near, other in written if abs(near - left) < MARGIN)])
        written.append((left, at))
        SubElement(svg, "path", d=f"M{x:.1f} {y:.1f}L{left - 2:.1f} {at:.1f}", stroke="#bbb")
        SubElement(svg, "circle", cx=f"{x:.1f}", cy=f"{y:.1f}", r="4", fill="#2f5fd0")
        SubElement(svg, "text", x=f"{left:.1f}", y=f"{at + 4:.1f}").text = embeddings.names[row]
    return tostring(svg, "unicode")
