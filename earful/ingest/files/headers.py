"""Finds the header of a table: below a title, over several rows as in surveys, or missing."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from earful.errors import EarfulError
from earful.ingest.files.dates import is_spelt_date, looks_like_date
from earful.ingest.files.names import bare, names_text
from earful.ingest.files.table import Cells, Question, cell_text, filled

# A header is looked for this far down, below titles and export details.
HEADER_DEPTH = 30
MOST_COLUMNS = 20_000
SURVEY_MONKEY_OPEN = "Open-Ended Response"


@dataclass
class Header:
    columns: list[str]
    # The index of its first row, and that of the first row of data.
    start: int
    end: int
    names_text: bool
    questions: dict[str, Question] = field(default_factory=dict)


def find_header(rows: Sequence[Cells], text_columns: Sequence[str]) -> Header | None:
    """The likeliest header among a table's first rows. None if they are empty."""
    widths = Counter(len(row) for row in rows if filled(row))
    if not widths:
        return None
    width = max(widths, key=lambda size: (size > 1, widths[size]))
    if width > MOST_COLUMNS:
        raise EarfulError(f"it has more than {MOST_COLUMNS:,} columns.")
    top = [[cell_text(cell).strip() for cell in row] for row in rows[:HEADER_DEPTH]]
    places = [at for at, row in enumerate(top) if any(row)]
    without_gaps = [top[at] for at in places]
    if survey := _qualtrics(without_gaps) or _survey_monkey(without_gaps):
        return replace(survey, start=places[survey.start], end=places[survey.end - 1] + 1)
    full = [at for at, row in enumerate(top) if filled(row) >= min(2, width)]
    if not full:
        return None
    # A title, or a row of group names, leaves many cells empty.
    least = 0.6 * min(width, max(filled(top[at]) for at in full))
    candidates = [at for at in full if filled(top[at]) > least]
    for at in candidates:
        if any(names_text(cell, text_columns) for cell in top[at]):
            return Header(_column_names(top[at]), at, at + 1, True)
        # A lone "review" further down is a comment, unless a gap sets it off from a title.
        if width == 1 and all(map(filled, top[at + 1 : at + 2])):
            break
    at = candidates[0]
    if width > 1 and _is_data(top[at], top[at + 1 :]):
        return Header([f"column {n + 1}" for n in range(len(top[at]))], at, at, False)
    return Header(_column_names(top[at]), at, at + 1, False)


def _column_names(cells: list[str], width: int = 0) -> list[str]:
    """A distinct name for each cell, up to the last that has one, and for at least `width`."""
    width = max([width, *(at + 1 for at, cell in enumerate(cells) if cell)])
    names: dict[str, None] = {}
    for number, cell in enumerate((cells + [""] * width)[:width], 1):
        name = cell
        while not name or name in names:
            name = f"{name or 'column'} {number}"
        names[name] = None
    return list(names)


def is_number_or_date(cell: str) -> bool:
    return cell.replace(".", "", 1).isdigit() or looks_like_date(cell)


def _is_data(first: list[str], below: list[list[str]]) -> bool:
    """Whether the first row has its numbers and dates in the same places as the next."""
    kinds = [is_number_or_date(cell) for cell in first]
    second = next((row for row in below if len(row) == len(first) and filled(row)), first)
    # No column of dates is named by a date, whatever was typed into the other cells.
    if any(is_spelt_date(a) and is_spelt_date(b) for a, b in zip(first, second, strict=True)):
        return True
    return any(kinds) and all(
        kind == is_number_or_date(cell)
        for kind, own, cell in zip(kinds, first, second, strict=True)
        if own and cell
    )


def _qualtrics(top: list[list[str]]) -> Header | None:
    """Codes such as Q2, then the questions, then in newer exports a row of `ImportId`s."""
    for at, (codes, wordings) in enumerate(pairwise(top)):
        imports = next(iter(top[at + 2 :]), [])
        has_imports = any("ImportId" in cell[:12] for cell in imports)
        names_response = any(
            bare(wording) == "responseid" and bare(code) in ("responseid", "v1")
            for code, wording in zip(codes, wordings, strict=False)
        )
        if not (has_imports or (names_response and codes != wordings)) or len(codes) < 2:
            continue
        header = Header(_column_names(codes), at, at + 2 + has_imports, True)
        for place, (name, wording) in enumerate(zip(header.columns, wordings, strict=False)):
            stated = "".join(imports[place : place + 1]) if has_imports else ""
            if "QID" in stated or (wording and bare(wording) != bare(name) and not stated):
                header.questions[name] = Question(wording, "TEXT" in stated if stated else None)
        return header
    return None


def _survey_monkey(top: list[list[str]]) -> Header | None:
    """Questions, then a row that names the parts of each: its choices, or an open answer."""
    for at, (wordings, parts) in enumerate(pairwise(top)):
        marked = SURVEY_MONKEY_OPEN in parts or (
            "Response" in parts and "respondentid" in map(bare, wordings)
        )
        if not marked or not filled(wordings) or (parts[0] and parts[0] != SURVEY_MONKEY_OPEN):
            continue
        header = Header(_column_names(wordings, len(parts)), at, at + 2, True)
        question = ""
        for name, wording, part in zip(
            header.columns, wordings + [""] * len(parts), parts, strict=False
        ):
            question = wording or question
            if part in (SURVEY_MONKEY_OPEN, "Response"):
                header.questions[name] = Question(question, part == SURVEY_MONKEY_OPEN)
            elif part:
                typed = re.search(r"(?i)\b(other|comments?|specify|explain|why)\b", part)
                header.questions[name] = Question(f"{question} {part}", None if typed else False)
        return header
    return None
