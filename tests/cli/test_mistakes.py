"""A user's mistake gives one clear line, never a traceback."""

import socket
import tomllib

import pytest

from tests.support.machine import free_port


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["analyze", "missing.csv"], "missing.csv: No such file"),
        (["analyze", "."], "directory"),
        (["analyze", "--text", "x", "--domain", "cars"], "general"),
        (["analyze", "--text", "x", "--model", "."], "not an earful model"),
        (["import", "missing.csv"], "--source"),
        (["report", "--since", "03/04/2026"], "2026-03-01"),
        (["report", "--since", "2026-03-02", "--until", "2026-03-01"], "empty"),
        (["sql", "SELECT nothing FROM nowhere"], "nowhere"),
        (["train", "missing.toml"], "missing.toml"),
        (["--config", "missing.toml", "status"], "missing.toml"),
        (["reprot"], "reprot"),
    ],
)
def test_in_a_command(earful, arguments, says):
    assert says in earful.error(*arguments)


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ('time_zome = "UTC"', "time_zome"),
        ('[sources.s]\ndomian = "general"', "domian"),
        ('time_zone = "Mars/Olympus"', "Mars/Olympus"),
        ("time_zone = UTC", "line 1"),
    ],
)
def test_in_the_settings(earful, settings, says):
    earful.write("earful.toml", settings)
    assert says in earful.error("status")


def test_in_a_variable(earful):
    earful.variables["EARFUL_DATABSE_URL"] = "x"
    assert "EARFUL_DATABASE_URL" in earful.error("status")


@pytest.mark.parametrize(
    "start", ["postgres://me:s3cret", "mysql://me:s3cret", "postgres://me:a@s3cret"]
)
def test_a_wrong_database_is_named_without_its_password(earful, start):
    earful.variables["EARFUL_DATABASE_URL"] = f"{start}@127.0.0.1:{free_port()}/x"
    problem = earful.error("status")
    assert "database" in problem
    assert "s3cret" not in problem


def test_a_port_in_use(earful):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in earful.error("run", "--port", taken.getsockname()[1])


def test_init_writes_settings_that_load_and_overwrites_none(earful):
    earful.variables["TZ"] = "Europe/Paris"
    earful("init")
    assert tomllib.loads((earful.folder / "earful.toml").read_text()) == {
        "time_zone": "Europe/Paris"
    }
    assert earful.json("status")["time_zone"] == "Europe/Paris"
    assert "exists" in earful.error("init")
