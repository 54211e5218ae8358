"""Which model is live, and how models get into the database and out of it.

The bundled model is stored only once another takes its place, so that a rollback still finds it
after an upgrade. Until then the database holds no model's files.
"""

import hashlib
import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from sqlalchemy import Connection

from earful.config import Settings
from earful.errors import EarfulError
from earful.model.analyzer import Analyzer
from earful.model.folder import BUNDLED, CARD, CONFIG, GRAPH, TOKENIZER, WEIGHTS, read_config
from earful.storage.embedded.locks import locked
from earful.storage.learning.models import (
    Cause,
    Model,
    Origin,
    drop_files,
    fetch_files,
    lineage,
    live_version,
    lock_models,
    mark_named,
    read_activations,
    read_models,
    record_activation,
    record_model,
    store_files,
)
from earful.types import DEFAULT_DOMAIN

log = logging.getLogger(__name__)

# The card has no bearing on results, so the checksum leaves it out.
CHECKED = (CONFIG, GRAPH, TOKENIZER, WEIGHTS)
FILES = (*CHECKED, CARD)
NICKNAMES = ("bundled", "live")


@cache
def bundled_version() -> str:
    return read_config(BUNDLED).version


def _present(folder: Path, names: tuple[str, ...]) -> list[Path]:
    return [folder / name for name in names if (folder / name).is_file()]


def checksum(folder: Path) -> str:
    """SHA-256 of what `sha256sum` prints for the files."""
    digest = hashlib.sha256()
    for path in _present(folder, CHECKED):
        with path.open("rb") as file:
            line = f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.name}\n"
        digest.update(line.encode())
    return digest.hexdigest()


def load(folder: Path, settings: Settings) -> Analyzer:
    """Fails now, not at some source's first comment."""
    analyzer = Analyzer(folder, settings.device)
    for domain in (DEFAULT_DOMAIN, *map(settings.domain, settings.sources)):
        analyzer.config.domain_index(domain)
    if analyzer.config.space not in (None, read_config(BUNDLED).space):
        raise EarfulError(
            f"The points of the model in {folder} cannot be compared with those of other models. "
            "Train it from the bundled model, or name that one in the recipe's `space`."
        )
    return analyzer


def is_at_hand(model: Model) -> bool:
    return model.stored or model.version == bundled_version()


def find(connection: Connection, name: str) -> Model:
    """By its version or the start of it, or as `live` or `bundled`."""
    models = read_models(connection)
    wanted = {"bundled": bundled_version(), "live": live_version(connection)}.get(name) or name
    found = [wanted] if wanted in models else [v for v in models if wanted and v.startswith(wanted)]
    if len(found) != 1:
        how_many = "More than one model is" if found else "No model is"
        raise EarfulError(f"{how_many} called {name!r}. See `earful models list`.")
    return models[found[0]]


def _record(connection: Connection, folder: Path, origin: Origin, base: str | None = None) -> None:
    size = sum(path.stat().st_size for path in _present(folder, FILES))
    record_model(connection, read_config(folder).version, origin, base, checksum(folder), size)


def add(connection: Connection, folder: Path, origin: Origin, base: str | None = None) -> str:
    """Stores a model and returns its version. A version stands for the same files for good."""
    version = read_config(folder).version
    if version in NICKNAMES or not re.fullmatch(r"\w[\w.-]{0,63}", version, re.ASCII):
        raise EarfulError(
            f"A model cannot be called {version[:80]!r}. Change `version` in {folder / CONFIG} "
            "to a name of up to 64 letters, digits, dots and hyphens."
        )
    lock_models(connection)
    known = read_models(connection).get(version)
    if known and known.checksum != checksum(folder):
        raise EarfulError(
            f"Another model is called {version} already, and a model never changes. "
            f"Give this one a new `version` in {folder / CONFIG}."
        )
    _record(connection, folder, origin, base)
    store_files(connection, version, _present(folder, FILES))
    return version


def activate(connection: Connection, settings: Settings, version: str, cause: Cause) -> bool:
    """False if it is live already. Workers follow once the transaction commits."""
    lock_models(connection)
    models, live = read_models(connection), live_version(connection)
    if version == live:
        return False
    _require_files(models[version])
    if live == bundled_version() and not models[live].stored:
        _record(connection, BUNDLED, "bundled")
        store_files(connection, live, _present(BUNDLED, FILES))
    record_activation(connection, version, cause)
    prune(connection, settings.keep_models)
    return True


def rollback_target(connection: Connection) -> str | None:
    models = read_models(connection)
    earlier = (models[version] for version in lineage(connection)[1:] if version in models)
    return next((model.version for model in earlier if is_at_hand(model)), None)


