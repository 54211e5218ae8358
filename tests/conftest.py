import itertools
import os

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import earful as package
from earful.cli.main import earful as command_line
from earful.config import Settings
from earful.storage.database import open_database
from tests.support.browser import DESKTOP, chromium, watched_page
from tests.support.cli import Earful
from tests.support.database import create_database, drop_database
from tests.support.kafka import Broker

# A developer's own settings must not lead a test to a real database.
for variable in [name for name in os.environ if name.startswith("EARFUL_")]:
    del os.environ[variable]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

_numbers = itertools.count()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One real PostgreSQL for the tests of this process. Those that crash one start their own."""
    with open_database(Settings(home=str(tmp_path_factory.mktemp("server")))) as engine:
        server = engine.execution_options(isolation_level="AUTOCOMMIT")
        with server.connect() as connection:
            connection.exec_driver_sql("ALTER SYSTEM SET fsync = off")
            connection.exec_driver_sql("SELECT pg_reload_conf()")
        yield server


@pytest.fixture(scope="session")
def migrated(server):
    """The name of a database to copy, since that is much quicker than migrating another."""
    with open_database(Settings(database_url=create_database(server, "migrated"))):
        return "migrated"


@pytest.fixture
def new_database(server):
    """Makes an empty database, and returns its URL."""
    names = []

    def create(template="template1"):
        names.append(f"test_{next(_numbers)}")
        return create_database(server, names[-1], template)

    yield create
    for name in names:
        drop_database(server, name)


@pytest.fixture
def database_url(request, new_database):
    """Without any tables, unless the test also uses `engine`."""
    if "engine" in request.fixturenames:
        return new_database(request.getfixturevalue("migrated"))
    return new_database()


@pytest.fixture
def engine(database_url):
    with open_database(Settings(database_url=database_url)) as engine:
        yield engine


@pytest.fixture
def earful(tmp_path, database_url):
    """The command line, on the database of `engine`."""
    runner = Earful(tmp_path, EARFUL_DATABASE_URL=database_url)
    yield runner
    runner.close()


@pytest.fixture
def inline(tmp_path, database_url, monkeypatch):
    """The command line in this process, on the database of `engine`. A mistake is raised."""
    monkeypatch.chdir(tmp_path)
    runner = CliRunner(
        env={"EARFUL_HOME": str(tmp_path / "home"), "EARFUL_DATABASE_URL": database_url}
    )
    return lambda *words: runner.invoke(command_line, [*map(str, words)], catch_exceptions=False)


@pytest.fixture
def embedded(tmp_path):
    """The command line with no settings, so with a server of its own."""
    runner = Earful(tmp_path)
    yield runner
    runner.close()


@pytest.fixture(scope="session")
def analyzer():
    return package.load(device="cpu")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched_page(browser, **DESKTOP) as page:
        yield page


@pytest.fixture(scope="session")
def kafka_broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture
def kafka_settings(kafka_broker, database_url):
    """Topics and groups of the test's own."""
    return Settings(
        database_url=database_url,
        kafka_servers=kafka_broker.address,
        kafka_prefix=f"test{next(_numbers)}",
        kafka_partitions=3,
    )


@pytest.fixture
def on_kafka(earful, kafka_settings):
    """The command line, with those settings."""
    for name in ("kafka_servers", "kafka_prefix", "kafka_partitions"):
        earful.variables[f"EARFUL_{name.upper()}"] = str(getattr(kafka_settings, name))
    return earful
