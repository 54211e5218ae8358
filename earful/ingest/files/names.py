"""What the names of columns say. Patterns match a name in lower case, without its separators."""

import re
from collections.abc import Sequence
from functools import lru_cache

# Words for a comment, which a column's name may add to the word for its role: `review_date`.
ITEM = "(?:review|comment|tweet|post|message|feedback|response|ticket|status|item|complaint)"
ABOUT = "(?:user|customer|consumer|verified|full|raw|original|your|my|open|additional|rendered)"
BODY = "(?:text|content|body|verbatim|narrative)"
TIME = "(?:date|time|datetime|timestamp|tstamp|ts|epoch)"
TIME_SUFFIX = f"(?:at|on|and|{TIME}|utc|gmt|iso|unix|ms|millis|sinceepoch|parsed)*"
WRITTEN = (
    "(?:created?|creation|post(?:ed)?|pub(?:lish(?:ed)?|lication)?|submit(?:ted)?|submission"
    "|written|reviewed)"
)
PERSON = (
    "(?:author|user|reviewer|customer|commenter|requester|reporter|submitter|caller|consumer|from)"
)
THING = (
    "(?:product|app|application|package|game|hotel|restaurant|airline|brand|business|place"
    "|property|listing|movie|film|book|course|drug|clothing|branch|company|firm)"
)

# For each role, patterns of which an earlier outranks a later.
PATTERNS = {
    "text": [
        "text|fulltext|textoriginal",
        f"(?:{ITEM}|{ABOUT})*{BODY}s?|{ITEM}{ABOUT}?(?:description|comments?|{BODY})|selftext"
        f"|{ABOUT}?(?:review|comment|tweet|feedback)s?|textdisplay|{ITEM}full"
        # Bare `remarks` are as often the notes of staff.
        f"|{ABOUT}remarks?",
        f"{ABOUT}?(?:description|message|response|post|ticket|complaint)s?",
    ],
    "title": [
        f"{ITEM}+(?:title|headline|heading|header|summary)",
        "summary|headline",
        "title|shortdescription",
    ],
    "id": [
        "idstr",
        "(?:review|comment|tweet|message|feedback|response|recommendation)id",
        "id",
        "(?:post|status|ticket|complaint|respondent|submission|case|issue)(?:id|number)"
        "|cid|uuid|guid|issuekey",
    ],
    "created_at": [
        "createdat",
        f"{ITEM}?{TIME}?{WRITTEN}(?<!post){TIME_SUFFIX}",
        f"(?:survey)?{ITEM}?date(?:time)?(?:utc)?|date(?:of)?{ITEM}",
        f"(?:unix)?{ITEM}?{TIME}{TIME_SUFFIX}|at|day",
        f"{ITEM}?{TIME}?(?:recorded|received|added|opened|sent){TIME_SUFFIX}",
        f"{TIME}?(?:end(?:ed)?|finish(?:ed)?|complet(?:ed|ion)){TIME_SUFFIX}",
        f"{TIME}?start(?:ed)?{TIME_SUFFIX}",
    ],
    "revised_at": [
        "revisedat",
        f"{ITEM}?{TIME}?(?:last)?(?:updated?|modified|modification|edited){TIME_SUFFIX}",
    ],
    "clock": [f"{ITEM}?{WRITTEN}?time"],
    "rating": [
        f"(?:review|reviewer|user|customer|your)(?:rating|stars?|starrating)|{ITEM}ratings?overall",
        "rating",
        f"(?:{ITEM}|overall|star|im|{ABOUT})*(?:rating|stars?)(?:value|score|overall)?"
        "|ratings(?:overall)?|numberofstars|(?:nps|csat)(?:rating|score)?",
        f"(?:{ITEM}|reviewer|overall|satisfaction|user)?score|overall(?:for)?(?:{THING}|experience)?"
        f"|(?:{THING}|service|experience|satisfaction)rating|grade|rate",
    ],
    "author": [
        "author",
        "(?:author|user|reviewer)id",
        f"{ITEM}?(?:author|user|reviewer|customer|screen)(?:screen)?(?:name)?",
        f"{ITEM}?{PERSON}(?:id|steamid)|steamid",
        f"{ITEM}?{PERSON}?(?:(?:display|user|nick|profile)name|login|handle|acct)"
        f"|{PERSON}(?:name)?|reviewers|by",
        "name",
        f"(?:{PERSON}|recipient)?email(?:address)?",
    ],
    "subject": [
        "subject",
        f"{THING}(?:name|title)?(?<!company)(?<!firm)",
        f"{THING}(?:id|handle|slug)|asins?|sku",
        "company|firm|parentasin|(?:store|shop)name",
    ],
    "url": [f"{ITEM}(?:url|link)|permalink|htmlurl", "url", "link"],
    "language": [
        "language",
        f"(?:{ITEM}|reviewer|user|iso|original)?lang(?:uage)?(?:code)?",
    ],
    "deleted": ["deleted"],
}
# The rank of names that often mean something else, such as `description` and `score`.
VAGUE_RANK = {"text": 2, "rating": 3}
_COMPILED = {role: [re.compile(p) for p in patterns] for role, patterns in PATTERNS.items()}

