"""One call from a frame of comments to its aspects, points and themes."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

from tqdm import tqdm

from earful.batching import batches
from earful.errors import EarfulError
from earful.ingest.chunks import MOST_CHARACTERS, MOST_ITEMS
from earful.ingest.files.options import NO_COLUMN, ROLES, FileOptions, NeedsOption
from earful.ingest.files.reader import CommentTable
from earful.ingest.files.rows import Stamp
from earful.ingest.files.table import Table
from earful.model.analyzer import Analyzer
from earful.notebook.chart import themes_chart
from earful.notebook.frames import InputData
from earful.notebook.ranking import ThemeRow, find_themes
from earful.storage.topics.folding import fold
from earful.storage.write.plan import Arrivals
from earful.types import QUESTION_TAG, Analysis, Comment, Reject

SOURCE = "frame"
SPAN = {"start": int, "end": int}
ASPECT = {"topic": str, "term": str, "polarity": str, "confidence": float, **SPAN}
POINT = {"theme": str, "quote": str, "kind": str, "vague": bool, "leaving": bool, **SPAN}


@dataclass(frozen=True, repr=False)
class Exploration:
    """Four frames. In all but `themes`, `row` is the position of a row in what was explored."""

    themes: Any
    points: Any
    aspects: Any
    # The text that offsets point into, which starts with the row's title if it has one.
    comments: Any

    def __repr__(self) -> str:
        sizes = ", ".join(f"{len(frame):,} {name}" for name, frame in vars(self).items())
        return f"<Exploration: {sizes}>"

    def _repr_html_(self) -> str:
        return themes_chart(self.themes)


class _RowComment(NamedTuple):
    row: int
    comment: Comment


def explore(
    data: Any,
    text: str | Sequence[str] | None,
    columns: Mapping[str, str | None],
    analyzer: Analyzer,
    domain: str,
    progress: bool,
) -> Exploration:
    given = InputData(data)
    table = _open(given.table(), text, columns)
    comments = _comments(table)
    found = _read([comment.text for _, comment in comments], analyzer, domain, progress)
    several = len(table.layout.texts) > 1
    key = {"row": int, "question": str} if several else {"row": int}
    keys = [(row, (c.tags or {})[QUESTION_TAG]) if several else (row,) for row, c in comments]
    scored = [(place, one) for place, one in zip(keys, found, strict=True) if one]
    theme_of, ranked = find_themes([one.points for _, one in scored])

    themes = given.frame(ThemeRow.__annotations__, ranked)
    with suppress(AttributeError):  # an Arrow table takes no attribute
        object.__setattr__(themes, "_repr_html_", partial(themes_chart, themes))
    points = [
        (*place, theme_of.get((at, number)), p.quote, p.kind, p.vague, p.leaving, p.start, p.end)
        for at, (place, one) in enumerate(scored)
        for number, p in enumerate(one.points)
    ]
    aspects = [
        (*place, fold(a.term), a.term, a.polarity, a.confidence, a.start, a.end)
        for place, one in scored
        for a in one.aspects
    ]
    texts = [
        (*place, comment.text, one is not None)
        for place, (_, comment), one in zip(keys, comments, found, strict=True)
    ]
    return Exploration(
        themes,
        given.frame(key | POINT, points),
        given.frame(key | ASPECT, aspects),
        given.frame(key | {"text": str, "scored": bool}, texts),
    )


def _open(
    table: Table, text: str | Sequence[str] | None, columns: Mapping[str, str | None]
) -> CommentTable:
    roles = {word: role for role, word in ROLES.items()}
    if unknown := columns.keys() - roles.keys():
        raise EarfulError(f"`columns` takes {', '.join(roles)}, and not {min(unknown)!r}.")
    named = {roles[word]: str(name or NO_COLUMN) for word, name in columns.items()}
    texts = () if text is None else text if isinstance(text, list | tuple) else (text,)
    options = FileOptions(tuple(map(str, texts)), named).for_texts_only()
    try:
        try:
            return CommentTable(table, "The frame", options)
        except NeedsOption as error:
            if error.cure[0] != "--id-column":
                raise
            # No id is stored, so one that is in doubt need stop nothing.
            options = replace(options, columns=options.columns | {"id": NO_COLUMN})
            return CommentTable(table, "The frame", options)
    except NeedsOption as error:
        cure = f"Pass text={error.cure[-1]!r}, for example."
        raise EarfulError(f"Cannot explore the frame: {error.problem} {cure}") from None
    except EarfulError as error:
        raise EarfulError(f"Cannot explore the frame: {error}") from None


def _comments(table: CommentTable) -> list[_RowComment]:
    """Those that an import would keep: one for each id, and none that a row marks as deleted."""
    stamp = Stamp(SOURCE, revised_at=datetime.now(UTC))
    items = [(row.number, item) for row in table.rows(stamp) for _, item in row.answers]
    if rejects := [item for _, item in items if isinstance(item, Reject)]:
        first = f"{rejects[0].origin}: {rejects[0].reason}"
        warnings.warn(f"{len(rejects):,} rows are left out. {first}.", stacklevel=4)
    arrivals = Arrivals(item for _, item in items if not isinstance(item, Reject))
    erased = {tombstone.key for tombstone in arrivals.tombstones}
    standing = {
        version.id: version.text
        for version in arrivals.versions.values()
        if erased.isdisjoint([version.id, *(version.authors or ())])
    }
    comments = []
    for row, item in items:
        if isinstance(item, Comment) and standing.get(item.id) == item.text:
            comments.append(_RowComment(row, item))
            del standing[item.id]
    return comments


def _read(
    texts: list[str], analyzer: Analyzer, domain: str, progress: bool
) -> list[Analysis | None]:
    analyzer.config.domain_index(domain)
    found: list[Analysis | None] = []
    with tqdm(total=len(texts), unit=" comments", delay=2, disable=not progress) as bar:
        for batch in batches(texts, len, MOST_CHARACTERS, MOST_ITEMS):
            found += analyzer.read(batch, domain)
            bar.update(len(batch))
    return found
