"""Writes the phrases that name themes, from the gists and theme names of labelled points.

Usage: python recipes/phrases.py MODEL_FOLDER POINTS_FILE...
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

import earful
from earful.model.labels.points import LEAVING, VAGUE, read_points
from earful.themes import matrix
from earful.themes.phrases import PHRASES, lemmas

# A phrase that stood for many training points is a general one, and gains this for each tenfold.
GENERALITY = 0.045
# The name of a whole theme is truer of many points than the gist of one.
THEME = 0.06
# The gist of a question or of a mixed verdict seldom says what is wrong.
UNDECIDED = 0.08


def main(model, *points_files):
    uses, praising, leaning, named, said = (Counter() for _ in range(5))
    for label in (x for path in points_files for x in read_points(Path(path)).values()):
        for point in label.points:
            quoted = lemmas(label.text[point.start : point.end])
            for phrase in {point.gist, point.theme} - {None, VAGUE, LEAVING}:
                text = phrase[0].upper() + phrase[1:]
                uses[text] += 1
                praising[text] += point.kind == "praise"
                leaning[text] += THEME * (phrase == point.theme)
                leaning[text] -= UNDECIDED * (point.kind in ("question", "mixed"))
                named.update(lemmas(phrase))
                said.update(lemmas(phrase) & quoted)
    texts, words = sorted(filter(str.isascii, uses)), sorted(filter(str.isascii, named))
    np.savez_compressed(
        PHRASES,
        texts=np.array(texts, "S"),
        vectors=matrix(earful.load(model, "cpu").embed(texts)),
        priors=np.array(
            [GENERALITY * np.log10(uses[t]) + leaning[t] / uses[t] for t in texts], np.float16
        ),
        praise=np.array([2 * praising[text] > uses[text] for text in texts]),
        words=np.array(words, "S"),
        # A rare word is taken to be literal until its points show otherwise.
        literalness=np.array(
            [(said[word] + 1.5) / (named[word] + 2) for word in words], np.float16
        ),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
