import pytest

from earful.config import Settings
from earful.learning import registry, supervise
from earful.storage.learning.labels import save_labels
from tests.retraining.common import deaf, reviews
from tests.support.tiny import THINGS


@pytest.fixture(autouse=True)
def equal_priority(monkeypatch):
    """On a loaded machine a training that gives way would hardly move."""
    monkeypatch.setattr(supervise, "NICENESS", 0)


@pytest.fixture
def settings(tmp_path, database_url):
    return Settings(home=str(tmp_path / "home"), database_url=database_url, device="cpu")


@pytest.fixture
def go_live(engine, settings):
    def activate(folder):
        with engine.begin() as connection:
            registry.settle(connection, settings)
            version = registry.add(connection, folder, "imported")
            registry.activate(connection, settings, version, "command")
        return version

    return activate


@pytest.fixture
def staged(engine, go_live, tmp_path, monkeypatch):
    """A poor live model, enough labels, and a training that hands back a good one at once."""
    monkeypatch.setattr(supervise, "MODULE", "tests.retraining.staged")
    go_live(deaf(tmp_path / "deaf"))
    save_labels(engine, "shop", reviews(150, THINGS))
