"""Finds a source's connector, built in or from another package, and checks its options."""

import difflib
import os
import pkgutil
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any

import msgspec

from earful.config import Settings
from earful.errors import EarfulError
from earful.ingest.connector import Connector, Feed, Options
from earful.types import storable

ENTRY_POINTS = "earful.connectors"
BUILT_IN = {
    "app_store": "earful.ingest.app_store:AppStore",
    "bluesky": "earful.ingest.bluesky:Bluesky",
    "google_play": "earful.ingest.google_play:GooglePlay",
    "mastodon": "earful.ingest.mastodon:Mastodon",
    "rss": "earful.ingest.rss:Rss",
    "steam": "earful.ingest.steam:Steam",
    "x": "earful.ingest.x.connector:X",
}
LONGEST_MESSAGE = 600
# Blanking out a shorter value, such as a country from a variable, would only garble messages.
SHORTEST_SECRET = 6

_VARIABLE = re.compile(r"\$\{(\w+)\}")


@dataclass
class Source:
    name: str
    connector: str
    kind: type[Connector[Any]]
    options: Options = field(repr=False)
    secrets: list[str] = field(repr=False)

    def connect(self, feed: Feed) -> Connector[Any]:
        return self.kind(self.options, feed)

    def describe(self, problem: str | Exception) -> str:
        """The problem in one printable line without secrets, for the log and the database."""
        message = str(problem)
        if not isinstance(problem, str | EarfulError):
            detail = message.partition("\n")[0]  # further lines tend to quote the data
            message = f"The {self.connector} connector failed: {type(problem).__name__}: {detail}"
        for secret in self.secrets:
            message = message.replace(secret, "***")
        printable = "".join(c if c.isprintable() else " " for c in storable(message))
        return " ".join(printable.split())[:LONGEST_MESSAGE]


def _choices(wrong: str, known: Iterable[str]) -> str:
    known = sorted(known)
    meant = difflib.get_close_matches(wrong, known, 1)
    return f"Did you mean `{meant[0]}`?" if meant else f"Choose from: {', '.join(known)}."


def _find(name: str) -> type[Connector[Any]]:
    added = entry_points(group=ENTRY_POINTS)
    if name not in BUILT_IN and name not in added.names:
        raise EarfulError(
            f"there is no connector `{name}`. {_choices(name, {*BUILT_IN, *added.names})}"
        )
    try:
        kind = pkgutil.resolve_name(BUILT_IN[name]) if name in BUILT_IN else added[name].load()
    except Exception as error:
        raise EarfulError(f"the connector `{name}` cannot be loaded: {error!r}.") from None
    if not (isinstance(kind, type) and issubclass(kind, Connector)):
        raise EarfulError(f"`{name}` is not a subclass of earful.ingest.connector.Connector.")
    return kind


def _expand(value: Any, found: list[str]) -> Any:
    """`value` with each `${NAME}` replaced by that variable, which is added to `found`."""

    def look_up(match: re.Match[str]) -> str:
        if not (content := os.getenv(match[1], "").strip()):
            raise EarfulError(f"the variable {match[1]} is not set.")
        found.append(content)
        return content

    if isinstance(value, dict):
        return {key: _expand(item, found) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand(item, found) for item in value]
    return _VARIABLE.sub(look_up, value) if isinstance(value, str) else value


def _check(kind: type[Options], values: dict[str, Any]) -> Options:
    for key in values:
        if key not in kind.__struct_encode_fields__:
            raise EarfulError(
                f"unknown key `{key}`. {_choices(key, kind.__struct_encode_fields__)}"
            )
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace("$.", "").replace("Object missing required field", "it needs")
        problem = re.sub(
            r"Expected `str` matching regex .* - at (\S+)$", r"\1 is malformed", problem
        )
        raise EarfulError(f"{problem}.") from None


def read_source(settings: Settings, name: str) -> Source:
    names = [key for key, source in settings.sources.items() if source.connector is not None]
    if name not in names:
        advice = _choices(name, names) if names else f"Add [sources.{name}] to earful.toml."
        raise EarfulError(f"No source `{name}` has a connector. {advice}")
    connector = str(settings.sources[name].connector)
    secrets: list[str] = []
    try:
        kind = _find(connector)
        options = _check(kind.options_type, _expand(settings.sources[name].options, secrets))
    except EarfulError as error:
        raise EarfulError(f"In [sources.{name}], {error}") from None
    secrets += [str(value) for key in options.secret if (value := getattr(options, key))]
    secrets = sorted((s for s in secrets if len(s) >= SHORTEST_SECRET), key=len, reverse=True)
    return Source(name, connector, kind, options, secrets)


def read_sources(settings: Settings) -> list[Source]:
    """Every source that has a connector."""
    names = [name for name, source in settings.sources.items() if source.connector is not None]
    sources = [read_source(settings, name) for name in names]
    claims: dict[tuple[str, str], str] = {}
    for source in sources:
        claim = source.options.claim()
        if claim and (first := claims.setdefault(claim, source.name)) != source.name:
            raise EarfulError(f"The sources `{first}` and `{source.name}` clash: {claim[1]}")
    return sources
