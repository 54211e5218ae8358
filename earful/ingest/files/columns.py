"""Finds which column holds what, from its name and its values."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from earful.errors import EarfulError
from earful.ingest.files.dates import looks_like_clock, looks_like_date
from earful.ingest.files.options import NO_COLUMN, ROLES

# Words for a comment, which a column's name may add to the word for its role: `review_date`.
ITEM = "(?:review|comment|tweet|post|message|feedback|response|ticket|status|item)"
TEXT = "(?:text|content|body|description|verbatim)"
DATE = "(?:date|time|datetime|timestamp)"
MADE = "(?:created?|creation|posted|published|submitted|submission|written|reviewed)"
ABOUT = "(?:user|customer|verified|full|raw|original|your|open|additional)"

# For each role, patterns over a name without its spaces. An earlier pattern outranks a later.
NAMES = {
    "text": ["text", f"(?:{ITEM}|{ABOUT})*{TEXT}", f"{ABOUT}?(?!status|item){ITEM}s?"],
    "id": [
        "idstr",
        "(?:review|comment|tweet|message|feedback|response)id",
        "id",
        "(?:post|status|ticket)id",
    ],
    "created_at": [
        "createdat",
        f"{ITEM}?{DATE}?{MADE}(?:at|on|{DATE})*(?:utc)?",
        f"{ITEM}?date(?:time)?(?:utc)?|dateof{ITEM}",
        f"{ITEM}?{DATE}(?:utc)?|at|day",
    ],
    "revised_at": ["revisedat"],
    "rating": [
        "rating",
        f"(?:{ITEM}|overall|star|{ABOUT})*(?:rating|stars?)",
        f"{ITEM}?score|overall",
    ],
    "author": [
        "author",
        "(?:author|user|reviewer)id",
        f"{ITEM}?(?:author|user|reviewer|customer|screen)(?:screen)?(?:name)?",
        "name",
    ],
    "subject": ["subject"],
    "url": ["url", f"{ITEM}(?:url|link)|permalink"],
    "language": ["language", f"{ITEM}?lang(?:uage)?"],
    "deleted": ["deleted"],
}
# Where two columns are equally likely, a wrong guess at these would give wrong counts.
NEVER_GUESSED = ("text", "id", "created_at")

Sample = Sequence[Mapping[str, Any]]


def _bare(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _singular_parts(name: str) -> str:
    return _bare(re.sub(r"s\.", ".", name))  # `reviews.text`


def names_text(cell: str, text_column: str | None) -> bool:
    if text_column:
        return cell.strip() == text_column or (_bare(cell) == _bare(text_column) != "")
    return any(re.fullmatch(pattern, _singular_parts(cell)) for pattern in NAMES["text"])


def find_column(wanted: str, columns: Sequence[str]) -> str:
    matches = [wanted] if wanted in columns else [c for c in columns if _bare(c) == _bare(wanted)]
    if len(matches) != 1:
        raise EarfulError(f"it has no column {wanted!r}. Its columns are: {', '.join(columns)}.")
    return matches[0]


def refuse_data_as_header(columns: Sequence[str]) -> None:
    named = any(names_text(column, None) for column in columns)
    data = [c for c in columns if c.replace(".", "", 1).isdigit() or looks_like_date(c)]
    if data and not named and len(columns) > 1:
        raise EarfulError(
            f"its first row holds {data[0]!r}, so it seems to have no header. "
            "Add one that names the comments' column `text`."
        )


def _values(sample: Sample, column: str) -> list[Any]:
    return [
        value for row in sample if (value := row.get(column)) is not None and str(value).strip()
    ]


def _most(values: Sequence[Any], test: Callable[[Any], object]) -> bool:
    return 2 * sum(bool(test(value)) for value in values) > len(values)


def _is_words(value: Any) -> bool:
    return isinstance(value, str) and any(map(str.isalpha, value))


def _is_prose(value: Any) -> bool:
    return _is_words(value) and len(value.split()) >= 4 and not looks_like_date(value)


def _text_by_values(named: list[str], columns: Sequence[str], sample: Sample) -> list[str]:
    """Of several likely names, or of none, the columns that hold sentences."""
    values = {column: _values(sample, column) for column in named or columns}
    if not any(_most(cells, _is_prose) for cells in values.values()):
        return []
    # A survey's second question is a rival even where many of its answers are short.
    return [c for c, cells in values.items() if 4 * sum(map(_is_prose, cells)) > len(cells)]


def _candidates(role: str, columns: Sequence[str], sample: Sample) -> list[str]:
    tiers = [[c for c in columns if re.fullmatch(p, _singular_parts(c))] for p in NAMES[role]]
    if role == "text" and not tiers[0]:
        named = [c for tier in tiers for c in tier if _most(_values(sample, c), _is_words)]
        # A `description` beside a `review` may well be the product's, so those two are a tie.
        found = named if len(named) == 1 else _text_by_values(named, columns, sample)
        return found or named or tiers[1] + tiers[2]
    if role == "id":
        # Of a comment's own id and that of what it answers, its own is the one that varies most.
        variety = {c: len(set(map(str, _values(sample, c)))) for tier in tiers for c in tier}
        tiers = [[c for c in tier if variety[c] == max(variety.values())] for tier in tiers]
    return next((tier for tier in tiers if tier), [])


def choose_columns(
    columns: Sequence[str], sample: Sample, given: Mapping[str, str]
) -> dict[str, str]:
    """From each field of a record to the column that holds it."""
    chosen = {role: find_column(name, columns) for role, name in given.items() if name != NO_COLUMN}
    for role in NAMES:
        if role in given:
            continue
        found = _candidates(role, [c for c in columns if c not in chosen.values()], sample)
        if len(found) > 1 and role in NEVER_GUESSED:
            raise EarfulError(
                f"its {ROLES[role]} could be in any of {', '.join(found)}. "
                f"Choose with --{ROLES[role]}-column."
            )
        if found:
            chosen[role] = found[0]
    if "created_at" not in chosen and "created_at" not in given:
        free = [c for c in columns if c not in chosen.values()]
        dated = [
            c
            for c in free
            if _most(
                _values(sample, c),
                lambda v: not str(v).replace(".", "", 1).isdigit() and looks_like_date(v),
            )
        ]
        if len(dated) > 1:
            raise EarfulError(
                f"its date could be in any of {', '.join(dated)}. Choose with --date-column."
            )
        if dated:
            chosen["created_at"] = dated[0]
    times = [
        c
        for c in columns
        if re.fullmatch(f"{ITEM}?{MADE}?time", _bare(c)) and c not in chosen.values()
    ]
    if "created_at" in chosen and times and _most(_values(sample, times[0]), looks_like_clock):
        chosen["clock"] = times[0]
    return chosen
