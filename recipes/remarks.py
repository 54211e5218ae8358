"""Turns the model-written remarks in `written/` into training texts with points.

They cover kinds of product that the labelled sets lack. In those files, `#` begins a product, `##`
a kind and a theme, and `=` a gist. Every other line is a remark.
Usage: python recipes/remarks.py FOLDER
"""

import sys
from collections import defaultdict
from pathlib import Path
from random import Random

from reactions import gist_lines, write_lines

WRITTEN = Path(__file__).with_name("written")
JOINTS = [". ", ". ", ". ", ", ", " and ", ". Also ", "\n"]


def read_remarks(path):
    """By product, each remark with its point."""
    remarks = defaultdict(list)
    for line in filter(None, map(str.strip, path.read_text(encoding="utf-8").splitlines())):
        mark, _, rest = line.partition(" ")
        if mark == "#":
            product = rest
        elif mark == "##":
            kind, _, theme = map(str.strip, rest.partition(":"))
        elif mark == "=":
            gist = rest
        else:
            remarks[product].append((line, {"kind": kind, "gist": gist, "theme": theme or None}))
    return remarks


def comments(product, remarks, random):
    """Each remark once, alone or beside others, as a customer would write them."""
    random.shuffle(remarks)
    while remarks:
        text, points = "", []
        for _ in range(min(random.choice([1, 1, 1, 2, 2, 3]), len(remarks))):
            words, point = remarks.pop()
            if text:
                text += " " if text[-1] in ".?!" else random.choice(JOINTS)
            points.append(point | {"start": len(text), "end": len(text + words.rstrip(".?!"))})
            text += words
        yield {"text": text, "product": product, "points": points}


def main(folder):
    random = Random(1)
    labels = [
        comment
        for path in sorted(WRITTEN.glob("*.txt"))
        for product, remarks in read_remarks(path).items()
        for comment in comments(product, remarks, random)
    ]
    write_lines(Path(folder, "remarks.jsonl"), labels)
    write_lines(
        Path(folder, "names.jsonl"), [x for x in gist_lines(labels) if x["text"][0].isupper()]
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
