"""Trains each recipe in recipes/comparison and prints the tables of docs/comparison.md.

python -m benchmarks.comparison [NAME...]

Each finished run is a line in comparison.jsonl, and is not run again. Remove a line to repeat it.
"""

import json
import shutil
import sys
from pathlib import Path
from statistics import mean, stdev

from msgspec.structs import replace

from earful.model.training.recipe import read_recipe

RECIPES = Path(__file__).parents[1] / "recipes" / "comparison"
RESULTS = Path(__file__).with_suffix(".jsonl")
TWITTER = Path("data/benchmarks/twitter/all.jsonl")


def seeds(name: str) -> range:
    return range(1, 4 if name.startswith("small-") else 2)


def finished() -> list[dict]:
    return list(map(json.loads, RESULTS.read_text().splitlines())) if RESULTS.exists() else []


def split_twitter() -> None:
    """It has ten folds and no splits. The first is the test, and the second the dev."""
    folder = Path("runs/twitter")
    folder.mkdir(parents=True, exist_ok=True)
    lines = TWITTER.read_text(encoding="utf-8").splitlines(keepends=True)
    for split, folds in ("test", [1]), ("dev", [2]), ("train", range(3, 11)):
        chosen = (line for line in lines if json.loads(line)["fold"] in folds)
        (folder / f"{split}.jsonl").write_text("".join(chosen), encoding="utf-8")


def run(name: str, seed: int) -> dict:
    from earful.model.training.run import train

    recipe = read_recipe(RECIPES / f"{name}.toml")
    recipe = replace(recipe, seed=seed, output=f"{recipe.output}-{seed}")
    counts = {}
    for split, scores in train(recipe):
        path = Path(split.path)
        right = round(scores.recall * scores.gold / 100)
        counts[f"{path.parent.name} {path.stem}"] = right, scores.predicted, scores.gold
    shutil.rmtree(recipe.output)
    return {"recipe": name, "seed": seed, "right, predicted, gold": counts}


def f1(result: dict, split: str, sets: list[str]) -> float:
    counts = [result["right, predicted, gold"][f"{name} {split}"] for name in sets]
    right, predicted, gold = map(sum, zip(*counts, strict=True))
    return 200 * right / (predicted + gold)


def report() -> None:
    print("| recipe | seeds | data | dev | test |\n|---|---|---|---|---|")
    for name in sorted({result["recipe"] for result in finished()}):
        results = [result for result in finished() if result["recipe"] == name]
        names = sorted({key.split()[0] for key in results[0]["right, predicted, gold"]})
        for sets in [names, *([one] for one in names if len(names) > 1)]:
            cells = []
            for split in "dev", "test":
                scores = [f1(result, split, sets) for result in results]
                cells.append(
                    f"{mean(scores):.1f}" + (f" ± {stdev(scores):.1f}" if scores[1:] else "")
                )
            print(f"| {name} | {len(results)} | {' + '.join(sets)} | {' | '.join(cells)} |")


def main(*names: str) -> None:
    for name in names or sorted(path.stem for path in RECIPES.glob("*.toml")):
        for seed in seeds(name):
            if not any((done["recipe"], done["seed"]) == (name, seed) for done in finished()):
                split_twitter()
                line = json.dumps(run(name, seed))
                with RESULTS.open("a") as file:
                    print(line, file=file)
    report()


if __name__ == "__main__":
    main(*sys.argv[1:])
