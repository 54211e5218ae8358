"""Writes vectors from a spaCy model in GloVe's text format.

python benchmarks/spacy_vectors.py EN_CORE_WEB_MD runs/vectors.txt
python benchmarks/spacy_vectors.py EN_CORE_WEB_LG runs/full-vectors.txt

spaCy keeps its words in no order of frequency, so this writes those that the benchmarks use. It
needs spaCy, which earful does not install.
"""

import json
import re
import sys
from pathlib import Path

from spacy.vocab import Vocab

vocabulary = Vocab().from_disk(Path(sys.argv[1]) / "vocab")
words = {
    word
    for path in Path("data/benchmarks").glob("*/*.jsonl")
    for line in path.read_bytes().splitlines()
    for word in re.findall(r"\w+|\S", json.loads(line)["text"].lower())
}
with Path(sys.argv[2]).open("w", encoding="utf-8") as file:
    for word in filter(vocabulary.has_vector, sorted(words)):
        print(word, *(f"{number:.4g}" for number in vocabulary.get_vector(word)), file=file)
