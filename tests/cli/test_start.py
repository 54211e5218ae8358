"""Commands start quickly, because they import only what they use."""

import subprocess
import sys

import click
import pytest

from earful.cli.main import COMMANDS, earful, summary

SCRIPT = """
import sys
from earful.cli.main import earful
earful(sys.argv[1:], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""


def test_help_lists_each_command_with_its_own_words():
    for name in COMMANDS:
        own = earful.get_command(click.Context(earful), name).help
        assert summary(name)
        assert " ".join(own.split()).startswith(" ".join(summary(name).split()))


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        ("--help", {"sqlalchemy", "numpy"}),
        ("report --help", {"numpy", "alembic", "simplemma", "xlsxwriter", "httpx", "onnxruntime"}),
    ],
)
def test_slow_libraries_are_not_imported(words, unwanted):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *words.split()], capture_output=True, text=True, check=True
    )
    assert not unwanted & set(done.stderr.split())


def test_numpy_starts_no_threads_that_would_spin(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS")
    script = "from earful.cli.main import main; main(); import numpy, psutil\n"
    script += "print(psutil.Process().num_threads())"
    done = subprocess.run(
        [sys.executable, "-c", script, "--help"], capture_output=True, text=True, check=True
    )
    assert done.stdout.split()[-1] == "1"
