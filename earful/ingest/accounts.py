"""Accounts and links as services show them to people, which is not always as their APIs do."""

import re

from earful.ingest.connector import Cursor

_POST_LINK = re.compile(
    r"https?://(?:[\w.]+\.)?(?:x|twitter)\.com/[\w/]+/status(?:es)?/(\d+)"
    r"|https?://bsky\.app/profile/[^/]+/post/([\w.:~-]+)"
    r"|https?://[^/]+(?:/deck)?/@[^/]+/(\d{10,})"  # any Mastodon server
)


def post_key(link: str) -> str | None:
    """The part of a link to X, Bluesky or Mastodon that names the post in every form of it."""
    match = _POST_LINK.match(link)
    return next(filter(None, match.groups())) if match else None


def full_names(shown: str, connector: str, cursor: Cursor) -> list[str]:
    """What a connector calls the account that its service shows as `shown`, where that differs."""
    if connector != "mastodon":
        return []
    name = shown.removeprefix("@")
    hosts = sorted({key.partition(" ")[0] for key in cursor})
    return [name] if "@" in name else [f"{name}@{host}" for host in hosts]
