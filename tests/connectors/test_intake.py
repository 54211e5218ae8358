import json
import threading

import httpx
import pytest
from fastapi import FastAPI
from hypothesis import given
from hypothesis import strategies as st

from earful.broker.inbox import Inbox
from earful.config import Settings
from earful.errors import Outage
from earful.web.intake import intake_router
from earful.web.server import Dashboard
from tests.connectors.mocks.base import AUTHOR, SECRET
from tests.support.database import rows
from tests.support.odd_json import bodies


def comment(number, **fields):
    return {"source": "shop", "id": number, "text": f"Review {number}", "author": AUTHOR} | fields


@pytest.fixture
def post(rig):
    """Posts to a real server."""
    settings, app, stop = Settings(api_token=SECRET), FastAPI(), threading.Event()
    inbox = Inbox(rig.engine)
    app.include_router(intake_router(rig.engine, settings, inbox))
    with Dashboard(settings, 0) as dashboard, httpx.Client(timeout=60) as client:
        serving = threading.Thread(target=dashboard.serve, args=(app, stop))
        serving.start()

        def post(body, key=f"Bearer {SECRET}", kind="application/json"):
            headers = {"Content-Type": kind} | ({"Authorization": key} if key else {})
            content = json.dumps(body) if isinstance(body, list | dict) else body
            return client.post(f"{dashboard.url}/api/comments", content=content, headers=headers)

        post.settings, post.inbox = settings, inbox
        yield post
        stop.set()
        serving.join()


def test_comments_edits_and_deletions_in_each_form(rig, post):
    answer = post(comment(1))
    assert (answer.status_code, answer.json()) == (202, {"accepted": 1, "rejected": []})
    post([comment(1), comment(2), comment(3, text="bad\0 \ud83d")])
    edit = comment(2, text="Edited\u2028", revised_at="2026-01-01T00:00:00Z")
    lines = [edit, {"source": "shop", "id": "1", "deleted": True}]
    body = "\r\n\n".join(json.dumps(line, ensure_ascii=False) for line in lines)
    assert post(body, kind="application/x-ndjson").json()["accepted"] == 2
    assert AUTHOR not in str(rows(rig.engine, "SELECT encode(payload, 'escape') FROM earful.inbox"))
    assert rig.stored() == ["Edited\u2028", "bad\ufffd \ufffd"]


def test_a_bad_record_is_named_and_set_aside_and_the_rest_taken(rig, post):
    answer = post([comment(1), {"source": "shop", "id": "2", "author": AUTHOR}, 7])
    reasons = [
        {"index": 1, "reason": "`text` is missing"},
        {"index": 2, "reason": "not a JSON object"},
    ]
    assert (answer.status_code, answer.json()) == (202, {"accepted": 1, "rejected": reasons})
    kept = rows(rig.engine, "SELECT payload FROM earful.rejects")
    assert len(kept) == 2 and AUTHOR not in str(kept)
    for body in (b"", b"{oops", b"\xff\xfe\0", b"[" * 100_000, [comment(5)] + [0] * 1001):
        assert post(body).status_code == 400
    assert rig.stored() == ["Review 1"]


def test_any_request_gets_a_proper_answer(post):
    @given(bodies, st.sampled_from(["application/json", "application/x-ndjson", "", b"\xff"]))
    def check(body, kind):
        answer = post(body, kind=kind)
        assert answer.status_code in (202, 400) and "rejected" in answer.json()

    check()


def test_nothing_gets_in_without_the_token(rig, post):
    for key in (None, "Bearer", "Bearer wrong", SECRET, f"Basic {SECRET}", "Bearer é".encode()):
        assert post(comment(1), key).status_code == 401
    for unset in (None, ""):
        post.settings.api_token = unset
        for key in (None, "Bearer", "Bearer None"):
            answer = post(comment(1), key)
            assert answer.status_code == 403 and "EARFUL_API_TOKEN" in answer.text
    assert rig.stored() == []


def test_ten_megabytes_is_the_limit_whether_declared_or_not(rig, post):
    body = json.dumps([comment(number) for number in range(1001)]).encode().ljust(10_000_000)
    assert post(body + b" ").status_code == 413
    assert post(iter([body, b" "])).status_code == 413
    assert post(body).json()["accepted"] == 1001
    assert rows(rig.engine, "SELECT DISTINCT lane FROM earful.inbox") == [("bulk",)]


def test_in_an_outage_the_sender_is_told_to_try_again(post):
    def down(*_):
        raise Outage("Kafka is down.")

    post.inbox.publish = down
    answer = post(comment(1))
    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "5")
