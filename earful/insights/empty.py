"""Explains why a filter finds nothing."""

from shlex import quote

from sqlalchemy import Connection, exists, select

from earful.errors import EarfulError
from earful.storage import tables
from earful.storage.queries.counts import source_names, subject_names
from earful.storage.queries.filter_options import write_tag
from earful.storage.queries.filters import Filter
from earful.storage.queries.segments import tag_values
from earful.storage.queries.volume import extent
from earful.storage.themes.catalog import find_theme
from earful.storage.themes.groups import GROUPS
from earful.storage.themes.tables import name_key
from earful.storage.topics.merges import Rules

NAMED_SUBJECTS = 10


def why_empty(connection: Connection, chosen: Filter) -> str | None:
    """Says so where it is for want of any comment, or of what the filter names."""
    if not (sources := source_names(connection)):
        return "No comments yet. Add some with `earful import FILE --source NAME`."
    if chosen.source and chosen.source not in sources:
        return f"No source is named {chosen.source!r}. There are: {', '.join(sources)}."
    if chosen.subject and not extent(connection, Filter(subject=chosen.subject)):
        known = ", ".join(subject_names(connection, NAMED_SUBJECTS)) or "none"
        return f"No subject is named {chosen.subject!r}. The largest are: {known}."
    if chosen.theme and name_key(chosen.theme) not in GROUPS:
        try:
            find_theme(connection, chosen.theme)
        except EarfulError as error:
            return str(error)
    if chosen.topic:
        rules = Rules(connection)
        if rules.is_ignored(name := rules.shown(chosen.topic)):
            return f"{name!r} is ignored. To count it: earful topics ignore --undo {quote(name)}"
        if not rules.exists(name):
            return f"No topic is named {chosen.topic!r}. `earful report` lists them."
    tagged = exists().where(Filter(chosen.source, tags=chosen.tags).where())
    if chosen.tags and not connection.scalar(select(tagged.select_from(tables.comments))):
        asked = " and ".join(write_tag(key, value) for key, value in chosen.tags)
        tags = tag_values(connection, Filter(chosen.source))
        examples = ", ".join(write_tag(key, found[0][0]) for key, found in tags.items()) or "none"
        return f"No comment is tagged {asked}. The commonest tags are: {examples}."
    return None
