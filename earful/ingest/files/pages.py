"""Finds the comments inside what an API answered: pages, wrappers, and products with reviews."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from earful.errors import EarfulError
from earful.ingest.fields import dig
from earful.ingest.files import names
from earful.ingest.files.table import Broken, Row, flatten
from earful.ingest.files.tweets import attach_referenced

# What APIs call their list of results, the likeliest first.
LIST_NAMES = (
    "data reviews comments items results statuses tweets posts responses tickets issues children "
    "hits entry entries records messages edges nodes value"
).split()
SAMPLE_ITEMS = 20
DEEPEST_LIST = 3
# Lists within a tweet whose objects have a `text` that is no reply.
_OF_A_TWEET = {"entities", "referenced", "includes"}

# The names of the lists to enter, one inside the other, to reach the comments.
Route = tuple[str, ...]
# A step for a table that is stored by column, as pandas writes it.
BY_COLUMN = "\0columns"


def _elements(value: Any) -> list[Any] | None:
    """Those of a list, or of an object that is keyed by its elements' ids."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or not all(isinstance(v, dict) for v in value.values()):
        return None
    keyed = all(any(map(str.isdigit, key)) for key in value)
    return list(value.values()) if value and keyed else None


def _lists(item: Any, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    if (elements := _elements(item)) is not None:
        yield prefix[:-1], elements
    elif isinstance(item, dict) and depth <= DEEPEST_LIST:
        for name, value in item.items():
            yield from _lists(value, f"{prefix}{name}.", depth + 1)


def _merge_play_comments(item: Row) -> Row:
    """Google Play's API lists a review's text and the developer's reply as its `comments`."""
    match item.get("comments"):
        case [{"userComment": dict(comment)}, *_]:
            return item | comment | {"comments": None}
    return item


def _own_text_rank(items: list[Any]) -> int | None:
    ranks = {
        names.text_rank(name)
        for item in items
        if isinstance(item, dict)
        for name, value in flatten(_merge_play_comments(item)).items()
        if isinstance(value, str)
    }
    return min((rank for rank in ranks if rank is not None), default=None)


def _is_by_column(item: Any) -> bool:
    if not isinstance(item, dict) or len(item) < 2:
        return False
    columns = [list(v.values()) if isinstance(v, dict) else v for v in item.values()]
    return (
        all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns)
        and all(key.isdigit() for v in item.values() if isinstance(v, dict) for key in v)
        and not any(isinstance(cell, dict) for column in columns for cell in column[:1])
    )


def _is_list_of_comments(name: str, elements: list[Any]) -> bool:
    is_play_review = any(dig(element, "userComment") for element in elements)
    named = name.casefold() in LIST_NAMES and not is_play_review
    return named and len(elements) > 1 and _own_text_rank(elements) in (0, 1)


def holds_texts(column: str, cell: Any) -> bool:
    """Whether a cell is a list of objects with texts of their own, such as replies."""
    if not isinstance(cell, list) or _OF_A_TWEET.intersection(names.words(column)):
        return False
    return _own_text_rank(cell[:SAMPLE_ITEMS]) in (0, 1)


def find_route(items: list[Any], depth: int = 0) -> Route:
    """The way from `items`, a file's first values, to its comments. Empty if they are those."""
    whole_file = len(items) == 1 and depth == 0
    if whole_file and _is_by_column(items[0]):
        return (BY_COLUMN,)
    found: dict[str, list[Any]] = defaultdict(list)
    for item in items:
        for name, elements in _lists(item):
            found[name] += elements[:SAMPLE_ITEMS]
    own = _own_text_rank([i for i in items if _elements(i) is None])
    # A file's only object may wrap its comments and also have a text, such as a note on the export.
    if whole_file and any(_is_list_of_comments(name, found[name]) for name in found):
        own = None
    if depth == DEEPEST_LIST or (own is not None and own < 2):
        return ()

    def likelihood(name: str) -> int:
        last = name.rpartition(".")[2].casefold()
        return LIST_NAMES.index(last) if last in LIST_NAMES else len(LIST_NAMES)

    routes: dict[str, Route] = {}
    for name, elements in found.items():
        known = likelihood(name) < len(LIST_NAMES) or not name
        if not elements or name.startswith("includes") or not (known or own is None or whole_file):
            continue
        further = find_route(elements[:SAMPLE_ITEMS], depth + 1)
        if isinstance(elements[0], str):
            holds_comments = known or names.text_rank(name) is not None
        else:
            holds_comments = bool(further) or _own_text_rank(elements) is not None
        if holds_comments or (isinstance(elements[0], dict) and whole_file and own is None):
            routes[name] = (name, *further)
    best = [name for name in routes if likelihood(name) == min(map(likelihood, routes))]
    if len(best) > 1:
        best = [name for name in best if _own_text_rank(found[name]) is not None] or best
    if len(best) > 1 and depth == 0:
        raise EarfulError(f"it holds several lists ({', '.join(best)}). Save one by itself.")
    return routes[best[0]] if best else ()


def _by_column(item: Row) -> list[Row]:
    columns = (v.values() if isinstance(v, dict) else v for v in item.values())
    return [dict(zip(item, cells, strict=True)) for cells in zip(*columns, strict=True)]


def _subject_fields(item: Row) -> Row:
    """What a product says of itself, for each of the reviews that it holds."""
    return {
        name: value
        for name, value in item.items()
        if isinstance(value, str) and names.rank("subject", names.bare(name))
    }


def follow_route(item: Any, route: Route) -> Iterator[Row | Broken]:
    if isinstance(item, Broken):
        yield item
    elif isinstance(item, str):
        yield {"text": item}
    elif route and isinstance(item, dict | list):
        if route[0] == BY_COLUMN:
            yield from map(flatten, _by_column(item))  # type: ignore[arg-type]
            return
        elements = dict(_lists(item)).get(route[0])
        if elements is None and isinstance(item, dict):
            # An answer with a single result may hold it bare, and a last page may hold none.
            inner = item.get(route[0])
            lone = [item] if _own_text_rank([item]) in (0, 1) else []
            elements = [inner] if isinstance(inner, dict) else lone
        inherited = {}
        if isinstance(item, dict):
            attach_referenced(item)
            inherited = _subject_fields(item)
        for element in elements or ():
            for row in follow_route(element, route[1:]):
                yield inherited | row if inherited and isinstance(row, dict) else row
    elif isinstance(item, dict):
        if "includes" in item:
            attach_referenced(item)
        yield flatten(_merge_play_comments(item) if "comments" in item else item)
    else:
        yield Broken("it is not a JSON object")
