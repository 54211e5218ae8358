import sys

import click

from earful.authors import plain_name
from earful.cli.common.options import with_settings
from earful.cli.common.terminal import note
from earful.config import Settings
from earful.errors import EarfulError
from earful.insights.words import counted
from earful.learning.supervise import clear_leftovers
from earful.learning.themes import update_themes
from earful.storage.database import open_database
from earful.storage.queries.counts import source_names
from earful.storage.write.erasure import Amount, at_stake, erase, was_erased
from earful.tasks.finding_authors import Named, author_named, author_of
from earful.types import MAX_ID, storable


def _in_words(amount: Amount) -> str:
    words = f"{counted(amount.comments, 'comment')} and {counted(amount.labels, 'label')}"
    return f"{words}, and {counted(amount.rejects, 'reject')}" if amount.rejects else words


@click.command("erase")
@click.option("--source", required=True)
@click.option("--id", "id_", help="One comment, or all the answers in one row of a survey.")
@click.option("--author", help="Every comment by this author: a name, or a link to a comment.")
@click.option("--author-of", "comment", metavar="ID", help="The same, by the id of a comment.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@with_settings
def command(
    source: str,
    id_: str | None,
    author: str | None,
    comment: str | None,
    yes: bool,
    settings: Settings,
) -> None:
    """Erase a comment, an author or a whole source for good, with its counts and labels."""
    source, id_, author, comment = storable([source, id_, author, comment])
    given = [value for value in (id_, author, comment) if value is not None]
    # An unset shell variable must not widen the request to the whole source.
    if not plain_name(source) or "" in given or len(given) > 1 or len(id_ or "") > MAX_ID:
        raise EarfulError(
            "Give --source, with one of --id, --author and --author-of, or none for all of it."
        )
    if not given and source in settings.sources and settings.sources[source].connector:
        raise EarfulError(
            f"Take [sources.{source}] out of the settings first, or it goes on collecting."
        )
    with open_database(settings) as engine:
        with engine.connect() as connection:
            known = source_names(connection)
            source = source if source in known else plain_name(source)
            named, what = Named("", []), f"comment {id_!r} of" if id_ else "all of"
            if author:
                named, what = author_named(connection, source, author), f"all by {author!r} in"
            elif comment:
                named = author_of(connection, source, comment)
                what = f"all by the author of {comment!r} in"
            again = was_erased(connection, source, id_, named.author)
        if not yes:
            what += f" {source!r} ({_in_words(at_stake(engine, source, id_, named.author))})"
            if not sys.stdin.isatty():
                raise EarfulError(f"This would erase {what} for good. Add --yes.")
            click.confirm(f"Erase {what} for good?", abort=True, err=True)
        with engine.begin() as connection:
            gone = erase(connection, source, id_, named.author)
        update_themes(engine, changed=gone.comments)
    clear_leftovers(settings)  # a retraining that was killed leaves texts behind
    if any(gone):
        click.echo(f"Erased {_in_words(gone)}. No replay or import brings any back.")
    else:
        nothing = (
            f"no comment {id_!r}" if id_ else f"nothing by {author!r}" if author else "nothing"
        )
        barred = "It was erased or barred before." if again else "Any that come are refused."
        click.echo(f"Nothing matched, so nothing was erased: {source!r} has {nothing}. {barred}")
        if source not in known:
            note(f"No comment is stored under {source!r}. Sources: {', '.join(known) or 'none'}.")
    if named.similar:
        note(f"Similar names, which may be other people, were kept: {', '.join(named.similar)}")
    # A name that matches nobody is most likely misspelt, and a script must not take it for done.
    if author and not any(gone) and (named.similar or not again):
        raise EarfulError(
            f"{named.advice} To find the author by one of their comments, "
            "give --author LINK or --author-of ID.".lstrip()
        )
