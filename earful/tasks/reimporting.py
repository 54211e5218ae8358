"""Matches a file's rows with what earlier imports made of them.

A row's id and text depend on how its file is read, and that differs between options, between
exports and between releases. Each import keeps its layout, so a row can be read again in every
earlier way. If one of those ids is stored, the row keeps it. If one was erased, the row stays out.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, Engine

from earful.authors import identities
from earful.batching import batches
from earful.ingest.files.layout import Layout
from earful.ingest.files.reader import CommentFile, ReadRow
from earful.ingest.files.rows import Stamp, row_id
from earful.ingest.files.table import MISSING, Row
from earful.storage.database import retry
from earful.storage.write.imports import (
    Import,
    StoredComment,
    clear_stamps,
    has_labels,
    labelled_of,
    stored_comments,
)
from earful.storage.write.plan import Tombstone, standing_of
from earful.storage.write.versions import TextOf, hash_text
from earful.types import ROW_TAG, Comment, Deletion, Record, Reject, storable

ROWS_AT_ONCE, CHARACTERS_AT_ONCE = 500, 2_000_000
# Covers a date that was read in another time zone.
CLOCK_SLACK = timedelta(days=1)


def layout_of(known: Import) -> Layout:
    return msgspec.json.decode(known.layout, type=Layout)


class Former(NamedTuple):
    """What an earlier layout makes of one text of a row."""

    column: str
    record: Record
    # Whether its id alone shows it to be the same comment, whatever the stored text is by now.
    certain: bool
    # Whether its id stood for the whole row, and not for one of several answers.
    whole_row: bool


class _EarlierReading:
    def __init__(self, file: CommentFile, layout: Layout, stamp: Stamp, until: datetime | None):
        self._layout, self._encoding, self._until = layout, file.layout.encoding, until
        self._reader = file.row_reader(layout, stamp)
        own_ids = layout.columns.get("id")
        self._certain = own_ids is None or own_ids == file.layout.columns.get("id")

    def close(self) -> None:
        self._reader.close()

    def read(self, row: ReadRow) -> list[Former]:
        if not row.cells or self._written_later(row):
            return []
        cells = getattr(row.cells, "joined", row.cells) if self._layout.verbatim else row.cells
        certain = self._certain and row_id(cells, self._layout) not in MISSING
        return [
            Former(column, item, certain, not self._layout.texts.get(column))
            for column, item in self._reader.read(self._as_decoded_then(cells), row.number)
            if not isinstance(item, Reject)
        ]

    def _written_later(self, row: ReadRow) -> bool:
        dates = (item.created_at for _, item in row.answers if isinstance(item, Comment))
        return bool(self._until and (written := next(dates, None)) and written > self._until)

    def _as_decoded_then(self, cells: Row) -> Row:
        now, then = self._encoding, self._layout.encoding
        if not now or not then or now == then:
            return cells
        return {
            name: cell.encode(now, "replace").decode(then, "replace") if type(cell) is str else cell
            for name, cell in cells.items()
        }


def _earlier_layouts(
    file: CommentFile, earlier: list[Import], same_file: list[Import]
) -> list[tuple[Layout, datetime | None]]:
    """The other ways in which the source's files were read, each with its last possible date."""
    own = file.layout.id_rule()
    found: dict[bytes, tuple[Layout, datetime | None]] = {}
    for known in earlier:
        layout = layout_of(known).applied_to(file.layout, file.table.columns)
        # Without a date in the id, this month's "Great app" would be taken for last month's.
        undated = not {"id", "created_at"} & layout.columns.keys() and known not in same_file
        until = known.imported_at + CLOCK_SLACK if undated else None
        # Another encoding may have been a mistake, or the other file may really have had it.
        for encoding in dict.fromkeys([own.encoding, own.encoding and layout.encoding]):
            variant = replace(layout, encoding=encoding)
            if variant.texts and variant != own:
                key = msgspec.json.encode(variant)
                before = found.get(key, (variant, until))[1]
                found[key] = variant, before and until and max(before, until)
    return list(found.values())


