"""Text search. No index on text is cheap enough to keep, so it reads the comments."""

import re
from typing import Any

from earful.errors import EarfulError
from earful.types import storable

LONGEST_SEARCH = 200


def text_test(search: str | None) -> tuple[str, dict[str, Any]]:
    """A condition that `text` holds every word, or "quoted phrase", in any case."""
    if len(search or "") > LONGEST_SEARCH:
        raise EarfulError(f"A search has at most {LONGEST_SEARCH} characters.")
    words = [a or b for a, b in re.findall(r'"([^"]+)"|(\S+)', storable(search or ""))]
    # Cases are spelt out, since a database in the C locale knows none beyond ASCII.
    patterns = {f"word{at}": "".join(map(_either_case, word)) for at, word in enumerate(words)}
    return " AND ".join(f"text ~ :{name}" for name in patterns) or "true", patterns


def _either_case(letter: str) -> str:
    forms = {letter, letter.lower(), letter.upper(), letter.upper().lower()}
    return "[" + "".join(f"\\U{ord(form):08x}" for form in sorted(forms) if len(form) == 1) + "]"
