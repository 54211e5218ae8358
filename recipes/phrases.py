"""Writes the phrases that name themes, from the gists and theme names of labelled points.

Usage: python recipes/phrases.py POINTS_FILE MODEL_FOLDER
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

import earful
from earful.model.labels.points import LEAVING, VAGUE, read_points
from earful.themes import matrix
from earful.themes.phrases import PHRASES, lemmas


def main(points_file, model):
    uses, praising, named, said = Counter(), Counter(), Counter(), Counter()
    for label in read_points(Path(points_file)).values():
        for point in label.points:
            quoted = lemmas(label.text[point.start : point.end])
            for phrase in {point.gist, point.theme} - {None, VAGUE, LEAVING}:
                text = phrase[0].upper() + phrase[1:]
                uses[text] += 1
                praising[text] += point.kind == "praise"
                named.update(lemmas(phrase))
                said.update(lemmas(phrase) & quoted)
    texts, words = sorted(filter(str.isascii, uses)), sorted(filter(str.isascii, named))
    np.savez_compressed(
        PHRASES,
        texts=np.array(texts, "S"),
        vectors=matrix(earful.load(model, "cpu").embed(texts)),
        uses=np.array([uses[text] for text in texts], np.uint16),
        praise=np.array([2 * praising[text] > uses[text] for text in texts]),
        words=np.array(words, "S"),
        # A rare word is taken to be literal until its points show otherwise.
        literalness=np.array(
            [(said[word] + 1.5) / (named[word] + 2) for word in words], np.float16
        ),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
