"""A tiny model that has never heard of cameras, and labels that tell it of them."""

import shutil
from random import Random

import msgspec
from msgspec.structs import replace

from earful.model.folder import read_config, write_config
from earful.types import Label
from tests.support.machine import ROOT
from tests.support.tiny import FILLER, THINGS, VERDICTS, label

TINY = ROOT / "tests/model/format-1"


def variant(folder, version, **changes):
    shutil.copytree(TINY, folder)
    write_config(folder, replace(read_config(TINY), version=version, **changes))
    return folder


def deaf(folder):
    """It finds nothing, so that the tiny model as it is makes a better candidate."""
    return variant(folder, "deaf", threshold=2.0)


def reviews(count, things=("camera", "camera", *THINGS), first=0):
    random, labels = Random(first), []
    for number in range(first, first + count):
        made = label(random.choice(things), random.choice([*VERDICTS]), FILLER * (number % 2))
        labels.append(msgspec.convert(made | {"text": f"{made['text']} {number}"}, Label))
    return labels


def with_shuffled_polarities(labels):
    polarities = [aspect.polarity for one in labels for aspect in one.aspects]
    Random(0).shuffle(polarities)
    return [
        Label(x.text, [replace(a, polarity=polarities.pop()) for a in x.aspects]) for x in labels
    ]