class Reimport:
    """The records of a file, fitted to what its source already holds."""

    def __init__(
        self,
        engine: Engine,
        file: CommentFile,
        stamp: Stamp,
        earlier: list[Import],
        same_file: list[Import],
    ) -> None:
        self._engine, self._file, self._stamp, self._source = engine, file, stamp, stamp.source
        self._layouts = _earlier_layouts(file, earlier, same_file)
        # The times of earlier imports that knew no column of revisions, if this file has one.
        self._stamps = [
            known.stamp
            for known in earlier
            if "revised_at" in file.layout.columns and "revised_at" not in layout_of(known).columns
        ]
        with engine.connect() as connection:
            self._has_labels = has_labels(connection, stamp.source)
        self.rows_read = 0
        # Comments that are left out because they were erased under another id.
        self.erased = 0

    def __iter__(self) -> Iterator[Record | Reject]:
        rows = self._file.rows(self._stamp)
        if not (self._layouts or self._has_labels or self._stamps or self._file.layout.has_answers):
            for row in rows:
                self.rows_read += 1
                yield from (item for _, item in row.answers)
            return
        with ExitStack() as stack:
            readings = [
                stack.enter_context(closing(_EarlierReading(self._file, layout, self._stamp, last)))
                for layout, last in self._layouts
            ]
            for batch in batches(
                rows, lambda r: len(str(r.cells)), CHARACTERS_AT_ONCE, ROWS_AT_ONCE
            ):
                formers = [[f for each in readings for f in each.read(row)] for row in batch]
                items = retry(partial(self._fit, batch, formers))
                self.erased += max(0, sum(len(row.answers) for row in batch) - len(items))
                self.rows_read += len(batch)
                yield from items

    def _fit(self, rows: list[ReadRow], formers: list[list[Former]]) -> list[Record | Reject]:
        others = [former.record for of_row in formers for former in of_row]
        own = [item for row in rows for _, item in row.answers if not isinstance(item, Reject)]
        row_tombstones = [self._row_tombstone(row) for row in rows]
        with self._engine.begin() as connection:
            stored = stored_comments(connection, self._source, {r.id for r in own + others if r.id})
            checked = own + others if self._file.layout.has_answers else others
            asked = {one for record in checked for one in _tombstones(record)}
            erased = standing_of(connection, asked.union(filter(None, row_tombstones)))
            fitted = [
                _deletions(row) if tombstone in erased else _fit_row(row, of_row, stored, erased)
                for row, of_row, tombstone in zip(rows, formers, row_tombstones, strict=True)
            ]
            pairs = [pair for of_row in fitted for pair in of_row]
            if self._stamps:
                self._let_revisions_count(connection, pairs, stored)
            if self._has_labels:
                return _with_labelled_texts(connection, pairs)
        return [item for item, _ in pairs]

    def _row_tombstone(self, row: ReadRow) -> Tombstone | None:
        """What would bar all of a row's answers, though each has an id of its own."""
        layout = self._file.layout
        id = row_id(row.cells, layout) if layout.has_answers else ""
        return Tombstone(self._source, "comment", storable(id)) if id else None

    def _let_revisions_count(
        self, connection: Connection, pairs: list["Fitted"], stored: dict[str, StoredComment]
    ) -> None:
        """An earlier import that knew no time of revision stamped its rows with its own time.

        That must not outrank this file where it has the same text, or where it is a later export
        and shows an edit.
        """
        same, edited = [], []
        for item, texts in pairs:
            if isinstance(item, Comment) and item.id in stored and item.revised_at:
                if stored[item.id].text_hash in map(hash_text, {item.text, *texts}):
                    same.append(item.id)
                elif item.created_at and item.revised_at > item.created_at + self._stamp.tie_break:
                    edited.append(item.id)
        clear_stamps(connection, self._source, same, self._stamps)
        own = self._stamp.revised_at
        if own and self._file.layout.columns["revised_at"] != "revised_at":
            clear_stamps(connection, self._source, edited, [at for at in self._stamps if at < own])


# A record, and the other forms of its text that a label may have been made on.
Fitted = tuple[Record | Reject, list[str]]


