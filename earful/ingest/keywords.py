"""Finds whole words and phrases, at a cost that barely grows with their number."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

_WORD = re.compile(r"\w+")


def _fold(text: str) -> str:
    # The trade mark sign would become two more letters of the word before it.
    return unicodedata.normalize("NFKC", text.replace("™", " ")).casefold().replace("’", "'")


def _pattern(phrase: str) -> re.Pattern[str]:
    before = r"(?<!\w)" if _WORD.match(phrase[0]) else ""
    after = r"(?!\w)" if _WORD.match(phrase[-1]) else ""
    return re.compile(before + r"\s+".join(map(re.escape, phrase.split())) + after)


class Keywords:
    def __init__(self, phrases: Iterable[tuple[str, str]]) -> None:
        """Takes each phrase with the name to give when it is found."""
        # Each phrase is filed under its longest word, and is tried only on texts with that word.
        self._by_word: dict[str, list[tuple[int, re.Pattern[str], str]]] = defaultdict(list)
        for rank, (phrase, name) in enumerate(phrases):
            folded = _fold(phrase).strip()
            if not (words := _WORD.findall(folded)):
                raise ValueError(f"the keyword {phrase!r} has no letter or digit")
            self._by_word[max(words, key=len)].append((rank, _pattern(folded), name))
        self._words = frozenset(self._by_word)

    def find(self, text: str) -> str | None:
        """The name of the first phrase, in the order given, that `text` has."""
        text = _fold(text)
        words = self._words.intersection(_WORD.findall(text))
        candidates = sorted(entry for word in words for entry in self._by_word[word])
        return next((name for _, pattern, name in candidates if pattern.search(text)), None)
