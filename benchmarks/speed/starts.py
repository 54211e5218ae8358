"""How long each command takes to start, and what an idle `earful run` costs."""

import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.speed.bench import Bench, seconds, texts
from benchmarks.speed.interfaces import time_import
from benchmarks.speed.services import new_comments, service
from tests.support.cli import Earful
from tests.support.machine import program

COMMANDS = (
    "--help",
    "analyze --text Great",
    "report",
    "changes",
    "export",
    "sql VALUES(1)",
    "status",
    "rejects",
    "sources",
    "labels export",
    "models list",
    "rescore",
)


def _first_chart(commands: Earful) -> float:
    with sync_playwright() as playwright:
        path = program("chromium", "google-chrome")
        page = playwright.chromium.launch(executable_path=path).new_page()

        def wait() -> None:
            demo = commands.start("demo", "--no-browser", "--port", 0)
            page.goto(demo.stdout.readline().split()[1])
            page.wait_for_selector("#ranking tbody tr")

        return seconds(wait)


def measure(bench: Bench) -> None:
    times = bench.size(3, 1)
    bench.table("starts", "`earful …`", "seconds")
    with bench.machine() as (commands, engine):
        time_import(commands, engine, new_comments(texts(100)))
        for line in COMMANDS:
            with bench.surviving(line):
                taken = seconds(lambda line=line: commands(*line.split()), times)
                bench.row(f"`{line}`", f"{taken:.2f}")
        for role in ("web", "run"):
            taken = seconds(lambda role=role: commands.start(role, "--port", 0).stdout.readline())
            bench.row(f"`{role}`, until it listens", f"{taken:.2f}")
    with tempfile.TemporaryDirectory() as name, closing(bench.commands(Path(name))) as commands:
        bench.row("`report`, making the database", f"{seconds(lambda: commands('report')):.2f}")
        taken = seconds(lambda: commands("report"), times)
        bench.row("`report`, starting and stopping the database", f"{taken:.2f}")
        bench.row("`demo`, from nothing to its first chart", f"{_first_chart(commands):.2f}")


def _cpu_seconds(*processes: psutil.Process) -> float:
    """With their children, living or not."""
    total = 0.0
    for process in (*processes, *(child for p in processes for child in p.children(True))):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def measure_idle(bench: Bench) -> None:
    duration = bench.size(30, 6)
    with service(bench) as running:
        home = Path(running.commands.variables["EARFUL_HOME"])
        server = int(next(home.rglob("postmaster.pid")).read_text().split()[0])
        processes = psutil.Process(running.process.pid), psutil.Process(server)
        time.sleep(3)
        before = _cpu_seconds(*processes)
        time.sleep(duration)
        share = (_cpu_seconds(*processes) - before) / duration
    bench.floors("idle")
    bench.at_most("An idle `earful run` and its database, of a core", share, 0.02, "{:.1%}")
