"""Watch words: words or a theme for which a single live comment raises an alert."""

from collections.abc import Sequence

from msgspec import Struct
from sqlalchemy import Connection, text

from earful.errors import EarfulError
from earful.storage import tables
from earful.storage.queries.search import holds_words
from earful.storage.tables import compose
from earful.storage.themes.catalog import Catalog
from earful.storage.write.versions import Key
from earful.types import storable

MOST_WATCHES, LONGEST_WORDS = 200, 100


class Watch(Struct):
    id: int
    words: str | None
    theme_id: int | None
    theme: str | None


def list_watches(connection: Connection) -> list[Watch]:
    """A theme that was merged is given as the one that it counts under."""
    statement = """
        SELECT watches.id, words, root.id, root.name FROM earful.watches
        LEFT JOIN earful.themes AS own ON own.id = theme
        LEFT JOIN earful.themes AS root ON root.id = own.counted_as ORDER BY 1
    """
    return [Watch(*row) for row in connection.execute(text(statement))]


def _tidy(words: str) -> str:
    return " ".join(storable(words).split())


def find_watch(connection: Connection, words: str | None, theme_id: int | None) -> Watch | None:
    wanted = _tidy(words or "").casefold(), theme_id
    found = (
        w for w in list_watches(connection) if ((w.words or "").casefold(), w.theme_id) == wanted
    )
    return next(found, None)


def add_watch(
    connection: Connection, words: str | None = None, theme_id: int | None = None
) -> Watch:
    """Words are written as in a search. Adding a watch that exists changes nothing."""
    if (words is None) == (theme_id is None):
        raise EarfulError("Watch either words or a theme.")
    if theme_id is not None:
        theme_id = Catalog(connection).find(theme_id).id
    elif not (words := _tidy(words or "")).strip('"“”„«»* '):
        raise EarfulError("Name at least one word to watch.")
    elif len(words) > LONGEST_WORDS:
        raise EarfulError(f"Words to watch have at most {LONGEST_WORDS} characters.")
    if not find_watch(connection, words, theme_id):
        if len(list_watches(connection)) >= MOST_WATCHES:
            raise EarfulError(f"At most {MOST_WATCHES} words and themes can be watched.")
        statement = """
            INSERT INTO earful.watches (words, theme) VALUES (:words, :theme) ON CONFLICT DO NOTHING
        """
        connection.execute(text(statement), {"words": words, "theme": theme_id})
    watch = find_watch(connection, words, theme_id)
    assert watch
    return watch


def remove_watch(connection: Connection, id: int) -> None:
    """Its alerts go with it."""
    connection.execute(text("DELETE FROM earful.watches WHERE id = :id"), {"id": id})


def take_arrivals(connection: Connection, most: int) -> list[Key]:
    """Live comments that have not been checked. They come back if the transaction fails."""
    statement = """
        DELETE FROM earful.arrivals
        WHERE ctid = ANY(ARRAY(SELECT ctid FROM earful.arrivals LIMIT :most))
        RETURNING source, comment_id
    """
    return sorted({(s, id) for s, id in connection.execute(text(statement), {"most": most})})


def watched_themes(connection: Connection, theme: int) -> list[int]:
    """The theme and those that were split off it, so that a split does not silence a watch."""
    catalog, themes = Catalog(connection), {theme}
    for edit in catalog.edits:
        if edit.action == "split" and edit.theme in themes:
            themes.update(edit.others)
    return [catalog.root(catalog.themes[id]).id for id in themes if id in catalog.themes]


def matching(connection: Connection, watch: Watch, keys: Sequence[Key]) -> list[Key]:
    """Those of the comments that the watch is for, unless it has already alerted on them."""
    test = (
        "{words}"
        if watch.words
        else """(SELECT counted && :themes FROM earful.comment_themes
            WHERE (source, comment_id) = (comments.source, comments.id))"""
    )
    statement = f"""
        SELECT source, id FROM unnest(CAST(:sources AS text[]), CAST(:ids AS text[]))
        AS arrived (source, id) JOIN earful.comments USING (source, id)
        WHERE {test} AND NOT EXISTS (
            SELECT FROM earful.alerts JOIN earful.alert_comments AS seen ON alert = alerts.id
            WHERE watch = :watch AND (seen.source, comment_id) = (comments.source, comments.id)
        ) ORDER BY created_at, source, id
    """
    parameters = {
        "sources": [key[0] for key in keys],
        "ids": [key[1] for key in keys],
        "watch": watch.id,
        "themes": watched_themes(connection, watch.theme_id) if watch.theme_id else [],
    }
    composed = compose(statement, words=holds_words(tables.comments.c.text, watch.words))
    return [(source, id) for source, id in connection.execute(composed, parameters)]
