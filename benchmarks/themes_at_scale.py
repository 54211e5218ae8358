"""Finding themes, and counting history again after an edit, while live comments keep arriving.

python -m benchmarks.themes_at_scale FOLDER [COMMENTS] [DAYS]

The database in FOLDER is filled on the first run, as `benchmarks.year` describes, and kept.
"""

import sys
from pathlib import Path

from sqlalchemy import Engine

from benchmarks.year import milliseconds, open_year, timed_beside_a_live_feed, vacuum
from earful.learning.themes import recount, update_themes
from earful.storage.queries.filters import Filter
from earful.storage.themes import edits
from earful.storage.themes.catalog import comments_read, list_themes
from earful.storage.themes.counts import ranked_themes
from earful.storage.topics.editing import changing_rules


def find_themes(engine: Engine) -> None:
    with timed_beside_a_live_feed(engine, "Finding themes, and counting history"):
        update_themes(engine, force=True)
    with engine.connect() as connection:
        print(f"{comments_read(connection):,} comments, {len(list_themes(connection))} themes")
    print(f"The job when nothing is due: {milliseconds(lambda: update_themes(engine)):.0f} ms")


def split_a_theme(engine: Engine) -> None:
    with engine.connect() as connection:
        largest = ranked_themes(connection, Filter(), quotes=False).problems[0]
    with timed_beside_a_live_feed(engine, f"Splitting a theme of {largest.comments:,} comments"):
        with engine.begin() as connection:
            edits.split(connection, largest.id)
        recount(engine)


def merge_topics(engine: Engine) -> None:
    with (
        timed_beside_a_live_feed(engine, "Merging the second largest topic into the largest"),
        engine.begin() as connection,
        changing_rules(connection) as rules,
    ):
        rules.merge(["topic2"], "topic1")


def main(folder: Path, *size: int) -> None:
    with open_year(folder, *size) as engine:
        find_themes(engine)
        split_a_theme(engine)
        merge_topics(engine)
        vacuum(engine)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *map(int, sys.argv[2:]))
