"""Correcting comments: in Chromium, and through the API."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from earful.storage.topics.editing import changing_rules
from earful.types import Comment, Deletion
from tests.support.correcting import correct_comment, drag_over
from tests.support.database import assert_totals_equal_recount, put, rows

NOW = datetime.now(UTC)
AWKWARD = "👨‍👩‍👧😍 <img src=x onerror=boom()>\r\n  +screen 𝒳 but battery life, and -price"
ARABIC = "😡 البطارية سيئة جدا"


def stored(engine, id="1"):
    """Cut from the text by SQL, so that wrong offsets show."""
    assert_totals_equal_recount(engine)
    statement = """
        SELECT substr(text, start_char + 1, end_char - start_char), polarity, corrected
        FROM earful.aspects JOIN earful.comments ON id = comment_id
        WHERE id = :id ORDER BY start_char
    """
    return rows(engine, statement, id=id)


@pytest.fixture
def url(engine, serve):
    put(engine, Comment("s", "1", AWKWARD, NOW), Comment("s", "2", ARABIC, NOW - timedelta(1)))
    return serve() + "?since=all"


def test_the_mouse_adds_changes_removes_and_takes_back(engine, url, page):
    page.goto(url)
    row = page.locator("#comments > li", has_text="screen")
    drag_over(page, row.locator("p"), "battery life")
    page.locator("#adding").get_by_role("button", name="Complaint").click()
    row.locator("mark", has_text="screen").click()
    row.get_by_role("button", name="Neutral").click()
    row.locator("mark", has_text="price").click()
    row.get_by_role("button", name="Remove").click()
    put(engine, Comment("s", "3", "+strap", NOW + timedelta(seconds=1)))
    row.get_by_role("button", name="Save").click()
    expect(page.locator("#complaints tbody th")).to_have_text(["battery life"])
    assert stored(engine) == [("screen", "neutral", True), ("battery life", "negative", True)]
    assert page.locator("main img").count() == 0

    correct_comment(page, ARABIC, {"البطارية": "negative"})
    assert stored(engine, "2") == [("البطارية", "negative", True)]
    expect(page.locator("#comments > li")).to_have_count(3)
    row.get_by_role("button", name="Edit").click()
    row.get_by_role("button", name="Take back").click()
    expect(row.locator("p mark")).to_have_text(["screen", "price"])
    assert stored(engine) == [("screen", "positive", False), ("price", "negative", False)]


def test_the_keyboard_alone_does_it_all(engine, url, page):
    def press(keys):
        for key in keys.split():
            page.keyboard.press(key)

    page.goto(url)
    expect(page.locator("#comments > li").last).to_be_visible()
    press("Tab Enter Tab Tab Tab Tab Tab Tab Enter")
    press("ArrowDown n ArrowRight ArrowRight ArrowRight Shift+ArrowRight c ArrowDown Delete Enter")
    expect(page.get_by_role("button", name="Edit").first).to_be_focused()
    assert stored(engine) == [("screen", "neutral", True), ("battery life", "negative", True)]
    press("Enter ArrowDown Delete Escape Tab Enter")
    expect(page.locator(".labelled")).to_have_count(2)
    assert (len(stored(engine)), stored(engine, "2")) == (2, [])
    press("Enter ArrowLeft ArrowLeft c Enter")  # onward is to the left here
    expect(page.locator(".editor")).to_have_count(0)
    assert stored(engine, "2") == [("سيئة", "negative", True)]


def test_confirming_keeps_ignored_topics_and_a_stale_page_is_refused(engine, url, page):
    with engine.begin() as connection, changing_rules(connection) as rules:
        rules.ignore(["price"])
    page.goto(url)
    row = page.locator("#comments > li", has_text="screen")
    row.get_by_role("button", name="Confirm").click()
    expect(row.locator(".labelled")).to_be_visible()
    assert stored(engine) == [("screen", "positive", True), ("price", "negative", True)]
    row.get_by_role("button", name="Edit").click()
    put(engine, Comment("s", "1", "now -screen", NOW, NOW))
    row.get_by_role("button", name="Confirm").click()
    expect(row.get_by_role("alert")).to_contain_text("has changed")
    expect(row.locator(".words")).to_have_text("now -screen")
    assert stored(engine) == [("screen", "negative", False)]


def test_the_queue_is_worked_through_on_a_phone(engine, url, browser):
    with browser.new_context(viewport={"width": 360, "height": 740}, has_touch=True) as context:
        page = context.new_page()
        page.goto(url)
        page.get_by_role("button", name="Review").tap()
        review = page.locator("#review")
        expect(review.locator(".reason")).to_have_text("The model is unsure")
        for word in ("battery", "life"):
            review.locator(".words").get_by_text(word).tap()
        for leave in (lambda: page.keyboard.press("Escape"), review.get_by_label("Close").tap):
            review.get_by_role("button", name="Complaint").tap()
            expect(review).not_to_contain_text("not saved")
            leave()
            expect(review.get_by_role("alert")).to_contain_text("not saved")
        review.get_by_role("button", name="Save").tap()
        expect(review.locator(".words")).to_have_text(ARABIC)
        assert review.evaluate("node => node.scrollWidth - node.clientWidth") == 0
        review.get_by_role("button", name="Skip").tap()
        expect(review).to_contain_text("Nothing left to review")
        expect(page.locator("#review-progress")).to_have_text("1 labelled now · 1 label in all")
        for _ in range(2):
            review.get_by_role("button", name="Previous").tap()
        expect(review.locator("mark")).to_have_text(["screen", "battery life", "price"])
    assert stored(engine)[1] == ("battery life", "negative", True)


def test_the_api_refuses_what_it_cannot_trust(engine, api):
    put(engine, Comment("s", "1", "😍 lens cap", NOW))

    def send(*spans, headers=None, **fields):
        aspects = [{"start": start, "end": end, "polarity": "positive"} for start, end in spans]
        body = {"source": "s", "id": "1", "text": "😍 lens cap", "aspects": aspects} | fields
        return api.post("labels", json=body, headers=headers)

    for spans in ([(7, 11)], [(-3, 10)], [(2, 2)], [(1, 2)], [(2, 6), (5, 10)], [(2, 2**70)]):
        assert send(*spans).status_code == 400, spans
    assert send(aspects=[{"start": 2, "end": 6, "polarity": "mixed"}]).status_code == 400
    assert send((2, 6), headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert send(id="\0").status_code == send(text="other").status_code == 409
    assert api.get("review", params={"source": "\0"}).json() == {"offers": [], "labels": 0}
    assert [aspect["term"] for aspect in send((7, 10), (2, 6)).json()["aspects"]] == ["lens", "cap"]
    put(engine, Deletion("s", True, "1"))
    assert (send().status_code, send().json()["comment"]) == (409, None)