# The rating in one reader's list of books, such as Goodreads'. It is 0 for a book without one.
OWN_RATING = "myrating"
# One side of a review that is written in parts.
SIDE = re.compile(
    f"{ITEM}?(?:pros|cons|(?:dis)?like[ds]?|positives?|negatives?|(?:dis)?advantages|strengths"
    f"|weaknesses|suggestions?|improvements?|adviceto(?:management|mgmt))(?:{ITEM}|{BODY})?"
)
# Words that mark a column as being about an answer to the comment, or a copy made of it.
NOT_THE_COMMENT = {
    *"reply replies replied developer owner quoted retweeted referenced parent includes".split(),
    *"translated translation clean cleaned processed lemmatized tokens".split(),
}
# The wrappers that some APIs put around a value, as in `{"title": {"label": "Great"}}`.
_WRAPPERS = {"label", "value", "rendered", "seconds", "$date", "$oid", "$t"}


@lru_cache(4096)
def bare(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


@lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """`appVersion`, `app_version` and `App Version` are the same two words."""
    return tuple(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


@lru_cache(4096)
def path(name: str) -> tuple[str, ...]:
    """The parts of a nested name such as `reviews.user.name`, each without separators."""
    *parents, leaf = [name] if " " in name else re.split("[./]", name)
    if parents and leaf in _WRAPPERS:
        leaf = parents.pop()
    # A unit or a scale, as in "Date (UTC)" or "Rating out of 5", does not change the role.
    leaf = re.sub(r"(?i)(?<=\w)( ?\([^()]*\)|[ _]?out[ _]?of[ _]?\d+)$", "", leaf)
    return (*(bare(parent).removesuffix("s") for parent in parents), bare(leaf))


def rank(role: str, key: str) -> int | None:
    """How well a name without separators fits a role: 0 is best, and None is not at all."""
    return next((at for at, p in enumerate(_COMPILED[role]) if p.fullmatch(key)), None)


def text_rank(name: str) -> int | None:
    """As `rank`, for a text at any depth that is not part of its author or its product."""
    *parents, leaf = path(name)
    if NOT_THE_COMMENT.intersection(words(name)) or any(
        re.fullmatch(f"{PERSON}|{THING}|entitie|media|card|error|meta", part) for part in parents
    ):
        return None
    return rank("text", leaf)


def is_vague_text(name: str) -> bool:
    return text_rank(name) == VAGUE_RANK["text"]


def names_text(cell: str, text_columns: Sequence[str]) -> bool:
    """Whether a cell of a header names the text."""
    if text_columns:
        return any(cell.strip() == name or bare(cell) == bare(name) != "" for name in text_columns)
    name = cell.strip()
    if len(name) >= 100 or "://" in name:
        return False
    return text_rank(name) is not None or name.casefold() == "pros"
