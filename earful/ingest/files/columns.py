"""Chooses which column holds what, from its name and its values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile

from earful.errors import EarfulError
from earful.ingest.files import names
from earful.ingest.files.date_columns import find_date, is_age, refuse_if_unreadable
from earful.ingest.files.dates import looks_like_clock, looks_like_date
from earful.ingest.files.id_columns import holds_own_ids, is_shared
from earful.ingest.files.identity import id_in_link
from earful.ingest.files.objects import pair_questions
from earful.ingest.files.options import NO_COLUMN, FileOptions, NeedsOption
from earful.ingest.files.pages import holds_texts
from earful.ingest.files.ratings import holds_ratings, holds_scores, rating_question, unnamed_rating
from earful.ingest.files.sample import Column, is_words
from earful.ingest.files.segments import has_few_values, is_segment
from earful.ingest.files.table import Row, Table
from earful.ingest.files.texts import find_texts, holds_sentences, is_copy, is_question
from earful.ingest.files.title_columns import is_headline, is_own_title, often_starts

# The columns of a ticket or an email, whose `subject` is a headline.
_OF_A_TICKET = re.compile("requester|assignee|ticket|priority|submitter|sender|^from$|^to$")
# The columns of a diary of films, such as Letterboxd's, whose `name` is the film's.
_OF_A_FILM_DIARY = {"rewatch", "watcheddate"}


@dataclass
class Choice:
    texts: list[str] = field(default_factory=list)
    # From a role to its column.
    columns: dict[str, str] = field(default_factory=dict)
    # From a text column to the question that it answers. Empty for a plain text.
    questions: dict[str, str] = field(default_factory=dict)
    # Columns that the user named, and those that earful recognised.
    tags: list[str] = field(default_factory=list)
    segments: list[str] = field(default_factory=list)
    # Columns that were left out, though they may hold segments or texts.
    other_segments: list[str] = field(default_factory=list)
    other_texts: list[str] = field(default_factory=list)
    # The texts that earful would choose by itself.
    answers: list[str] = field(default_factory=list)
    id_in_link: bool = False
    # In a log of conversations, the column that is false where the business wrote the row.
    inbound: str | None = None
    notices: list[str] = field(default_factory=list)


def choose_columns(table: Table, sample: Sequence[Row], options: FileOptions) -> Choice:
    choice = _Chooser(pair_questions(table, sample), sample, options).choose()
    choice.notices += [
        f"The texts nested under {name!r} are not read."
        for name in table.columns
        if any(holds_texts(name, row.get(name)) for row in sample)
    ]
    return choice


class _Chooser:
    def __init__(self, table: Table, sample: Sequence[Row], options: FileOptions) -> None:
        self._options, self._open_ended, self._empty = options, table.open_ended, not sample
        self._all = [Column(name, sample, table.questions.get(name)) for name in table.columns]
        self._headerless = all(re.fullmatch(r"column \d+", name) for name in table.columns)
        self._of_tickets = any(_OF_A_TICKET.search("".join(c.path)) for c in self._all)
        # One reader's list, such as Goodreads', whose `title` and `author` are those of the book.
        self._is_shelf = any(column.path == (names.OWN_RATING,) for column in self._all)
        self._texts = [*dict.fromkeys(map(self._column, options.text_columns))]
        self._roles = {
            role: self._column(name) for role, name in options.columns.items() if name != NO_COLUMN
        }
        self._choice = Choice()

    def choose(self) -> Choice:
        self._choose_texts()
        # Noted first, since one of them may also have to serve as the date of writing.
        self._updates = self._ranked("revised_at")
        finders: dict[str, Callable[[], Column | None]] = {
            "deleted": lambda: self._first("deleted"),
            "created_at": self._date,
            "clock": self._clock,
            "rating": self._rating,
            "subject": self._subject,
            "title": self._title,
            "author": self._author,
            "url": self._url,
            "id": self._id,
            "revised_at": self._revised,
            "language": lambda: self._first("language", lambda c: c.mostly(is_words)),
        }
        for role, find in finders.items():
            if role not in self._options.columns and (column := find()):
                self._roles[role] = column
        self._choice.columns = {role: column.name for role, column in self._roles.items()}
        self._choose_tags()
        self._choose_inbound()
        return self._choice

    def _choose_inbound(self) -> None:
        for column in self._free():
            is_flag = {cell.lower() for cell in column.cells if cell} == {"true", "false"}
            named = column.path[-1] in ("inbound", "incoming")
            if named and is_flag and column.name not in self._choice.tags:
                self._choice.inbound = column.name
                self._choice.notices.append(
                    f"Rows whose {column.name!r} is false are the business's own messages, and are "
                    "left out. To read them too, keep that column as a tag."
                )

    def _column(self, wanted: str) -> Column:
        matches = [c for c in self._all if c.name == wanted] or [
            c for c in self._all if names.bare(wanted) in map(names.bare, (c.name, c.wording))
        ]
        if len(matches) != 1:
            listed = ", ".join(column.name for column in self._all)
            raise EarfulError(f"it has no column {wanted!r}. Its columns are: {listed}.")
        return matches[0]

    def _free(self) -> list[Column]:
        taken = {*self._texts, *self._roles.values()}
        return [column for column in self._all if column not in taken]

    def _named(self, role: str) -> list[list[tuple[Column, int]]]:
        """The free columns whose names fit, each with its rank, in groups from the best down.

        In nested data the fields nearest to the text come first: `review.id` before `id`.
        """
        home = self._texts[0].path[:-1] if self._texts else ()
        found = []
        for column in self._free():
            pairs = zip(home, column.path[:-1], strict=False)
            shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
            rank = names.rank(role, "".join(column.path[shared:]))
            if rank is None and len(column.path) > shared + 1:
                # The object around a field may be a mere wrapper, as in `dates.published`.
                *parents, leaf = column.path[shared:]
                if all(p in ("date", "attribute", "metadata", "data", "field") for p in parents):
                    rank = names.rank(role, leaf)
            if rank is not None:
                found.append(((-shared, rank), column))
        found.sort(key=lambda pair: pair[0])
        groups = groupby(found, lambda pair: pair[0])
        return [[(column, rank) for _, column in group] for (_, rank), group in groups]

    def _ranked(self, role: str) -> list[tuple[Column, int]]:
        return [pair for group in self._named(role) for pair in group]

    def _first(self, role: str, fits: Callable[[Column], object] = bool) -> Column | None:
        """An empty column is taken only if none other fits, for it may fill further down."""
        ranked = [column for column, _ in self._ranked(role)]
        return next((c for c in ranked if c.values and fits(c)), None) or self._unfilled(role)

    def _unfilled(self, role: str) -> Column | None:
        return next((c for c, _ in self._ranked(role) if not any(c.cells)), None)

    def _choose_texts(self) -> None:
        choice, candidates = self._choice, [*self._texts, *self._free()]
        try:
            found = find_texts([column for column in self._all if column in candidates])
        except NeedsOption:
            if not self._texts:
                raise
            found = []
        self._texts = self._texts or found
        needs_none = self._empty or (self._open_ended and self._ranked("deleted"))
        if not self._texts and not needs_none:
            longest = max(self._all, key=lambda c: sum(map(len, c.cells)), default=None)
            raise NeedsOption(
                f"no column clearly holds the text: {', '.join(c.name for c in self._all)}.",
                "--text-column",
                longest.name if longest else "NAME",
            )
        choice.answers = [column.name for column in found]
        choice.texts = [column.name for column in self._texts] or ["text"]
        if len(self._texts) > 1 or any(map(is_question, self._texts)):
            choice.questions = {column.name: column.wording for column in self._texts}

    def _date(self) -> Column | None:
        groups = [[column for column, _ in group] for group in self._named("created_at")]
        if found := find_date(groups, self._free()):
            return found
        # Some feeds, such as the App Store's, give no date but that of the last change.
        for column, rank in self._ranked("revised_at"):
            if rank and len(column.values) == len(column.cells) and column.mostly(looks_like_date):
                return column
        if ages := [column for column in self._free() if column.mostly(is_age)]:
            age = ages[0]
            self._choice.notices.append(f"{age.name!r} holds ages such as {age.values[0]!r}.")
            return None
        for column, _ in self._ranked("created_at"):
            if "date" in column.path[-1] or "created" in column.path[-1]:
                refuse_if_unreadable(column)
                return column
        return None

    def _clock(self) -> Column | None:
        clocks = (column for column, _ in self._ranked("clock") if column.mostly(looks_like_clock))
        return next(clocks, None) if "created_at" in self._roles else None

    def _revised(self) -> Column | None:
        for column, rank in self._updates:
            # Without an id, an edit is a new comment, and there is nothing to put in order.
            if rank == 0 or ("id" in self._roles and column.share(looks_like_date) > 0.9):
                return column
        return None

    def _rating(self) -> Column | None:
        for column, rank in self._ranked("rating"):
            vague = rank == names.VAGUE_RANK["rating"]
            if holds_scores(column, self._all) if vague else holds_ratings(column):
                return column
        if self._headerless:
            return unnamed_rating(self._free())
        questions = [column for column in self._free() if is_question(column)]
        return rating_question(questions) or self._unfilled("rating")

    def _is_headline(self, column: Column) -> bool:
        return is_headline(column, self._texts, self._of_tickets)

    def _subject(self) -> Column | None:
        if self._is_shelf and (titles := [c for c in self._free() if c.path == ("title",)]):
            return titles[0]
        for column, rank in self._ranked("subject"):
            if rank == 0:
                if column.values and not self._is_headline(column):
                    return column
            # In a survey or a ticket, the `company` is the customer's own.
            elif column.path[-1] in ("company", "companyname", "firm") and not (
                "rating" in self._roles and column.variety < 0.2
            ):
                continue
            elif column.values and not isinstance(column.values[0], bool):
                return (self._name_of(column) if rank > 1 else None) or column
        in_diary = any(column.path[-1] in _OF_A_FILM_DIARY for column in self._all)
        if in_diary or (self._texts and self._texts[0].path[:-1] == ("review",)):
            # In a diary or beside `reviews.text`, a bare `name` is that of what was reviewed.
            return next((c for c in self._free() if c.path == ("name",) and c.values), None)
        return next((c for c in self._free() if c.name == "subject" and not c.values), None)

    def _name_of(self, ids: Column) -> Column | None:
        """A `name` or `title` that goes with each product's id, and reads better than that."""
        for column in self._free():
            if column.path in (("name",), ("title",)) and ids.variety <= 0.5:
                pairs = set(zip(ids.cells, column.cells, strict=True))
                if len(pairs) == ids.distinct and all(name for _, name in pairs):
                    return column
        return None

    def _title(self) -> Column | None:
        if self._headerless and self._texts:
            return next((c for c in self._free() if often_starts(c, self._texts[0])), None)
        subject = self._roles.get("subject")
        for column, rank in self._ranked("title"):
            if column.path[-1] == "shortdescription" and not self._of_tickets:
                continue  # in a shop's file it is the product's
            if rank == 0 or (column.mostly(is_words) and is_own_title(column, subject)):
                return column
        headlines = (c for c, rank in self._ranked("subject") if rank == 0 and self._is_headline(c))
        return next(headlines, None)

    def _author(self) -> Column | None:
        return self._first("author", self._holds_authors)

    def _holds_authors(self, column: Column) -> bool:
        if column.path == ("author",) and self._is_shelf:
            return False
        # Microsoft Forms writes this as everyone's email in an anonymous survey.
        if set(column.cells) == {"anonymous"}:
            return False
        # A bare `name` that many rows share is the product's.
        return column.path != ("name",) or len(column.values) < 10 or column.variety > 0.3

    def _url(self) -> Column | None:
        return self._first("url", lambda c: c.path[-1] != "link" or "://" in str(c.values[0]))

    def _id(self) -> Column | None:
        ranked = [column for column, _ in self._ranked("id") if column.values]
        author = self._roles.get("author")
        has_edits = "deleted" in self._roles or "revised_at" in self._roles or bool(self._updates)
        # Of a comment's own id and that of what it answers, its own is the one that varies most.
        for column in sorted(ranked, key=lambda column: -column.distinct):
            if not (self._texts and is_shared(column, self._texts[0], author, has_edits)):
                return column
            self._choice.notices.append(
                f"{column.name!r} is not taken for the id, because many comments share a value."
            )
        link = self._roles.get("url")
        if link and link.mostly(lambda value: id_in_link(str(value))):
            self._choice.id_in_link = True
            return link
        return next(filter(holds_own_ids, self._free()), None) or self._unfilled("id")

    def _is_other_text(self, column: Column) -> bool:
        own = holds_sentences(column) and column.variety > 0.5
        return own and not any(is_copy(column, text) for text in self._texts)

    def _choose_tags(self) -> None:
        choice, wanted = self._choice, self._options.tag_columns
        choice.tags = [self._column(name).name for name in wanted if name != NO_COLUMN]
        for column in self._free():
            if column.name in choice.tags or names.NOT_THE_COMMENT.intersection(column.words):
                continue
            if is_segment(column) and NO_COLUMN not in wanted:
                choice.segments.append(column.name)
            elif column.name in choice.answers or self._is_other_text(column):
                choice.other_texts.append(column.name)
            elif (
                has_few_values(column)
                and 1 < column.distinct <= len(column.values) / 2
                and column.mostly(is_words)
            ):
                choice.other_segments.append(column.name)
