"""The model for a command that needs no database, unless it is asked for the live one."""

import functools
from typing import Any, NamedTuple

import click
from msgspec.structs import replace

from earful.cli.common.options import Command, device_option, with_settings
from earful.cli.common.terminal import note
from earful.config import Settings
from earful.model.analyzer import Analyzer
from earful.types import Aspect, Device


class Scorer(NamedTuple):
    analyzer: Analyzer
    domain: str
    source: str | None

    def __call__(self, texts: list[str]) -> list[list[Aspect] | None]:
        return self.analyzer.score(texts, self.domain, self.source)

    def describe(self) -> str:
        sources = self.analyzer.config.sources
        whose = f"source {self.source!r}" if self.source in sources else f"domain {self.domain}"
        said = f"Read with model {self.analyzer.version} and the embedding of {whose}."
        if sources and not self.source:
            said += f" Add --source NAME for what it learned of {', '.join(map(repr, sources))}."
        return said


live_option = click.option(
    "--live", is_flag=True, help="Read with the database's live model, as the workers do."
)


def choose_model(settings: Settings, live: bool) -> Analyzer:
    if live:
        from earful.learning.live_model import LiveModel
        from earful.storage.database import open_database

        with open_database(settings) as engine:
            return LiveModel(engine, replace(settings, model=None)).analyzer
    analyzer = Analyzer(settings.model, settings.device)
    if settings.model_cache.exists():  # only a model other than the bundled one leaves that
        note(f"Reading with model {analyzer.version}. Add --live for the one that workers use.")
    return analyzer


def with_scorer(command: Command) -> Command:
    """Passes `score`, which reads texts with the model and the embedding that the options name."""

    @click.option("--domain", help="A domain of the model.  [default: the source's, or general]")
    @click.option("--source", metavar="NAME", help="Read as this source's comments are read.")
    @click.option("--model", metavar="DIR", help="A model folder, instead of the bundled model.")
    @live_option
    @device_option
    @with_settings
    @functools.wraps(command)
    def wrapper(
        domain: str | None,
        source: str | None,
        model: str | None,
        live: bool,
        device: Device | None,
        settings: Settings,
        **arguments: Any,
    ) -> None:
        if model and live:
            raise click.UsageError("Give --model or --live, not both.")
        settings = replace(settings, device=device or settings.device)
        analyzer = Analyzer(model, settings.device) if model else choose_model(settings, live)
        domain = domain or settings.domain(source or "")
        analyzer.config.domain_index(domain)
        if source and source not in analyzer.config.sources:
            note(f"Model {analyzer.version} has no embedding for {source!r}, and uses {domain}.")
        command(score=Scorer(analyzer, domain, source), **arguments)

    return wrapper
