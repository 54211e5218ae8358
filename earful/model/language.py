"""Tells text that is clearly not English from the rest."""

from functools import cache
from typing import Any

from earful.model.tokens import ADDRESS, may_hold_address

SAMPLE_CHARACTERS = 2000
# A text is set aside when English is less than this likely, relative to the likeliest language.
# The detector often ranks another language first for short English, but seldom by this much.
LEAST_ODDS = 0.004
# A few words without accents, such as the name of a dish, mislead it more.
SHORT_CHARACTERS, LEAST_ODDS_IF_SHORT = 20, 0.001

# Frequent in English and rare elsewhere. A text in which they make up this share of the words is
# taken for English without asking the detector, which takes ten times as long.
FUNCTION_WORDS = frozenset(
    """
    about and are because been but can't could does don't from have how it it's its just not only
    our should than that the their there they this very were what when which with would you your
    """.split()
)
LEAST_SHARE = 0.1


@cache
def _detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _plainly_english(text: str) -> bool:
    words = text.split()
    found = sum(map(FUNCTION_WORDS.__contains__, words))
    # Scripts that use no spaces make a few words out of a long text.
    mostly_ascii = len(text.encode(errors="replace")) < 1.2 * len(text)
    return mostly_ascii and found >= LEAST_SHARE * len(words)


def may_be_english(text: str) -> bool:
    text = text[:SAMPLE_CHARACTERS].lower()
    if may_hold_address(text):
        text = ADDRESS.sub(" ", text)
    if _plainly_english(text) or not any(map(str.isalpha, text)):
        return True
    text = " ".join(text.split())
    ranking = _detector().rank(text)
    short = len(text) <= SHORT_CHARACTERS and text.isascii()
    least = LEAST_ODDS_IF_SHORT if short else LEAST_ODDS
    return bool(dict(ranking)["en"] >= least * ranking[0][1])
