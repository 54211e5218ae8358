from datetime import UTC

import pytest

from earful.config import Settings
from earful.ingest.files.options import FileOptions
from earful.ingest.files.reader import open_comments
from earful.ingest.files.rows import Stamp
from earful.learning import registry
from earful.tasks.importing import import_file
from tests.support.trivial import TrivialAnalyzer


@pytest.fixture
def write(tmp_path):
    def write(content, name="file.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def read(write):
    def read(content, name="file.csv", zone=UTC, **options):
        with open_comments(str(write(content, name)), FileOptions(**options)) as file:
            return list(file.records(Stamp("s", zone)))

    return read


@pytest.fixture
def import_into(monkeypatch):
    """Imports a file with a trivial model, and gives the tally."""
    monkeypatch.setattr(registry, "Analyzer", TrivialAnalyzer)

    def run(engine, path, source="s", progress=None, **options):
        arguments = path, path.name, source, FileOptions(**options), progress
        return import_file(engine, Settings(), *arguments)

    return run
