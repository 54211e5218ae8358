"""Label Studio's JSON export. A span's polarity is its label, or a choice made for that span."""

import re
from collections import Counter, defaultdict
from typing import IO, Any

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


class _Result(Struct):
    value: _Value = msgspec.field(default_factory=_Value)


class _Annotation(Struct):
    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False

    def spans(self) -> list[_Value]:
        values = (result.value for result in self.result)
        return [value for value in values if type(value.start) is type(value.end) is int]


class _Task(Struct):
    data: dict[str, Any]
    id: int | str | None = None
    annotations: list[_Annotation] = []


def read_label_studio(file: IO[bytes], found: LabelFile) -> None:
    try:
        tasks = msgspec.json.decode(file.read().decode("utf-8-sig"), type=list[_Task])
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
        # A line break in a quote is written as a backslash and an n.
        return quote in (None, term, re.sub(r"\r\n|[\r\n]", r"\\n", term))

    if same(text[start:end]):
        return start, end, text[start:end]
    units = [at for at, sign in enumerate(text) for _ in range(1 + (sign > "\uffff"))]
    lines = [match.start() for match in re.finditer(r"\r\n|.", text, re.DOTALL)]
    for places in ([*units, len(text)], [*lines, len(text)]):
        if 0 <= start < end < len(places) and same(term := text[places[start] : places[end]]):
            return places[start], places[end], term
    return start, end, quote or ""
