"""The segments in which a theme is more common than elsewhere, beyond chance."""

from collections import Counter

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from earful.insights.chance import share_move, threshold
from earful.storage.queries.filters import Filter
from earful.storage.queries.sample import SegmentCount, segment_counts

# A segment needs this many of the theme's comments, at this many times the share elsewhere.
LEAST_COMMENTS, LEAST_RATIO = 5, 1.5


class Segment(Struct):
    # "tag", "rating", "source" or "subject".
    kind: str
    name: str
    value: str
    label: str
    # The theme's share of the segment's comments, and of those with another value of the same tag.
    share: float
    elsewhere: float
    # The segment's part of the theme's comments.
    part: float

    @property
    def phrase(self) -> str:
        """Such as "mostly on version 2.0"."""
        place = {"source": f"from {self.value}", "subject": f"about {self.value}"}
        how = "mostly" if self.part > 0.5 else "especially"
        return f"{how} {place.get(self.kind, f'on {self.label}')}"


def _label(count: SegmentCount) -> str:
    if count.kind == "rating":
        return f"rated {count.value}"
    return f"{count.name} {count.value}" if count.kind == "tag" else count.value


def concentrated(counts: list[SegmentCount]) -> list[Segment]:
    """The clearest first, but ratings last, since low ones go with nearly every problem."""
    comments, in_theme = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for count in counts:
        comments[count.kind, count.name] += count.comments
        in_theme[count.kind, count.name] += count.in_theme
    tested = [c for c in counts if LEAST_COMMENTS <= c.comments < comments[c.kind, c.name]]
    found = []
    for count in tested:
        others = comments[count.kind, count.name] - count.comments
        outside = in_theme[count.kind, count.name] - count.in_theme
        share, elsewhere = count.in_theme / count.comments, outside / others
        if count.in_theme < LEAST_COMMENTS or share < LEAST_RATIO * elsewhere:
            continue
        move = float(share_move(outside, others, count.in_theme, count.comments))
        if move > threshold(len(tested)):
            part = count.in_theme / in_theme["source", "source"]
            found.append((move, Segment(*count[:3], _label(count), share, elsewhere, part)))
    found.sort(key=lambda pair: (pair[1].kind == "rating", -pair[0]))
    return [segment for _, segment in found]


def concentrations(
    connection: Connection, chosen: Filter, theme: int, count: int = 5
) -> list[Segment]:
    """The filter's own topic and theme are not used."""
    chosen = replace(chosen, topic=None, theme=None)
    return concentrated(segment_counts(connection, chosen, theme))[:count]
