"""How long a user waits for each command, and for the demo's first chart.

TEST_DATA=data python -m benchmarks.waiting
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright

import earful as package
from earful.model.labels import read_texts
from tests.support.cli import Earful
from tests.support.machine import DATA, program


def seconds(work: Callable[[], object], times: int = 1) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(times))


def first_chart(earful: Earful) -> float:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=program("chromium", "google-chrome")
        ).new_page()

        def wait() -> None:
            demo = earful.start("demo", "--no-browser", "--port", 0)
            page.goto(demo.stdout.readline().split()[1])
            page.wait_for_selector("#trend rect", state="attached")

        return seconds(wait)


def main() -> None:
    with tempfile.TemporaryDirectory() as name, closing(Earful(Path(name))) as earful:
        print(f"demo, first chart, from an empty data folder: {first_chart(earful):.1f} s")
        earful.close()
        print(
            f"analyze --text: {seconds(lambda: earful('analyze', '--text', 'Great food'), 5):.2f} s"
        )

        texts = read_texts(DATA / "general/train.jsonl")
        file = earful.write("many.jsonl", [{"text": text} for text in texts])
        earful("status")
        for label, work in {
            "Python": lambda: package.load().analyze(texts),
            "analyze": lambda: earful("analyze", file),
            "import": lambda: earful("import", file, "--source", "many"),
            "import again": lambda: earful("import", file, "--source", "many"),
        }.items():
            rate = len(texts) / seconds(work)
            print(f"{label}, {len(texts):,} comments, with its start: {rate:,.0f}/s")
        print(f"report: {seconds(lambda: earful('report'), 5):.2f} s")


if __name__ == "__main__":
    main()
