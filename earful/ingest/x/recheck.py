"""Asks X whether kept posts still exist, since neither the stream nor search tells of deletions."""

from collections.abc import Iterator

from earful.ingest.connector import Batch, Item
from earful.ingest.fields import dig, listed
from earful.ingest.x.api import LARGEST_PAGE, XApi, midnight
from earful.ingest.x.posts import comments, versions

PURPOSE = "recheck"
OVER_BUDGET = (
    "The budget does not cover a daily re-check of every kept post, so deletions are followed "
    "later. Raise `posts_per_day` or `recheck_share`."
)


def recheck(api: XApi) -> Iterator[Batch]:
    """Each post once a day, longest unchecked first, as far as its share of the budget goes."""
    share = int(api.options.recheck_share * api.options.posts_per_day)
    today = midnight()
    while share and (due := api.feed.due(today, LARGEST_PAGE)):
        room = min(share - api.feed.spent().get(PURPOSE, 0), api.left())
        if room <= 0:
            api.feed.notice(OVER_BUDGET)
            return
        asked = {str(kept.ref): kept.id for kept in due[:room]}
        items, newer = _look_up(api, asked)
        # An edit that the budget leaves no room for stays due.
        fetched = dict(list(newer.items())[: max(0, api.left())])
        if fetched:
            items += _look_up(api, fetched)[0]
        put_off = set(newer.values()) - set(fetched.values())
        yield Batch(items, checked=[key for key in asked.values() if key not in put_off])
    api.feed.clear_notice(OVER_BUDGET)


def _look_up(api: XApi, asked: dict[str, str]) -> tuple[list[Item], dict[str, str]]:
    """Looks up posts, given as a map from post id to comment id.

    Returns their current texts and deletions, and a map like `asked` of the edits still to fetch.
    """
    reply = api.buy("tweets", PURPOSE, {"ids": ",".join(asked)})
    if reply.status == 400:
        raise api.explain(reply)
    posts = {str(dig(post, "id")): post for post in listed(reply.json.get("data"))}
    missing = {str(dig(error, "resource_id")) for error in listed(reply.json.get("errors"))}
    latest = {number: str(versions(posts[number])[-1]) for number in posts.keys() & asked.keys()}
    items = comments([posts[number] for number, last in latest.items() if number == last], None)
    items += [{"id": asked[n], "deleted": True} for n in asked if n in missing and n not in posts]
    return items, {last: asked[number] for number, last in latest.items() if number != last}
