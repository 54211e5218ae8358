"""From the spans that a file states, in any format, to labels."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from earful.model.labels.checks import BAD_OFFSETS, QUOTED, LeftOut, span_problem
from earful.types import MAX_TEXT, POLARITIES, Aspect, Label

CONFLICTING = "conflict"
_NAMES = {name: name for name in (*POLARITIES, CONFLICTING)} | {p[:3]: p for p in POLARITIES}


class Span(NamedTuple):
    start: int
    end: int
    term: str
    # As the file spells it.
    polarity: str


class Origin(NamedTuple):
    """The comment that a label is for, where the file says."""

    source: str | None = None
    id: str | None = None


def _polarity(name: str) -> str | None:
    """Reads "Positive", "NEG" and "Aspect-Neutral" alike."""
    found = {_NAMES[word] for word in re.findall("[a-z]+", name.lower()) if word in _NAMES}
    return found.pop() if len(found) == 1 else None


class LabelFile:
    def __init__(self) -> None:
        self.labels: list[Label] = []
        self.origins: list[Origin] = []
        self.left_out = LeftOut()

    def add(
        self, place: str, text: str, spans: Iterable[Span], origin: Origin | None = None
    ) -> None:
        """A label is a verdict on the whole text, so a span that is unreadable takes it along."""
        if len(text) > MAX_TEXT:
            return self.left_out.add(f"text longer than {MAX_TEXT:,} characters", place)
        stated = defaultdict(set)
        for start, end, term, name in spans:
            if problem := span_problem(Label(text, [Aspect(start, end, term, "neutral")])):
                return self.left_out.add(BAD_OFFSETS, f"{place}: {problem}")
            if not (polarity := _polarity(name)):
                reason = "text with a span that is not positive, negative or neutral"
                return self.left_out.add(reason, f"{place}: {name[:QUOTED]!r}")
            # A selection made with the mouse often takes a space along.
            start += len(term) - len(term.lstrip())
            stated[start, start + len(term.strip())].add(polarity)
        self.labels.append(Label(text, self._settled(place, text, stated)))
        self.origins.append(origin or Origin())
        return None

    def _settled(
        self, place: str, text: str, stated: dict[tuple[int, int], set[str]]
    ) -> list[Aspect]:
        aspects, taken = [], bytearray(len(text))
        for start, end in sorted(stated, key=lambda span: (span[0] - span[1], span)):
            polarity = next((name for name in POLARITIES if stated[start, end] == {name}), None)
            if not polarity:
                self.left_out.add("span of conflicting polarity", place)
            elif any(taken[start:end]):
                self.left_out.add("span overlapped by a longer one", place)
            else:
                taken[start:end] = b"\1" * (end - start)
                aspects.append(Aspect(start, end, text[start:end], polarity))
        return sorted(aspects, key=lambda aspect: aspect.start)
