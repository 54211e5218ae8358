"""The systems that earful is timed against, in an environment of their own in the cache folder."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec
import rattler
from rattler.package_streaming import download_and_extract

from benchmarks.speed.bench import CACHE, made_once
from earful.model.cores import usable_cores
from earful.model.labels import read_labels
from tests.support.machine import DATA, program

HERE = Path(__file__).parent
PYTHON = CACHE / "peers/bin/python"
SPACY_MODEL = "spacy-model-en_core_web_sm ==3.8.0"
# SetFit is meant for a few labels.
SETFIT_TEXTS = 150


def _environment(folder: Path) -> None:
    uv = program("uv")
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, folder], check=True)
    wanted = ["-r", HERE / "requirements.txt"]
    subprocess.run([uv, "pip", "install", "-q", "-p", folder, *wanted], check=True)


async def _spacy_model(folder: Path) -> None:
    gateway = rattler.Gateway(cache_dir=CACHE / "conda")
    found = await gateway.query(["conda-forge"], ["noarch"], [SPACY_MODEL], recursive=False)
    await download_and_extract(rattler.Client(), found[0][0].url, folder)


def _call(*arguments: object, **options: Any) -> "subprocess.Popen[str]":
    quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1", "TQDM_DISABLE": "1"}
    return subprocess.Popen(
        [PYTHON, "-P", "-W", "ignore", HERE / "systems.py", *map(str, arguments)],
        env=os.environ | quiet | {"PYTHONPATH": str(CACHE / "spacy-model/site-packages")},
        text=True,
        **options,
    )


def _make(job: str, folder: Path, feed: object = None) -> None:
    process = _call(job, folder, stdin=subprocess.PIPE, stdout=sys.stderr)
    process.communicate(msgspec.json.encode(feed).decode())
    if process.returncode:
        raise RuntimeError(f"{job} failed")


def prepare() -> None:
    made_once("peers", _environment)
    made_once("spacy-model", lambda folder: asyncio.run(_spacy_model(folder)))
    made_once("tuned-bert", lambda folder: _make("tune", folder))
    labels = read_labels(DATA / "general/train.jsonl")[:SETFIT_TEXTS]
    made_once("setfit", lambda folder: _make("train", folder, labels))


def bertopic(collections: list[list[str]]) -> list[tuple[float, list[int]]]:
    """For each collection of texts, the seconds that it took and each text's topic, or -1."""
    made_once("peers", _environment)
    process = _call("bertopic", CACHE, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    answers, _ = process.communicate("".join(json.dumps(texts) + "\n" for texts in collections))
    return list(map(json.loads, answers.splitlines()))


class Peers(ExitStack):
    """A process that keeps them loaded, and sleeps between questions."""

    def __enter__(self) -> "Peers":
        made_once("peers", _environment)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = self.enter_context(_call("serve", CACHE, usable_cores(), **pipes))
        self.callback(self._process.kill)
        return self

    def ask(self, system: str, texts: list[str]) -> tuple[float, Any]:
        """The seconds that it took, and its aspects if it finds any."""
        print(json.dumps([system, texts]), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())
