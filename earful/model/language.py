"""Tells text that is clearly not English from the rest."""

from functools import cache
from typing import Any

import pycld2

from earful.model.tokens import ADDRESS, may_hold_address

SAMPLE_CHARACTERS = 2000
# How likely English may be, against the likeliest language, in a text that is set aside: where
# both detectors name that language, and where they differ.
ODDS_IF_AGREED, ODDS_IF_NOT = 0.02, 0.002


@cache
def _second_detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def may_be_english(text: str) -> bool:
    """False only if two detectors rule English out: alone, each misjudges short English."""
    text = text[:SAMPLE_CHARACTERS]
    if may_hold_address(text):
        text = ADDRESS.sub(" ", text)
    if not text.isprintable():  # the first detector refuses control characters
        text = text.translate({ord(odd): " " for odd in set(text) if not odd.isprintable()})
    first = pycld2.detect(text, isPlainText=True, bestEffort=True)[2][0][1]
    if first == "en" or not any(map(str.isalpha, text)):
        return True
    ranking = _second_detector().rank(text.lower())
    second, chance = ranking[0]
    odds = ODDS_IF_AGREED if first.split("-")[0] == second else ODDS_IF_NOT
    return bool(dict(ranking)["en"] >= odds * chance)