def needed(connection: Connection) -> set[str]:
    """The live model, rollback's target, and the models that their retraining starts from."""
    models = read_models(connection)
    versions = {live_version(connection), rollback_target(connection)} & models.keys()
    ends = [model for model in models.values() if model.version in versions]
    return {version for model in ends for version in (model.version, model.base) if version}


def prune(connection: Connection, spare: int) -> None:
    """Drops the files of all but the needed models and the `spare` most recent others."""
    kept = needed(connection)
    others = [m for m in read_models(connection).values() if m.stored and m.version not in kept]
    activated = {change.version: change.at for change in read_activations(connection)}
    others.sort(key=lambda model: activated.get(model.version, model.added_at), reverse=True)
    for model in others[spare:]:
        drop_files(connection, model.version)
        log.info("Pruned model %s, past `keep_models`.", model.version)


def introduce(connection: Connection) -> None:
    """For a command that only looks: gives a new database its first model, and switches none."""
    if not live_version(connection):
        lock_models(connection)
        _record(connection, BUNDLED, "bundled")


def settle(connection: Connection, settings: Settings) -> None:
    """Takes note of what a starting process brings: its bundled model, and the `model` setting."""
    lock_models(connection)
    models, live, mine = read_models(connection), live_version(connection), bundled_version()
    if mine not in models:
        _record(connection, BUNDLED, "bundled")
    if live in models and live != mine:
        if models[live].origin == "bundled" and not (mine in models and models[live].stored):
            record_activation(connection, mine, "upgrade")
            log.info("This earful's bundled model, %s, takes the place of %s.", mine, live)
        elif mine not in models:
            log.warning(
                "This earful brings a new bundled model, %s. Your own, %s, stays live. "
                "To switch: `earful models activate bundled`.",
                mine,
                live,
            )
    if settings.model:
        _follow_setting(connection, settings, Path(settings.model).expanduser())


def _follow_setting(connection: Connection, settings: Settings, folder: Path) -> None:
    """Only a change of the setting counts, or each start would undo retraining and rollbacks."""
    known = read_models(connection).get(read_config(folder).version)
    if known and known.named and known.checksum == checksum(folder):
        return
    load(folder, settings)
    version = add(connection, folder, "imported")
    mark_named(connection, version)
    if activate(connection, settings, version, "setting"):
        log.info("Model %s is live, since the `model` setting names it.", version)


def _require_files(model: Model) -> None:
    if not is_at_hand(model):
        raise EarfulError(
            f"Model {model.version} belongs to another release of earful."
            if model.origin == "bundled"
            else f"Model {model.version} is no longer kept. If you have its folder, import it."
        )


def require_new(folder: Path) -> None:
    if folder.exists():
        raise EarfulError(f"{folder} exists already. Name a new folder.")
    if not folder.parent.is_dir():
        raise EarfulError(f"There is no folder {folder.parent}.")


def unpack(connection: Connection, model: Model, folder: Path) -> None:
    """Writes the model's files to a new `folder`, and checks them."""
    _require_files(model)
    folder.mkdir()
    if model.version == bundled_version():
        for path in _present(BUNDLED, FILES):
            shutil.copyfile(path, folder / path.name)
        return
    fetch_files(connection, model.version, FILES, folder)
    if checksum(folder) != model.checksum:
        raise EarfulError(
            f"Model {model.version} is damaged in the database: its checksum is wrong. "
            "Import it again, or roll back."
        )


def sweep_cache(connection: Connection, settings: Settings) -> None:
    """Removes this machine's copies of models that the database no longer keeps."""
    if (root := settings.model_cache).exists():
        with locked(root / "lock"):
            kept = {_place(m) for m in read_models(connection).values() if m.stored}
            for folder in root.glob("*/"):
                if folder.name not in kept:
                    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def unpacked(connection: Connection, settings: Settings, model: Model) -> Iterator[Path]:
    """The model's folder in this machine's cache, which no other process touches meanwhile."""
    if model.version == bundled_version():
        yield BUNDLED
        return
    root = settings.model_cache
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    sweep_cache(connection, settings)
    with locked(root / "lock"):
        # A copy that was cut short, or has decayed since, fails this check too.
        if checksum(folder := root / _place(model)) != model.checksum:
            with suppress(FileNotFoundError):
                shutil.rmtree(folder)
            unpack(connection, model, folder)
        yield folder


def _place(model: Model) -> str:
    """Not the checksum itself: nothing that the database holds becomes a path."""
    return hashlib.sha256(model.checksum.encode()).hexdigest()[:16]
