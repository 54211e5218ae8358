"""No container engine is needed: the file's own commands and variables run as plain processes."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial

import pytest

from tests.support.cli import Earful
from tests.support.kafka import COMPOSE
from tests.support.machine import ROOT, answer, free_port, wait_for

SECRETS = {"POSTGRES_PASSWORD": "one", "EARFUL_WEB_PASSWORD": "a long enough password"}
ROLES = ("collect", "worker", "scheduler", "web")


def succeeds(*command):
    return subprocess.run(command, capture_output=True).returncode == 0


def compose_config(**variables):
    commands = (["docker", "compose"], ["docker-compose"])
    command = next((c for c in commands if shutil.which(c[0]) and succeeds(*c, "version")), None)
    if not command:
        pytest.skip("docker compose is not installed")
    command += ["-f", ROOT / "deploy/compose.yaml", "--env-file", os.devnull]
    command += ["--profile", "gpu", "config", "--format", "json"]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_compose_accepts_the_file_but_not_without_passwords():
    services = json.loads(compose_config(**SECRETS).stdout)["services"]
    assert set(services) == {*ROLES, "worker-gpu", "kafka", "postgres"}
    assert [port["host_ip"] for s in services.values() for port in s.get("ports", [])] == [
        "127.0.0.1"
    ]
    for missing in SECRETS:
        assert missing in compose_config(**SECRETS | {missing: ""}).stderr


def test_no_two_services_build_the_same_tag():
    built = {name: s for name, s in COMPOSE["services"].items() if "build" in s}
    assert len({s.get("image", name) for name, s in built.items()}) == len(built) == 5


@pytest.mark.kafka
def test_every_role_runs_and_is_healthy_as_the_file_starts_it(on_kafka, request):
    shutil.copy(ROOT / "deploy/earful.toml", on_kafka.folder)
    web_port, checks = free_port(), []
    for role in ROLES:
        service, port = COMPOSE["services"][role], str(free_port())
        # Only the addresses differ: here all share one machine.
        here = (
            on_kafka.variables
            | SECRETS
            | {"EARFUL_METRICS_PORT": port, "EARFUL_WEB_PORT": str(web_port)}
        )
        runner = Earful(on_kafka.folder, **service["environment"] | here)
        request.addfinalizer(runner.close)
        runner.start(*service["command"])
        _, python, *check = service["healthcheck"]["test"]
        assert python == "python"
        checks.append(
            [part.replace(service["environment"]["EARFUL_METRICS_PORT"], port) for part in check]
        )
    for check in checks:
        wait_for(partial(succeeds, sys.executable, *check))

    on_kafka("import", on_kafka.write("a.txt", "Great camera"), "--source", "s")
    assert wait_for(lambda: on_kafka.json("report"))[0]["topic"] == "camera"
    assert answer(f"http://127.0.0.1:{web_port}/api/overview").status_code == 401
