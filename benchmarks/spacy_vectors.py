"""Writes the word vectors of spaCy's en_core_web_md in GloVe's text format.

python benchmarks/spacy_vectors.py MODEL_FOLDER runs/vectors.txt

It needs spaCy, which earful does not install.
"""

import sys
from itertools import islice
from pathlib import Path

from spacy.vocab import Vocab

WORDS = 100_000

vocabulary = Vocab().from_disk(Path(sys.argv[1]) / "vocab")
table = [" ".join(f"{number:.4g}" for number in row) for row in vocabulary.vectors.data.tolist()]
words = ((vocabulary.strings[key], row) for key, row in vocabulary.vectors.key2row.items())
with Path(sys.argv[2]).open("w", encoding="utf-8") as file:
    plain = ((word, row) for word, row in words if word.split() == [word.lower()])
    file.writelines(f"{word} {table[row]}\n" for word, row in islice(plain, WORDS))
