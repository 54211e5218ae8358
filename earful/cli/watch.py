import re

import click
from msgspec.structs import replace

from earful.cli.common.options import port_option, with_settings
from earful.cli.common.terminal import note
from earful.cli.run import run_everything
from earful.config import Settings, SourceSettings
from earful.ingest.registry import read_source
from earful.source_names import source_name
from earful.types import MAX_SOURCE


@click.command("watch")
@click.argument("words", nargs=-1, required=True)
@click.option("--source", metavar="NAME", help="To store them under, instead of bluesky-WORDS.")
@port_option
@click.option("--no-browser", is_flag=True, help="Do not open the dashboard.")
@click.option("--jetstream", metavar="URL", help="A Jetstream host other than the usual one.")
@with_settings
def command(
    words: tuple[str, ...],
    source: str | None,
    port: int | None,
    no_browser: bool,
    jetstream: str | None,
    settings: Settings,
) -> None:
    """Follow words on Bluesky, and open the dashboard.

    Each argument is followed on its own, so put a phrase in quotes: earful watch "some brand".
    """
    # Named for its words, so that another watch has comments and a cursor of its own.
    slug = "-".join(["bluesky", *re.findall(r"\w+", " ".join(sorted(words)).lower())])
    name = source_name(source or slug[:MAX_SOURCE])
    options = {"keywords": list(words)} | ({"base_url": jetstream} if jetstream else {})
    # The configured connectors stay at rest: some cost money.
    sources = {key: replace(other, connector=None) for key, other in settings.sources.items()}
    sources[name] = SourceSettings(settings.domain(name), "bluesky", options)
    settings = replace(settings, sources=sources)
    read_source(settings, name)  # a mistake shows before anything starts
    note(f"Following {' or '.join(map(repr, words))} on Bluesky. Ctrl+C stops it.")
    run_everything(settings, port, open_browser=not no_browser)
