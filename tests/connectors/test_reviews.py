"""The App Store, Google Play and Steam."""

import json
import time

import pytest

from earful.ingest.app_store import AppStore
from tests.connectors.mocks.stores import AppStoreConnect, AppStorePublic, GooglePlay, Steam
from tests.connectors.rig import fill
from tests.support.machine import wait_for

STORES = [AppStorePublic, AppStoreConnect, GooglePlay]


@pytest.mark.filterwarnings("error::jwt.warnings.RemovedInPyjwt3Warning")
@pytest.mark.parametrize("kind", STORES)
def test_a_review_has_its_title_rating_and_app(rig, kind):
    mock = rig.mock(kind)
    mock.add("Login fails", title="Crashes")
    rig.start(mock)
    app = "com.example.app" if kind is GooglePlay else "4242"
    rig.expect([("Crashes\nLogin fails", 2.0, app)], "text, rating, subject")


def test_steam_reviews_lose_their_markup_and_follow_edits(rig):
    mock = rig.mock(Steam)
    post = mock.add("[h1]Pros[/h1][list][*][b]Fine[/b] [url=x]puzzles[/url] [sic][/list]", age=999)
    rig.start(mock)
    rig.expect([("Pros\nFine puzzles [sic]", 1.0)], "text, rating")
    [created] = rig.stored("created_at")
    with mock.changing:
        post.text, post.at, post.extra["liked"] = "Worse now", time.time(), False
    rig.expect([("Worse now", 0.0, created)], "text, rating, created_at")
    assert any(0 < wait <= 1 for wait in rig.waits)  # a request a second


def test_a_poll_reads_no_further_than_it_must(rig):
    mock = rig.mock(Steam)
    for number in range(300):
        mock.add(f"Review {number}", age=(number + 0.5) * 86400)
    collector = rig.start(mock, history_days=40)
    rig.expect([f"Review {number}" for number in range(90)])  # to a page that is wholly older
    rig.settle()
    mock.requests.clear()
    rig.settle()
    assert {json.loads(request.get("input_json"))["cursor"] for request in mock.requests} == {"*"}
    mock.add("New")
    wait_for(lambda: "New" in rig.stored())
    assert rig.lanes == ["bulk"] * 3 + ["live"]
    collector.stop()

    rig.start(mock, history_days=365)
    rig.expect([post.text for post in mock.posts])


def test_an_edit_far_down_apples_list_is_found_by_the_daily_reading(rig, monkeypatch):
    mock = rig.mock(AppStorePublic)
    rig.start(mock)
    with mock.changing:
        texts = fill(mock, 120)
    rig.expect(texts)
    rig.settle()
    mock.posts[0].text = "Edited"
    monkeypatch.setattr(AppStore, "reread_seconds", 0.001)
    rig.expect(["Edited", *texts[1:]])


def test_reviews_beyond_the_end_of_apples_public_feed_are_reported(rig):
    mock = rig.mock(AppStorePublic)
    fill(mock, 501)
    rig.start(mock)
    rig.told("only the latest 500 reviews in `us`", "notice")


def test_an_empty_page_from_apple_is_not_believed(rig):
    mock = rig.mock(AppStorePublic)
    texts = fill(mock, 120)
    empty = 200, {"feed": {"link": {"attributes": {"rel": "self"}}}}
    mock.faults, mock.fault = [None], empty
    rig.start(mock)
    rig.told("Apple's public feed is empty")
    assert len(rig.stored()) == 50
    mock.fault = None
    rig.expect(texts)


@pytest.mark.parametrize("kind", [AppStoreConnect, Steam])
def test_an_empty_reply_does_not_finish_a_poll_that_was_cut_short(rig, kind):
    mock = rig.mock(kind)
    texts = fill(mock, 2 * mock.page_size)
    mock.faults = [None, 403, (200, {})]
    rig.start(mock)
    rig.expect(texts)


def test_a_country_without_the_app_does_not_stop_the_others(rig):
    mock = rig.mock(AppStorePublic)
    mock.add("British", country="gb")
    mock.add("The app itself", country="gb", rating=None)
    rig.start(mock, countries=["zz", "GB", "us"])
    rig.expect([("British", "gb")], "text, tags->>'country'")
    rig.told("knows no app 4242 in `zz`")


def test_apples_token_is_sent_to_no_other_host(rig):
    mock, other = rig.mock(AppStoreConnect), rig.mock(AppStoreConnect)
    mock.fault = 200, {"data": [mock.review(mock.add("One"))], "links": {"next": other.url}}
    rig.start(mock)
    rig.told("another host")
    assert other.requests == []


def test_google_signs_in_once_and_again_when_its_token_ends(rig, tmp_path):
    mock = rig.mock(GooglePlay)
    (tmp_path / "key.json").write_text(mock.options["key"])
    rig.start(mock, key=None, key_file=str(tmp_path / "key.json"))
    rig.settle()
    mock.token = "another"
    rig.expect(fill(mock, 1))
    assert [request.path for request in mock.requests].count("/token") == 2


def test_google_tells_of_a_lapse_longer_than_its_week(rig):
    mock = rig.mock(GooglePlay)
    rig.plant(mock, {"polled": time.time() - 8 * 86400})
    rig.start(mock)
    rig.told("lists a week of reviews", "notice")


@pytest.mark.parametrize(
    ("kind", "options", "words"),
    [
        (AppStoreConnect, {"key": "not a key at all"}, "not a private key for ES256"),
        (GooglePlay, {"key": "not a key at all"}, "not a service account's JSON key"),
        (GooglePlay, {"key": None, "key_file": "absent.json"}, "Cannot read `key_file`: No such"),
    ],
)
def test_a_bad_key_is_explained(rig, kind, options, words):
    rig.start(rig.mock(kind), **options)
    rig.told(words)
