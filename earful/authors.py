"""Turns authors' names into keyed hashes, so that earful can erase people that it cannot name.

A hashed author is one or more hashes, separated by spaces:

- `hash:…` of the name in its plain form, which identifies the author;
- `hash:…` of the name exactly as it came, if that differs, since 0.1 stored only this one;
- `part:…` of each half of a name such as `ann@example.com (Ann)`. Several authors may share a half.
"""

import hmac
import re
import unicodedata

WHOLE, PART = "hash:", "part:"
# PostgreSQL stores neither a NUL nor a lone surrogate.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")

_HASHED = re.compile(r"hash:[0-9a-f]{32}(?: (?:hash|part):[0-9a-f]{32}){0,3}")
# Soft hyphens, zero-width spaces, marks of direction and byte order marks.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_TWO_PARTS = re.compile(r"([^(<]+)[(<](.+)[)>]")
_ADDRESS = re.compile(r"[^\s@]+@[^\s@]+")


def plain_name(name: str) -> str:
    """The one spelling of all the names that look the same. Letter case is kept."""
    if not name.isascii():
        name = unicodedata.normalize("NFC", _INVISIBLE.sub("", name))
    return " ".join(name.split())


def keyed_hash(name: str, key: bytes, prefix: str = WHOLE) -> str:
    """The hash of exactly this spelling."""
    return prefix + hmac.digest(key, name.encode(errors="replace"), "sha256")[:16].hex()


def _parts(name: str) -> list[str]:
    """The address and the name, in the ways that RSS, Atom and e-mail join them."""
    match = _TWO_PARTS.fullmatch(name) if "@" in name else None
    parts = [part.strip(' "') for part in match.groups()] if match else []
    return parts if any(map(_ADDRESS.fullmatch, parts)) else []


def hash_author(author: str, key: bytes) -> str:
    """What stands for an author. One that is hashed already stays as it is."""
    if _HASHED.fullmatch(author):
        return author
    if author.isascii() and author.isprintable() and " " not in author and "@" not in author:
        return keyed_hash(author, key)  # most names have one spelling and no parts
    # A name of only spaces must not become the same author as every other such name.
    plain = plain_name(UNSTORABLE.sub("\ufffd", author)) or author
    wholes = [keyed_hash(name, key) for name in dict.fromkeys((plain, author))]
    return " ".join(wholes + [keyed_hash(part, key, PART) for part in _parts(plain)])


def identities(hashed: str) -> list[str]:
    """The hashes that name this author and no other. The last is of the name as it came."""
    return [one for one in hashed.split() if not one.startswith(PART)]


def spellings(name: str) -> set[str]:
    """The usual ways to write what looks like this name. 0.1 hashed each of them differently."""
    plain = plain_name(name)
    forms = {plain, unicodedata.normalize("NFD", plain)}
    forms |= {form.replace(" ", "\u00a0", count) for form in forms for count in (1, -1)}
    return {name, f"{plain} ", f" {plain}", *forms}


def similar_names(name: str) -> list[str]:
    """What may have been meant, or may be someone else: another case, an `@`, no accents."""
    name = plain_name(name)
    bare = name.removeprefix("@")
    letters = unicodedata.normalize("NFKD", bare)
    stems = (bare, "".join(letter for letter in letters if not unicodedata.combining(letter)))
    cases = (str, str.lower, str.title, str.capitalize, str.upper)
    similar = (sign + case(stem) for sign in ("", "@") for stem in stems for case in cases)
    return [other for other in dict.fromkeys(similar) if other != name]
