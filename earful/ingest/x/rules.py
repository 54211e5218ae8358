"""Keeps the stream's rules, which live at X and belong to the whole app, in step with a source."""

from typing import Any
from urllib.parse import quote

from earful.ingest.fields import dig, listed
from earful.ingest.trouble import Refused
from earful.ingest.x.api import XApi, is_problem

PATH = "tweets/search/stream/rules"
FOREIGN_RULES = "The app has stream rules that are not this source's"


def _current_rules(api: XApi) -> list[Any]:
    rules: list[Any] = []
    params: dict[str, str] = {}
    while True:
        reply = api.request_json(api.url(PATH), params=params).json
        rules += listed(reply.get("data"))
        token = dig(reply, "meta", "next_token")
        if not token or token == params.get("pagination_token"):
            return rules
        params = {"pagination_token": token}


def _change(api: XApi, change: dict[str, Any]) -> list[Any]:
    """Adds or deletes rules. Returns those that were added or were there already."""
    reply = api.request_json(api.url(PATH), method="POST", json=change).json
    errors = listed(reply.get("errors"))
    for error in errors:
        if is_problem(error, "rule-cap"):
            raise Refused("The app has all the rules that X allows. Remove some there.")
        if "add" in change and not is_problem(error, "duplicate-rules"):
            why = "; ".join(map(str, listed(dig(error, "details") or dig(error, "title"))))
            raise Refused(f"X refused the rule {dig(error, 'value')} ({why}). Correct `query`.")
    return listed(reply.get("data")) + errors


def sync_rules(api: XApi) -> dict[str, str | None]:
    """The id of each of the source's rules, with its subject, in the order of the settings."""
    wanted, tag = api.options.rules(), f"earful:{quote(api.feed.source)}"
    rules = _current_rules(api)
    others = [rule for rule in rules if dig(rule, "value") not in wanted]
    if stale := [rule["id"] for rule in others if dig(rule, "tag") == tag]:
        _change(api, {"delete": {"ids": stale}})
    if foreign := len(others) - len(stale):
        api.feed.notice(
            f"{FOREIGN_RULES} ({foreign}). Their posts are not kept, but are paid for and count "
            "against the budget. Remove them at X."
        )
    else:
        api.feed.clear_notice(FOREIGN_RULES)
    values = {dig(rule, "value") for rule in rules}
    if missing := [{"value": value, "tag": tag} for value in wanted if value not in values]:
        rules += _change(api, {"add": missing})
    ids = {dig(rule, "value"): str(dig(rule, "id")) for rule in rules}
    if not wanted.keys() <= ids.keys():
        raise Refused("X did not add the stream's rules, and gave no reason. Check `query`.")
    return {ids[value]: subject for value, subject in wanted.items()}
