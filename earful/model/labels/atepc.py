"""PyABSA's `.atepc`: a word, a tag and a polarity a line, with a sentence once for each aspect."""

from collections import defaultdict
from itertools import groupby
from typing import TextIO

from earful.model.labels.spans import LabelFile, Span

# What stands in for the polarity of the aspects that this copy of the sentence is not about.
UNSTATED = ("-100", "-999")


def read_atepc(file: TextIO, found: LabelFile) -> None:
    places: dict[str, str] = {}
    spans: dict[str, list[Span]] = defaultdict(list)
    lines = enumerate(file, 1)
    for blank, group in groupby(lines, lambda line: line[1].isspace()):
        if not blank:
            block = list(group)
            text, marked = _sentence(block)
            places.setdefault(text, f"line {block[0][0]}")
            spans[text] += marked
    for text, place in places.items():
        stated = [span for span in spans[text] if span.polarity not in UNSTATED]
        if {span[:2] for span in spans[text]} - {span[:2] for span in stated}:
            found.left_out.add("text with an aspect whose polarity is never stated", place)
        else:
            found.add(place, text, stated)


def _sentence(block: list[tuple[int, str]]) -> tuple[str, list[Span]]:
    words: list[str] = []
    spans: list[Span] = []
    at = 0
    for number, line in block:
        fields = line.strip().rsplit(None, 2)
        if len(fields) != 3 or not (fields[1] == "O" or fields[1][:2] in ("B-", "I-")):
            raise ValueError(f"line {number} is not a word, a tag and a polarity")
        word, tag, polarity = fields
        if tag[0] == "I" and spans and spans[-1].end == at - 1:
            spans[-1] = spans[-1]._replace(end=at + len(word), term=f"{spans[-1].term} {word}")
        elif tag != "O":
            spans.append(Span(at, at + len(word), word, polarity))
        words.append(word)
        at += len(word) + 1
    return " ".join(words), spans
