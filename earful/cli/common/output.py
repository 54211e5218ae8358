"""The file that `--output` names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from earful.cli.common.terminal import note


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """Overwrites nothing. After a failure it leaves no file, since half would pass for all."""
    with path.open("xb") as file:
        try:
            yield file
        except BaseException:
            path.unlink()
            raise
    note(f"Wrote {path}.")
