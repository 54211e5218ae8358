"""The name of a source, as a user typed it on the command line or in the dashboard."""

from earful.authors import plain_name
from earful.errors import EarfulError
from earful.types import MAX_SOURCE, storable


def source_name(typed: str) -> str:
    name: str = plain_name(storable(typed))
    if not 0 < len(name) <= MAX_SOURCE:
        raise EarfulError(f"A source's name has 1 to {MAX_SOURCE} characters.")
    return name
