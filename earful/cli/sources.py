import click

from earful.cli.common.options import with_settings
from earful.cli.common.scoring import choose_model, live_option
from earful.cli.common.terminal import highlighted, note
from earful.config import Settings
from earful.ingest.registry import read_source
from earful.tasks.try_source import try_source


@click.group("sources")
def command() -> None:
    """Try out the sources in earful.toml."""


@command.command("test")
@click.argument("name")
@click.option("--count", type=click.IntRange(1, 100), default=5, show_default=True)
@click.option(
    "--seconds",
    type=click.IntRange(1, 3600),
    default=30,
    show_default=True,
    help="The longest wait.",
)
@live_option
@with_settings
def test(name: str, count: int, seconds: int, live: bool, settings: Settings) -> None:
    """Show a few scored comments from a source, without storing anything."""
    source = read_source(settings, name)
    analyzer = choose_model(settings, live)
    analyzer.config.domain_index(settings.domain(name))  # before any post is paid for
    note(f"Asking {source.connector} for {count} comments, for up to {seconds} seconds.")
    comments = try_source(source, count, seconds, note)
    results = analyzer.score([comment.text for comment in comments], settings.domain(name), name)
    for comment, aspects in zip(comments, results, strict=True):
        click.echo(highlighted(comment.text, aspects))
    note("Nothing was stored." if comments else "The service answered, but with no comment.")
