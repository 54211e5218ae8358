"""Writes model-written training texts for what the labelled sets hold too little of.

These are verdicts given by an emoji, an emoticon or a hashtag, and gists read as texts, so that a
theme's description lands near its points. Usage: python recipes/reactions.py POINTS_FILE FOLDER
"""

import json
import sys
from collections import Counter
from pathlib import Path
from random import Random

COUNT = 7000
SIGNS = {
    "negative": "👎 👎 👎 😡 😡 🤬 😠 😤 🤮 🤢 💩 😒 😞 😢 😩 😫 😖 😣 🙄 😑 "
    "☹️ 🙁 😟 😕 💔 🗑️ 🚮 ❌ 🚫 ⛔ "
    "🤦 🤦‍♀️ 🤦‍♂️ 🖕 👿 😾 🥱 😴 🤡 😬 😔 😰 😓 😥 😿 📉 🐌 🐢 😵 🤯💢 👎🏽 👎🏻",
    "positive": "👍 👍 👍 😍 😍 🥰 ❤️ 💕 💖 💙 💚 💜 💛 🧡 ♥️ 😊 😀 😃 😄 "
    "😁 🙂 ☺️ 🤩 😋 🤤 👌 👏 🙌 💯 🔥 "
    "✨ 🌟 ⭐⭐⭐⭐⭐ 🏆 🥇 🎉 🥳 😎 🤗 😘 😻 ✅ 💪 🫶 🤌 🚀 🔝 👍🏽 👌🏻",
    "neutral": "😐 🤷 🤷‍♀️ 🤷‍♂️ 😶 🫤",
}
EMOTICONS = {
    "negative": ":( :( :-( :(( :'( >:( :/ :-/ -_- =( ): D: :[ </3 ;( :c T_T",
    "positive": ":) :) :-) :)) :D :-D =) (: ^_^ ^^ <3 <3 ;) :] =D \\o/",
    "neutral": ":| :-|",
}
# Hashtags that stand alone, and words that are joined to the thing judged.
TAGS = {
    "negative": "fail, epic fail, never again, not happy, not impressed, disappointed, rip off, "
    "waste of money, waste of time, useless, awful, terrible, worst ever, fed up, so annoying, "
    "not good, do better, unacceptable, scam, broken, frustrated, what a joke, not cool, avoid, "
    "rubbish, shame on you, not worth it, too slow, disgusting, nightmare, sort it out, fix it",
    "positive": "win, love it, so good, best ever, happy customer, impressed, awesome, amazing, "
    "highly recommend, well done, good job, five stars, nailed it, worth it, delicious, thank you, "
    "perfect, so happy, brilliant, top notch, game changer, obsessed, life saver, great job, yum",
}
ADJECTIVES = {
    "negative": "bad poor terrible awful worst horrible rubbish useless shocking lousy crappy",
    "positive": "great good best amazing awesome excellent fantastic perfect brilliant love",
}
BEFORE = ["", "", "", "", "the ", "the ", "their ", "this ", "that ", "your ", "the new ", "my "]
AFTER = ["", "", "", "", "", "", " today", " again", " here", " lately", " is", " was", "...", ":"]
LEAD_INS = ["just tried ", "so about ", "@user ", "@user ", "got ", "ok so ", "well, ", "saw "]
# These judge nothing, so that a sign or a hashtag alone does not come to mean a verdict.
BYSTANDERS = (
    "📱 ✈️ 🍕 ☕ 🚗 📦 🏨 💻 🎧 📷 ➡️ 👇 👀 🎮 🛒 #monday #travel #news #update #london #tech"
)
EVENTS = ["flew with them today", "ordered last night", "went there again", "just got back"]
EVENTS += ["called them this morning", "second visit this month", "@user", "stayed two nights"]
KINDS = {"negative": "complaint", "positive": "praise", "neutral": "mixed"}
GISTS = {"negative": "bad {}", "positive": "good {}", "neutral": "{} is so-so"}


def hashtag(words, random):
    return "#" + "".join(map(random.choice([str.lower, str.lower, str.title]), words.split()))


def reaction(polarity, random):
    form = random.random()
    if form < 0.25 and polarity in TAGS:
        return " " + hashtag(random.choice(TAGS[polarity].split(", ")), random)
    if form < 0.45:
        return " " + random.choice(EMOTICONS[polarity].split())
    signs = random.choices(SIGNS[polarity].split(), k=random.choice([1, 1, 1, 2]))
    return random.choice([" ", " ", ""]) + "".join(signs) * random.choice([1, 1, 1, 2, 3])


def add_verdict(line, thing, random):
    """Appends one judged thing to the line's text, with its aspect and its point."""
    (polarity,) = random.choices(list(KINDS), [10, 8, 1])
    start = len(line["text"])
    if random.random() < 0.12 and polarity in ADJECTIVES and thing.replace(" ", "").isalpha():
        tag = hashtag(f"{random.choice(ADJECTIVES[polarity].split())} {thing}", random)
        line["text"] += random.choice(["", f"{random.choice(EVENTS)} "])
        start, term = len(line["text"]), tag[-len(thing.replace(" ", "")) :]
        line["text"] += tag
        at = len(line["text"]) - len(term)
    else:
        line["text"] += random.choice(BEFORE)
        at, term = len(line["text"]), thing
        line["text"] += thing + random.choice(AFTER) + reaction(polarity, random)
    end, gist = len(line["text"]), GISTS[polarity].format(thing)
    line["aspects"].append({"start": at, "end": at + len(term), "term": term, "polarity": polarity})
    line["points"].append({"start": start, "end": end, "kind": KINDS[polarity], "gist": gist})


def written(things, random):
    line = {"text": random.choice([""] * 20 + LEAD_INS), "aspects": [], "points": []}
    form = random.random()
    if form < 0.07:
        line["text"] += f"{random.choice(things)} {random.choice(BYSTANDERS.split())}"
    elif form < 0.12:
        polarity = random.choice(["negative", "positive"])
        line["text"] = text = reaction(polarity, random).strip()
        line["points"] = [
            {"start": 0, "end": len(text), "kind": KINDS[polarity], "gist": "overall"}
        ]
    else:
        add_verdict(line, random.choice(things), random)
        while random.random() < 0.22:
            line["text"] += random.choice([" ", " ", ", ", " but ", ". "])
            add_verdict(line, random.choice(things), random)
    return line


def gist_lines(labels):
    """Each theme's name, and each gist that was given more than once."""
    points = [(label["product"], point) for label in labels for point in label["points"]]
    counts = Counter(point["gist"] for _, point in points)
    lines = {}
    for product, point in points:
        gist = point["gist"] if counts[point["gist"]] > 1 else None
        for text in filter(None, (point.get("theme"), gist)):
            whole = point | {"start": 0, "end": len(text), "gist": text}
            lines.setdefault(text, {"text": text, "product": product, "points": [whole]})
    return [line for text, line in lines.items() if text not in ("overall", "leaving")]


def write_lines(path, lines):
    text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    path.write_text(text, encoding="utf-8")


def main(points_file, folder):
    with open(points_file, encoding="utf-8") as file:  # noqa: PTH123
        labels = list(map(json.loads, file))
    terms = Counter(aspect["term"].lower() for label in labels for aspect in label["aspects"])
    things, random = [term for term, count in terms.items() if count >= 3], Random(1)
    reactions = [written(things, random) for _ in range(COUNT)]
    write_lines(Path(folder, "reactions.jsonl"), reactions)
    write_lines(Path(folder, "gists.jsonl"), gist_lines(labels))


if __name__ == "__main__":
    main(*sys.argv[1:])
