"""How well the themes of `earful import`, with no settings, match those of an analyst.

TEST_DATA=data python -m benchmarks.theme_quality dev|test|bertopic|slices|shared|speed ...
"""

import gzip
import json
import resource
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain, product
from pathlib import Path
from statistics import mean

from benchmarks.speed.bench import seconds
from benchmarks.speed.peers import bertopic
from tests.support.cli import Earful
from tests.support.machine import DATA

ANALYSTS_THEMES, OUR_THEMES = 10, 20
SLICES = 10
MANY = 100_000
POINTS = "SELECT source, comment_id, kind, theme FROM reporting.points WHERE kind <> 'praise'"

Members = dict[object, set[str]]


def lines(path: Path) -> list[dict]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return list(map(json.loads, file))


def products(split: str) -> dict[str, tuple[list[dict], list[dict]]]:
    """By name, a product's comments and its labels."""
    return {
        name: (lines(path.with_name(f"{name}.jsonl")), lines(path))
        for path in sorted((DATA / "products" / split).glob("*.labels.jsonl"))
        for name in [path.name.split(".")[0]]
    }


def largest(pairs: list[tuple[object, str]], count: int) -> Members:
    members: Members = defaultdict(set)
    for theme, comment in pairs:
        if theme is not None:
            members[theme].add(comment)
    order = sorted(members, key=lambda theme: (-len(members[theme]), str(theme)))
    return {theme: members[theme] for theme in order[:count]}


def theme_score(labels: list[dict], found: list[tuple[object, str]]) -> float:
    """The mean F1 of the analyst's largest problems, each paired with one of ours, best first."""
    points = [(p, label["id"]) for label in labels for p in label["points"]]
    problems = [(p.get("theme"), comment) for p, comment in points if p["kind"] != "praise"]
    labelled = {label["id"] for label in labels}
    theirs = largest(problems, ANALYSTS_THEMES)
    ours = largest([pair for pair in found if pair[1] in labelled], OUR_THEMES)
    f1 = {
        (a, b): 2 * len(theirs[a] & ours[b]) / (len(theirs[a]) + len(ours[b]))
        for a, b in product(theirs, ours)
    }
    total = 0.0
    while f1:
        best = max(f1, key=f1.__getitem__)
        total += f1[best]
        f1 = {
            pair: value for pair, value in f1.items() if pair[0] != best[0] and pair[1] != best[1]
        }
    return 100 * total / len(theirs)


@contextmanager
def new_database() -> Iterator[Earful]:
    with tempfile.TemporaryDirectory() as folder, closing(Earful(Path(folder))) as earful:
        yield earful


def imported(parts: list[tuple[str, list[dict]]]) -> list[dict]:
    """The problem points after importing each part, in turn, under its source."""
    with new_database() as earful:
        for source, comments in parts:
            earful("import", earful.write("part.jsonl", comments), "--source", source)
        return earful.json("sql", POINTS)


def report(title: str, scores: dict[str, float]) -> None:
    each = ", ".join(f"{name} {score:.1f}" for name, score in scores.items())
    print(f"{title}: {mean(scores.values()):.1f} ({each})", flush=True)


def score(labels: list[dict], points: list[dict]) -> float:
    return theme_score(labels, [(point["theme"], point["comment_id"]) for point in points])


def alone(split: str) -> None:
    scores, complaining, found = {}, set(), set()
    for name, (comments, labels) in products(split).items():
        points = imported([(name, comments)])
        scores[name] = score(labels, points)
        complaining |= {x["id"] for x in labels for p in x["points"] if p["kind"] == "complaint"}
        ours = {point["comment_id"] for point in points if point["kind"] == "complaint"}
        found |= ours & {label["id"] for label in labels}
    report(f"Theme score on {split}", scores)
    both = len(complaining & found)
    recall, precision = both / len(complaining), both / len(found)
    print(f"Complaining comments: recall {recall:.1%}, precision {precision:.1%}")


def with_bertopic() -> None:
    test = products("test")
    runs = bertopic([[comment["text"] for comment in comments] for comments, _ in test.values()])
    scores = {}
    for (name, (comments, labels)), (_, topics) in zip(test.items(), runs, strict=True):
        pairs = zip(topics, (comment["id"] for comment in comments), strict=True)
        scores[name] = theme_score(labels, [pair for pair in pairs if pair[0] >= 0])
    report("BERTopic's theme score on test", scores)


def in_slices() -> None:
    scores = {}
    for name, (comments, labels) in products("dev").items():
        size = -(-len(comments) // SLICES)
        parts = [(name, comments[low : low + size]) for low in range(0, len(comments), size)]
        scores[name] = score(labels, imported(parts))
    report(f"Theme score on dev, in {SLICES} slices", scores)


def in_one_database() -> None:
    dev = products("dev")
    points = imported([(name, comments) for name, (comments, _) in dev.items()])
    report(
        "Theme score on dev, in one database", {n: score(x, points) for n, (_, x) in dev.items()}
    )


def speed() -> None:
    files = (
        DATA / "unlabelled" / f"{name}.jsonl.gz" for name in ("app", "twitter_brands", "products")
    )
    texts = [line["text"] for line in chain.from_iterable(map(lines, files))][:MANY]
    with new_database() as earful:
        file = earful.write("many.jsonl", [{"text": text} for text in texts])
        ours = seconds(lambda: (earful("import", file, "--source", "many"), earful("themes")))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(
        f"{len(texts):,} comments from a file to themes: {ours:.0f} s, at most {peak:.0f} MB",
        flush=True,
    )
    ((theirs, _),) = bertopic([texts])
    print(f"BERTopic: {theirs:.0f} s, so earful takes {ours / theirs:.2f} of its time")


PARTS = {
    "dev": lambda: alone("dev"),
    "test": lambda: alone("test"),
    "bertopic": with_bertopic,
    "slices": in_slices,
    "shared": in_one_database,
    "speed": speed,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
