"""What makes labels unfit to train on."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable
from typing import NamedTuple

from earful.types import Aspect, Label

QUOTED = 60


class LeftOut:
    """What could not be used: for each reason, how often, and the first case."""

    def __init__(self) -> None:
        self.counts: dict[str, int] = {}
        self._first: dict[str, str] = {}

    def add(self, reason: str, case: str = "") -> None:
        """`reason` starts with a noun in the singular."""
        self.counts[reason] = self.counts.get(reason, 0) + 1
        self._first.setdefault(reason, case)

    def lines(self) -> list[str]:
        lines = []
        for reason, count in self.counts.items():
            what = reason if count == 1 else reason.replace(" ", "s ", 1)
            case = self._first[reason] and f" ({'first: ' * (count > 1)}{self._first[reason]})"
            lines.append(f"Left out {count:,} {what}{case}.")
        return lines


class Checked(NamedTuple):
    labels: list[Label]
    report: LeftOut


BAD_OFFSETS = "text with bad offsets"
CONFLICT = "text labelled in conflicting ways"
REPEAT = "repeat of a label"
OVERLAP = "text kept for evaluation"


def fingerprint(text: str) -> str:
    """Equal for texts that differ only in case, spacing or punctuation."""
    letters = re.sub("[^a-z0-9]", "", text.lower())
    # A few accents or emoji are ignored. Other scripts, and emoji alone, are all a text has.
    if not text.isascii() and (not letters or sum(map(str.isalnum, text)) > 2 * len(letters)):
        letters = "".join(
            sign
            for sign in unicodedata.normalize("NFKC", text).casefold()
            if sign.isalnum() or (not sign.isascii() and unicodedata.category(sign)[0] in "MS")
        )
    return hashlib.sha1(letters.encode(), usedforsecurity=False).hexdigest()


def _in_order(label: Label) -> list[Aspect]:
    return sorted(label.aspects, key=lambda aspect: aspect.start)


def span_problem(label: Label) -> str | None:
    previous = 0
    for aspect in _in_order(label):
        where = f"{aspect.term[:QUOTED]!r} at {aspect.start}:{aspect.end}"
        inside = 0 <= aspect.start < aspect.end <= len(label.text)
        if not inside or label.text[aspect.start : aspect.end] != aspect.term:
            return f"{where} does not match the text, counted in code points"
        if aspect.term.isspace():
            return f"{where} is blank"
        if aspect.start < previous:
            return f"{where} overlaps another aspect"
        previous = aspect.end
    return None


def check_labels(labels: Iterable[Label], evaluation: Container[str] = ()) -> Checked:
    """One label for each text that is fit to train on, in order, and a report of the rest.

    `evaluation` holds the fingerprints of the texts that are kept for evaluation.
    """
    report, by_text = LeftOut(), defaultdict(list)
    for label in labels:
        if problem := span_problem(label):
            report.add(BAD_OFFSETS, problem)
        else:
            by_text[label.text].append(label)
    kept = []
    for text, same in by_text.items():
        verdicts = {tuple((a.start, a.end, a.polarity) for a in _in_order(one)) for one in same}
        if evaluation and fingerprint(text) in evaluation:
            report.add(OVERLAP, repr(text[:QUOTED]))
        elif len(verdicts) > 1:
            report.add(CONFLICT, repr(text[:QUOTED]))
        else:
            kept.append(same[0])
            for _ in same[1:]:
                report.add(REPEAT)
    return Checked(kept, report)
