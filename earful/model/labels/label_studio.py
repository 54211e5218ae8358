"""Label Studio's JSON export. A span's polarity is its label, or a choice made for that span."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import product
from typing import Any

import msgspec
from msgspec import Struct

from earful.model.labels.spans import LabelFile, Span


class _Value(Struct):
    # Not numbers where the task is something other than a plain text.
    start: Any = None
    end: Any = None
    text: Any = None
    labels: list[str] = []
    choices: list[str] = []

    def __post_init__(self) -> None:
        with suppress(msgspec.ValidationError):  # a script may have written 4 as "4" or 4.0
            offsets = msgspec.convert((self.start, self.end), tuple[int, int], strict=False)
            self.start, self.end = offsets


class _Result(Struct):
    value: _Value = msgspec.field(default_factory=_Value)


class _Annotation(Struct):
    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False

    def spans(self) -> list[_Value]:
        values = (result.value for result in self.result)
        return [value for value in values if type(value.start) is type(value.end) is int]

    def is_of_spans(self) -> bool:
        """An empty one says "no aspects". One with only a choice for the whole text does not."""
        placed = [result for result in self.result if result.value.start is not None]
        return len(self.spans()) == len(placed) and (bool(placed) or not self.result)


class _Task(Struct):
    data: dict[str, Any]
    id: int | str | None = None
    annotations: list[_Annotation] = []


def read_label_studio(items: list[dict[str, object]], found: LabelFile) -> None:
    try:
        tasks = msgspec.convert(items, list[_Task], strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"{error}. From Label Studio, export JSON, not JSON-MIN") from None
    field = _text_field(tasks)
    for number, task in enumerate(tasks, 1):
        place, text = f"task {task.id or number}", task.data.get(field)
        done = [one for one in task.annotations if not one.was_cancelled]
        done = [one for one in done if one.ground_truth] or done
        if not isinstance(text, str):
            found.left_out.add(f"task without `{field}`", place)
        elif not done:
            found.left_out.add("task skipped or not yet annotated", place)
        elif not all(one.is_of_spans() for one in done):
            found.left_out.add("task that was not annotated with spans of plain text", place)
        elif len(verdicts := {_spans(text, one) for one in done}) > 1:
            found.left_out.add("task on which annotators disagree", place)
        else:
            found.add(place, text, verdicts.pop())


def _text_field(tasks: list[_Task]) -> str:
    """An export does not name the field that was shown, so it is the one that the spans quote."""
    votes: Counter[str] = Counter()
    for task in tasks:
        values = [value for one in task.annotations for value in one.spans()]
        for name, text in task.data.items():
            if isinstance(text, str):
                votes[name] += sum(text[v.start : v.end] == v.text for v in values)
    if len(votes) > 1 and "text" not in votes and not votes.total():
        raise ValueError("cannot tell which field of `data` was labelled. Name it `text`")
    return max(votes, key=lambda name: (votes[name], name == "text"), default="text")


def _spans(text: str, annotation: _Annotation) -> tuple[Span, ...]:
    names: dict[tuple[int, int], set[str]] = defaultdict(set)
    quotes = {}
    for value in annotation.spans():
        names[value.start, value.end].update(value.labels, value.choices)
        if (value.labels or value.choices) and isinstance(value.text, str):
            quotes[value.start, value.end] = value.text
    spans = []
    for place, stated in names.items():
        if stated:
            start, end, term = _located(text, *place, quotes.get(place))
            spans.append(Span(start, end, term, " ".join(sorted(stated))))
    return tuple(sorted(spans))


def _located(text: str, start: int, end: int, quote: str | None) -> tuple[int, int, str]:
    """Offsets count code points. Early releases counted UTF-16 units, and some a CRLF as one."""

    def same(term: str) -> bool:
        # A quote is as the browser showed it, with spaces collapsed, or with "\\n" spelt out.
        return quote is None or term.split() in (quote.split(), quote.replace("\\n", " ").split())

    if same(text[start:end]):
        return start, end, text[start:end]
    for sign, utf16 in product((r".", r"\r\n|."), (False, True)):
        # For each unit of counting, the code point at which it starts.
        places = [
            match.start()
            for match in re.finditer(sign, text, re.DOTALL)
            for _ in range(1 + (utf16 and match[0] > "\uffff"))
        ] + [len(text)]
        if 0 <= start < end < len(places) and same(term := text[places[start] : places[end]]):
            return places[start], places[end], term
    return start, end, quote or ""
