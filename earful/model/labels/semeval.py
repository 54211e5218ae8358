"""SemEval's XML: `aspectTerm` in 2014, `Opinion` in 2015 and 2016."""

from typing import TextIO
from xml.etree import ElementTree

from earful.model.labels.spans import LabelFile, Span


def read_semeval(file: TextIO, found: LabelFile) -> None:
    for _, sentence in ElementTree.iterparse(file):
        if sentence.tag != "sentence":
            continue
        place = f"sentence {sentence.get('id')}"
        if sentence.get("OutOfScope", "").upper() == "TRUE":
            # These were never labelled, which is not the same as having no aspects.
            found.left_out.add("sentence marked out of scope", place)
        else:
            found.add(place, sentence.findtext("text", ""), _spans(sentence, place, found))
        sentence.clear()


def _spans(sentence: ElementTree.Element, place: str, found: LabelFile) -> list[Span]:
    spans = []
    for tag in (*sentence.iter("aspectTerm"), *sentence.iter("Opinion")):
        term = tag.get("term", tag.get("target", "NULL"))
        if term == "NULL" and tag.tag == "Opinion":
            found.left_out.add("opinion without a target in the text", place)
        else:
            start, end = (_offset(tag.get(name, "")) for name in ("from", "to"))
            spans.append(Span(start, end, term, tag.get("polarity", "")))
    return spans


def _offset(stated: str) -> int:
    return int(stated) if stated.isdecimal() else -1
