import sys

import click

from earful.cli.common.options import with_settings
from earful.cli.common.terminal import counted
from earful.config import Settings
from earful.errors import EarfulError
from earful.learning.supervise import clear_leftovers
from earful.storage.database import open_database
from earful.storage.queries.counts import source_names
from earful.storage.state import read_state
from earful.storage.write.erasure import Amount, at_stake, erase
from earful.types import MAX_ID, hash_author, storable


def _in_words(amount: Amount) -> str:
    return f"{counted(amount.comments, 'comment')} and {counted(amount.labels, 'label')}"


@click.command("erase")
@click.option("--source", required=True)
@click.option("--id", "id_", help="One comment.")
@click.option("--author", help="Every comment by this author, named as the source names them.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@with_settings
def command(
    source: str, id_: str | None, author: str | None, yes: bool, settings: Settings
) -> None:
    """Erase a comment, an author or a whole source for good, with its counts and labels."""
    source, id_, author = storable([source, id_, author])
    # An unset shell variable must not widen the request to the whole source.
    if "" in (source, id_, author) or (id_ and author) or len(id_ or "") > MAX_ID:
        raise EarfulError("Give --source, with one --id, one --author, or neither for all of it.")
    if not (id_ or author) and source in settings.sources and settings.sources[source].connector:
        raise EarfulError(
            f"Take [sources.{source}] out of the settings first, or it goes on collecting."
        )
    what = f"comment {id_!r} of" if id_ else f"all by {author!r} in" if author else "all of"
    with open_database(settings) as engine:
        with engine.connect() as connection:
            known, key = source_names(connection), read_state(connection).author_key
        author = author and hash_author(author, key)
        if not yes:
            what += f" {source!r} ({_in_words(at_stake(engine, source, id_, author))})"
            if not sys.stdin.isatty():
                raise EarfulError(f"This would erase {what} for good. Add --yes.")
            click.confirm(f"Erase {what} for good?", abort=True, err=True)
        with engine.begin() as connection:
            gone = erase(connection, source, id_, author)
    clear_leftovers(settings)  # a retraining that was killed leaves texts behind
    click.echo(f"Erased {_in_words(gone)}. No replay or import brings any back.")
    if source not in known:
        click.echo(
            f"No comment was stored under {source!r}. Sources: {', '.join(known) or 'none'}.",
            err=True,
        )
