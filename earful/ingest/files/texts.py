"""Finds the columns that hold what people wrote: one text, or a review's or a survey's answers."""

import re
from collections.abc import Sequence

from earful.ingest.files import names
from earful.ingest.files.options import NeedsOption
from earful.ingest.files.sample import Column, is_words

# A survey's second question is answered in a word or two by most people.
LEAST_SENTENCE_SHARE = 0.25
_OPEN_QUESTION = re.compile(
    r"\b(why|improve\w*|comments?|feedback|suggest\w*|describe|explain|tell us|think|thoughts"
    r"|(dis)?liked?|anything else|own words|better|reason)\b"
)
_CLOSED_QUESTION = re.compile(
    r"^(\w?\d+ )*(which|how (satisfied|likely|often|many|much|long|old|easy|did you hear))\b"
    r"|\b(select|choose|check|tick) (all|one|up to)\b|\b(rate|scale|agree)\b"
)
# Columns that hold several words, and yet no opinion.
_OTHER_WORDS = {
    *"name names email address phone contact location city url link bio agent".split(),
    *"title headline subject category categories tags description age date time".split(),
}


def is_question(column: Column) -> bool:
    return (
        column.is_open is not None
        or "?" in column.wording
        or len(column.wording.split()) >= 5
        or bool(re.match(r"(?i)(please|explain|describe|tell us) ", column.wording))
        or bool(re.fullmatch(r"(?i)q\d+(\W.*|_.*)?", column.name))
    )


def _is_choice(column: Column) -> bool:
    """Whether its values were picked from a list, one or several at a time."""
    long = [cell for cell in column.cells if cell.count(" ") >= 2] or filter(None, column.cells)
    parts = [part for cell in long for part in re.split(r";|, (?=[A-Z])", cell) if part]
    return len(parts) >= 6 and 2 * len(set(parts)) <= len(parts)


def _is_label(column: Column) -> bool:
    """Whether it holds a few short values, such as yes and no."""
    return column.sentence_share == 0 and column.distinct <= 5 and _is_choice(column)


def _is_checkbox(column: Column) -> bool:
    """Typeform gives each choice a column, and repeats its name there when it is ticked."""
    return column.distinct == 1 and column.wording in column.cells


def holds_sentences(column: Column) -> bool:
    """Whether it may hold opinions, going by its values and by what its name rules out."""
    about_something_else = names.NOT_THE_COMMENT.intersection(column.words) or (
        _OTHER_WORDS.intersection(column.words) and not is_question(column)
    )
    if about_something_else or _is_checkbox(column):
        return False
    return column.sentence_share > LEAST_SENTENCE_SHARE


def _is_open_answer(column: Column) -> bool:
    if column.is_open is False or not is_question(column) or not column.mostly(is_words):
        return False
    if _is_checkbox(column):
        return False
    wording = " ".join(column.words)
    invites = bool(_OPEN_QUESTION.search(wording))
    long = column.mostly(lambda value: min(map(len, str(value).split(";"))) >= 30)
    if not invites and _OTHER_WORDS.intersection(column.words) - {"time", "agent", "contact"}:
        return False
    if column.is_open:
        return invites or column.sentence_share > 0
    if _is_choice(column):
        return invites and long and column.mostly(lambda value: str(value)[-1] in ".!")
    if _CLOSED_QUESTION.search(wording) or column.wording.endswith("]"):
        return (invites or long) and column.sentence_share > 0.5
    # Two or three short values may as well be choices, so more are needed to tell.
    varied = invites and column.distinct > 5
    return varied or column.sentence_share > (0 if invites else LEAST_SENTENCE_SHARE)


def is_copy(column: Column, of: Column) -> bool:
    """Whether two columns hold the same text, perhaps cut or with its markup."""
    pairs = [(a, b) for a, b in zip(column.cells, of.cells, strict=True) if a and b]
    alike = sum(names.bare(a[:40])[:15] == names.bare(b[:40])[:15] for a, b in pairs)
    return 2 * alike > len(pairs)


def _named(columns: Sequence[Column]) -> list[Column]:
    """The best of the columns whose names say that they hold the text."""
    ranks = {c: r for c in columns if (r := names.text_rank(c.name)) is not None and c.values}
    found = [
        c for c, rank in ranks.items() if rank == 0 or (c.mostly(is_words) and not _is_label(c))
    ]
    if not any(ranks[c] == 0 for c in found):
        found = [c for c in found if c.sentence_share > LEAST_SENTENCE_SHARE] or found
        # A post or a product's description is repeated beside each comment on it.
        found = [c for c in found if not _is_choice(c)] or found
    best = min(((ranks[c], len(c.path)) for c in found), default=None)
    found = [c for c in found if (ranks[c], len(c.path)) == best]
    kept: list[Column] = []
    for column in sorted(found, key=lambda c: -sum(map(len, c.cells))):
        if not any(is_copy(column, other) for other in kept):
            kept.append(column)
    return kept


def _without_replies(columns: Sequence[Column]) -> Sequence[Column]:
    """A `response` is a survey's answer, but beside a review it is the business's reply."""
    others = [
        c
        for c in columns
        if not (c.path[-1].startswith("response") and names.text_rank(c.name) is not None)
    ]
    named = (
        c for c in others if names.text_rank(c.name) in (0, 1) or names.SIDE.fullmatch(c.path[-1])
    )
    return others if any(c.sentence_share for c in named) else columns


def find_texts(columns: Sequence[Column]) -> list[Column]:
    """In the file's order. Empty if no column holds any."""
    columns = _without_replies(columns)
    named = _named(columns)
    sides = [
        c
        for c in columns
        if names.SIDE.fullmatch(c.path[-1]) and c.mostly(is_words) and not _is_label(c)
    ]
    if sides and all(names.is_vague_text(c.name) for c in named):
        named = []  # beside pros and cons, a `description` is the product's
    elif not any(side.sentence_share for side in sides):
        sides = [] if named else sides
    if sides:
        # An `overall` is usually a mark, but Capterra's is the third part of the review.
        sides += [c for c in columns if c.path[-1] == "overall" and holds_sentences(c)]
    exact = any(names.text_rank(c.name) == 0 for c in named)
    answers = [] if exact else [c for c in columns if _is_open_answer(c)]
    if found := {*named, *sides, *answers}:
        return [column for column in columns if column in found]
    return _by_contents(columns)


def _by_contents(columns: Sequence[Column]) -> list[Column]:
    found = [c for c in columns if holds_sentences(c)]
    found = [c for c in found if not _is_choice(c)] or found
    found = [
        c for c in found if {"comment", "comments", "feedback", "review"} & {*c.words}
    ] or found
    if len(found) > 1:
        sizes = {c: sum(map(len, c.cells)) for c in found}
        found.sort(key=lambda column: -sizes[column])
        if sizes[found[0]] < 4 * sizes[found[1]]:
            raise NeedsOption(
                f"its text could be in any of {', '.join(c.name for c in found)}. Name one, or "
                "several if each is an answer.",
                "--text-column",
                found[0].name,
            )
    # The first rows may hold only ratings, or there may be nothing but headlines.
    named = [c for c in columns if names.text_rank(c.name) is not None]
    titles = [c for c in columns if names.rank("title", c.path[-1]) is not None and c.values]
    return (found or sorted(named, key=lambda c: not c.values) or titles)[:1]