def _tombstones(record: Record) -> list[Tombstone]:
    """Those that would bar this record."""
    found = [Tombstone(record.source, "author", key) for key in identities(record.author or "")]
    return [*found, Tombstone(record.source, "comment", record.id)] if record.id else found


def _deletions(row: ReadRow) -> list[Fitted]:
    return [(item, []) for _, item in row.answers if isinstance(item, Deletion)]


def _fit_row(
    row: ReadRow, formers: list[Former], stored: dict[str, StoredComment], erased: set[Tombstone]
) -> list[Fitted]:
    """Gives answers the ids that they are stored under, and leaves out those that were erased."""
    ids = _stored_ids(row, formers, stored)
    barred = [former for former in formers if not erased.isdisjoint(_tombstones(former.record))]
    fitted: list[Fitted] = []
    for column, item in row.answers:
        own = [f for f in formers if f.column == column or f.record.id == ids.get(column, "")]
        if column not in ids and any(f.whole_row or f in own for f in barred):
            continue
        if isinstance(item, Comment):
            item.id = ids.get(column, item.id)
            cell = storable(row.cells.get(column))
            texts = [f.record.text for f in own if isinstance(f.record, Comment)]
            fitted.append((item, [*texts, cell] if isinstance(cell, str) else texts))
        else:
            fitted.append((item, []))
    if len(row.answers) > 1:
        _name_first_answer([item for item, _ in fitted if isinstance(item, Comment)], erased)
    deletions = (f.record for f in formers if f.certain and isinstance(f.record, Deletion))
    if _deletions(row):
        sent = [item for item, _ in fitted]
        fitted += [(d, []) for d in deletions if d not in sent and (not d.id or d.id in stored)]
    return fitted


def _name_first_answer(answers: list[Comment], erased: set[Tombstone]) -> None:
    """If the row's first answer was erased, its place goes as `pass_on_ratings` gave it."""
    kept = [one.id for one in answers if Tombstone(one.source, "comment", one.id) not in erased]
    if not kept:
        return
    first = answers[0].id if answers[0].id in kept else min(kept)
    for answer in answers:
        if answer.tags and ROW_TAG in answer.tags:
            answer.tags = {name: tag for name, tag in answer.tags.items() if name != ROW_TAG}
            answer.tags |= {} if answer.id == first else {ROW_TAG: first}


def _stored_ids(
    row: ReadRow, formers: list[Former], stored: dict[str, StoredComment]
) -> dict[str, str]:
    """For each column whose comment is stored already, its id there. No two get the same."""
    comments = {column: item for column, item in row.answers if isinstance(item, Comment)}
    ids = {column: item.id for column, item in comments.items() if item.id in stored}
    known = [(f, f.record) for f in formers if isinstance(f.record, Comment)]
    # An id whose stored text is the same is taken first, and then one that is certain by itself.
    for by_text in (True, False):
        for former, record in known:
            # One text is the row's text, even if it was taken from another column then.
            alone = former.whole_row and len(comments) == 1 and record.id not in ids.values()
            column = next(iter(comments)) if alone and not by_text else former.column
            if column not in comments or column in ids:
                continue
            if record.id not in stored or record.id in ids.values():
                continue
            hashes = map(hash_text, (record.text, comments[column].text))
            if stored[record.id].text_hash in hashes if by_text else former.certain:
                ids[column] = record.id
    return ids


def _with_labelled_texts(connection: Connection, pairs: list[Fitted]) -> list[Record | Reject]:
    """A label is for an exact text, so a labelled comment keeps the form that was labelled."""
    forms = [
        {TextOf(item.source, item.id, hash_text(text)): text for text in (item.text, *others)}
        if isinstance(item, Comment)
        else {}
        for item, others in pairs
    ]
    labelled = labelled_of(connection, [key for form in forms if len(form) > 1 for key in form])
    for (item, _), form in zip(pairs, forms, strict=True):
        if isinstance(item, Comment):
            item.text = next((text for key, text in form.items() if key in labelled), item.text)
    return [item for item, _ in pairs]
