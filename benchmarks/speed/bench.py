"""What the parts share: the texts, the sizes, the cache, and the tables that they print."""

import shutil
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from random import Random
from statistics import median

import platformdirs
import pytest
from sqlalchemy import Engine

import earful
from earful.config import Settings
from earful.model.analyzer import Analyzer
from earful.model.labels import read_texts
from earful.storage.database import open_database
from tests.support.cli import Earful
from tests.support.machine import DATA, ROOT

CACHE = platformdirs.user_cache_path("earful-benchmarks")
SETS = ("general", "benchmarks/laptop14", "benchmarks/rest14")
TEXTS_A_REVIEW = 20
TOKEN = "only-for-the-benchmark"


def made_once(name: str, make: Callable[[Path], object]) -> Path:
    folder, mark = CACHE / name, CACHE / f"{name}.done"
    if not (mark.exists() and folder.exists()):
        print(f"Making {folder}, once.", file=sys.stderr)
        mark.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        mark.touch()
    return folder


@cache
def _test_texts() -> list[str]:
    found = [text for name in SETS for text in read_texts(DATA / name / "test.jsonl")]
    Random(1).shuffle(found)
    return found


def texts(count: int) -> list[str]:
    """A repeat gets another space at its end, since a worker scores equal texts once."""
    pool = _test_texts()
    return [pool[at % len(pool)] + " " * (at // len(pool)) for at in range(count)]


def reviews(count: int) -> list[str]:
    parts = texts(count * TEXTS_A_REVIEW)
    return [" ".join(parts[at::count]) for at in range(count)]


def seconds(work: Callable[[], object], times: int = 1) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return median(once() for _ in range(times))


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


@dataclass
class Bench:
    quick: bool
    model: str | None
    # Comments a second, for the parts that come later.
    rates: dict[str, float] = field(default_factory=dict)
    missed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    @cached_property
    def analyzer(self) -> Analyzer:
        analyzer = earful.load(self.model, "cpu")
        analyzer.analyze([*texts(50), "Muy buena aplicación"])  # which loads the language detector
        return analyzer

    @property
    def many(self) -> int:
        return self.size(12_000, 400)

    @property
    def bare(self) -> float:
        """The analyzer's rate, with many texts in one call."""
        if "bare" not in self.rates:
            analyzer, batch = self.analyzer, texts(self.many)
            self.rates["bare"] = len(batch) / seconds(lambda: analyzer.analyze(batch))
        return self.rates["bare"]

    @contextmanager
    def surviving(self, name: str) -> Iterator[None]:
        try:
            yield
        except (
            Exception,
            pytest.skip.Exception,
            pytest.fail.Exception,
        ):  # as for a missing program
            traceback.print_exc()
            self.failed.append(name)

    def table(self, name: str, *header: str) -> None:
        print(f"\n{name}")
        self.row(*header)
        self.row(*["---"] * len(header))

    def floors(self, name: str) -> None:
        self.table(name, "", "measured", "floor")

    def row(self, *cells: object) -> None:
        print(row(*cells), flush=True)

    def judge(self, what: str, met: bool, floor: str) -> str:
        if not met:
            self.missed.append(what)
        return f"{floor}: {'met' if met else '**missed**'}"

    def at_least(self, what: str, value: float, floor: float, form: str) -> None:
        self.row(what, form.format(value), self.judge(what, value >= floor, form.format(floor)))

    def at_most(self, what: str, value: float, limit: float, form: str) -> None:
        verdict = self.judge(what, value <= limit, f"at most {form.format(limit)}")
        self.row(what, form.format(value), verdict)

    def commands(self, folder: Path, **variables: str) -> Earful:
        model = {"EARFUL_MODEL": str(Path(self.model).resolve())} if self.model else {}
        fixed = {"PYTHONPATH": str(ROOT), "EARFUL_DEVICE": "cpu", "EARFUL_API_TOKEN": TOKEN}
        return Earful(folder, **fixed | model | variables)

    @contextmanager
    def machine(self, **variables: str) -> Iterator[tuple[Earful, Engine]]:
        """A new data folder, with its database running."""
        with tempfile.TemporaryDirectory() as name:
            commands = self.commands(Path(name), **variables)
            settings = Settings(home=commands.variables["EARFUL_HOME"])
            with open_database(settings) as engine, closing(commands):
                yield commands, engine
