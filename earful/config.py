"""Settings: `earful.toml`, overridden by `EARFUL_*` variables."""

import difflib
import os
import re
import tomllib
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
import platformdirs
from msgspec import Meta, Struct

from earful.cron import OFF, next_time
from earful.errors import EarfulError
from earful.types import DEFAULT_DOMAIN, Device, SourceName

FILE = Path("earful.toml")
PREFIX = "EARFUL_"

# The settings that are one of a few words, and the letter case of those words.
_ANY_CASE = {"device": str.lower, "log_format": str.lower, "kafka_mechanism": str.upper}

Port = Annotated[int, Meta(ge=0, le=65535)]
Positive = Annotated[int, Meta(gt=0)]


class SourceSettings(Struct, forbid_unknown_fields=True):
    domain: str = DEFAULT_DOMAIN
    connector: str | None = None
    # Every other key of the source's table. Its connector checks them.
    options: dict[str, Any] = {}


class AlertSettings(Struct, forbid_unknown_fields=True):
    enabled: bool = True
    # Apprise URLs.
    notify: list[str] = []


class Settings(Struct, forbid_unknown_fields=True):
    home: str = msgspec.field(default_factory=lambda: platformdirs.user_data_dir("earful"))
    database_url: str | None = None
    # host:port, several with commas between.
    kafka_servers: str | list[str] | None = None
    kafka_username: str | None = None
    kafka_password: str | None = None
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    kafka_tls: bool | None = None
    kafka_ca_file: str | None = None
    kafka_cert_file: str | None = None
    kafka_prefix: Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]+$")] = "earful"
    kafka_partitions: Positive = 12
    kafka_session_seconds: Annotated[int, Meta(ge=6)] = 15
    stall_seconds: Positive = 300
    metrics_host: str = "127.0.0.1"
    metrics_port: Port | None = None
    metrics_password: str | None = None
    log_format: Literal["text", "json"] = "text"
    keep_text_days: Annotated[int, Meta(gt=0, le=100_000)] | None = None
    # Unset, the database keeps the zone that it was last given: UTC at first.
    time_zone: str | None = None
    # Goes live when it changes. Unset, the database keeps its live model: the bundled at first.
    model: str | None = None
    # Old models to keep, beside those that are needed.
    keep_models: Annotated[int, Meta(ge=0)] = 2
    device: Device = "auto"
    retrain_schedule: str = "0 3 * * *"
    # The least number of new labels that a scheduled run waits for.
    retrain_labels: Positive = 50
    web_port: Port = 8470
    web_host: str = "127.0.0.1"
    web_password: str | None = None
    # The dashboard's address as others reach it, behind a proxy or under a name.
    web_url: str | None = None
    api_token: str | None = None
    # Apprise URLs that get the brief each Monday, several with spaces between.
    weekly_brief: str | list[str] | None = None
    alerts: AlertSettings = msgspec.field(default_factory=AlertSettings)
    sources: dict[SourceName, SourceSettings] = {}

    def __post_init__(self) -> None:
        if self.time_zone is not None:
            _check_zone(self.time_zone)
        if self.retrain_schedule != OFF:
            _check_schedule(self.retrain_schedule)
        if bool(self.kafka_username) != bool(self.kafka_password):
            raise ValueError("`kafka_username` and `kafka_password` go together")
        if not all(
            re.fullmatch(r"([\w.-]+|\[[\w:]+\]):\d{1,5}", at) for at in self.kafka_addresses
        ):
            raise ValueError("`kafka_servers` must look like host:9092,other:9092")

    @property
    def kafka_addresses(self) -> list[str]:
        servers = self.kafka_servers or []
        return servers.replace(",", " ").split() if isinstance(servers, str) else servers

    @property
    def brief_addresses(self) -> list[str]:
        urls = self.weekly_brief or []
        return urls.split() if isinstance(urls, str) else urls

    @property
    def model_cache(self) -> Path:
        return Path(self.home).expanduser() / "model-cache"

    def domain(self, source: str) -> str:
        return self.sources[source].domain if source in self.sources else DEFAULT_DOMAIN


def _check_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        pass
    else:
        # PostgreSQL reads a short name such as CET as a fixed offset, without summer time.
        if "/" in name or name == "UTC":
            return
    raise ValueError(f"`time_zone` is {name!r}: use UTC or a name such as Europe/Paris")


def _check_schedule(expression: str) -> None:
    try:
        next_time(expression, datetime.now(UTC), UTC)
    except ValueError as error:
        raise ValueError(
            f"`retrain_schedule` is {expression!r} ({error}): "
            f"use {OFF}, or a cron expression such as 0 3 * * *"
        ) from None


def _anchor_paths(table: dict[str, Any], folder: Path) -> None:
    for key, value in table.items():
        is_path = key in ("home", "model") or key.endswith("_file")
        if is_path and isinstance(value, str) and not value.startswith("${"):
            table[key] = str(folder / Path(value).expanduser())


def _from_file(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise EarfulError(f"{path} is not valid TOML: {error}.") from None
    _anchor_paths(values, path.parent)
    sources = values.get("sources")
    for source in sources.values() if isinstance(sources, dict) else ():
        if isinstance(source, dict) and "connector" in source:
            _anchor_paths(source, path.parent)
            own = [key for key in source if key not in ("domain", "connector")]
            source["options"] = {key: source.pop(key) for key in own}
    return values


def _from_variables() -> dict[str, Any]:
    names = set(Settings.__struct_fields__) - {"alerts", "sources"}
    known = {PREFIX + name.upper(): name for name in names}
    for variable in os.environ.keys() - known:
        # Other EARFUL_ variables may hold the user's secrets, so only a near miss is an error.
        if variable.startswith(PREFIX) and (
            meant := difflib.get_close_matches(variable, known, 1, cutoff=0.9)
        ):
            raise EarfulError(f"{variable} is not a setting. Did you mean {meant[0]}?")
    return {name: os.environ[variable] for variable, name in known.items() if os.getenv(variable)}


def read_settings(path: Path | None = None) -> Settings:
    values = _from_file(path or FILE) if path or FILE.exists() else {}
    if (notify := os.getenv(f"{PREFIX}ALERTS_NOTIFY")) and isinstance(
        alerts := values.setdefault("alerts", {}), dict
    ):
        alerts["notify"] = notify.split()
    values |= _from_variables()
    for name, fold in _ANY_CASE.items():
        if isinstance(values.get(name), str):
            values[name] = fold(values[name].strip())
    try:
        return msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace("Object contains unknown field", "unknown key")
        raise EarfulError(f"Bad settings: {problem.replace('$.', '')}.") from None
