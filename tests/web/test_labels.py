"""Correcting comments: in Chromium, and through the API."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from earful.storage.topics.editing import changing_rules
from earful.types import Comment, Deletion
from tests.support.correcting import correct_comment, drag_over, tap_on
from tests.support.database import assert_totals_equal_recount, put, rows
from tests.web.sample import button, link, refresh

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
def listing(engine, url):
    put(engine, Comment("s", "1", AWKWARD, NOW), Comment("s", "2", ARABIC, NOW - timedelta(1)))
    return url + "?view=comments&since=all"


def stop_time(page):
    """The page then asks for news only when the test has it do so."""
    page.clock.install(time=NOW)
    page.clock.pause_at(NOW + timedelta(minutes=10))


def read_it(page):
    """The editor ignores a Confirm that comes before anyone could have read the comment."""
    page.clock.run_for(700)


def test_the_mouse_adds_widens_changes_removes_and_takes_back(engine, listing, page):
    page.goto(listing)
    row = page.locator("#comments > li", has_text="screen")
    drag_over(page, row.locator(".text"), "battery")
    button(page.locator("#adding"), "Complaint").click()
    drag_over(page, row.locator(".words"), "battery life")
    page.keyboard.press("c")
    row.locator("mark", has_text="screen").click()
    button(row, "Neutral").click()
    row.locator("mark", has_text="price").click()
    button(row, "Remove").click()
    put(engine, Comment("s", "3", "+strap", NOW + timedelta(seconds=1)))
    refresh(page)
    expect(button(page, "Show new comments")).to_be_visible()
    button(row, "Save").click()
    expect(row).to_contain_text("Labelled")
    assert stored(engine) == [("screen", "neutral", True), ("battery life", "negative", True)]
    assert page.locator("main img").count() == 0

    correct_comment(page, ARABIC, {"البطارية": "negative"})
    assert stored(engine, "2") == [("البطارية", "negative", True)]
    expect(page.locator(".text", has_text=ARABIC)).to_have_css("direction", "rtl")
    button(row, "Edit").click()
    button(row, "Take back").click()
    expect(row.locator(".text mark")).to_have_text(["screen", "price"])
    assert stored(engine) == [("screen", "positive", False), ("price", "negative", False)]


def test_keys_go_to_the_editor_that_was_clicked_and_leaving_warns(engine, listing, page):
    page.goto(listing)
    first, second = (page.locator("#comments > li").nth(at) for at in (0, 1))
    button(first, "Edit").click()
    button(second, "Edit").click()
    first.locator("mark", has_text="price").click()
    page.keyboard.press("p")
    link(page, "Vague").click()
    expect(first.get_by_role("alert")).to_contain_text("not saved")
    assert page.url == listing
    page.keyboard.press("Enter")
    expect(first).to_contain_text("Labelled")
    assert stored(engine) == [("screen", "positive", True), ("price", "positive", True)]
    assert rows(engine, "SELECT comment_id FROM earful.labels") == [("1",)]


def test_the_keyboard_alone_does_it_all(engine, listing, page):
    def press(keys):
        for key in keys.split():
            page.keyboard.press(key)

    page.goto(listing)
    button(page, "Edit").first.press("Enter")
    press("ArrowDown n ArrowRight ArrowRight ArrowRight Shift+ArrowRight c ArrowDown Delete Enter")
    expect(button(page, "Edit").first).to_be_focused()
    assert stored(engine) == [("screen", "neutral", True), ("battery life", "negative", True)]
    press("Enter ArrowDown Delete Escape Tab Tab Enter")
    expect(page.get_by_text("✓ Labelled")).to_have_count(2)
    assert (len(stored(engine)), stored(engine, "2")) == (2, [])
    press("Enter ArrowLeft ArrowLeft c Enter")  # In this script, onward is to the left.
    expect(page.locator(".editor")).to_have_count(0)
    assert stored(engine, "2") == [("سيئة", "negative", True)]


def test_a_page_that_is_out_of_date_overwrites_nothing(engine, listing, api, page):
    with engine.begin() as connection, changing_rules(connection) as rules:
        rules.ignore(["price"])
    stop_time(page)
    page.goto(listing)
    row = page.locator("#comments > li", has_text="screen")
    expect(row).to_be_visible()
    theirs = [{"start": AWKWARD.index("life"), "end": AWKWARD.index(","), "polarity": "neutral"}]
    api.post("labels", json={"source": "s", "id": "1", "text": AWKWARD, "aspects": theirs})
    button(row, "Confirm").click()
    expect(row.get_by_role("alert")).to_contain_text("Someone else has corrected")
    expect(row.locator("mark")).to_have_text(["life"])
    assert stored(engine) == [("life", "neutral", True)]

    put(engine, Comment("s", "1", "now -screen -price", NOW, NOW))
    read_it(page)
    button(row, "Confirm").click()
    expect(row.get_by_role("alert")).to_contain_text("has changed")
    read_it(page)
    button(row, "Confirm").click()
    expect(row).to_contain_text("Labelled")
    assert stored(engine) == [("screen", "negative", True), ("price", "negative", True)]


def test_a_very_long_comment_is_marked_without_an_element_for_each_word(engine, url, page):
    put(engine, Comment("s", "1", "my battery " + "and so on " * 9_990, NOW))
    page.goto(url + "?view=comments&since=all")
    button(page, "Edit").click()
    drag_over(page, page.locator(".words"), "battery")
    page.keyboard.press("c")
    expect(page.locator(".words *")).to_have_text(["battery"])


def test_the_queue_labels_only_what_was_seen(engine, url, page):
    words = ["alpha", "beta", "gamma", "delta", "omega"]
    put(engine, *(Comment("s", word, f"+{word}", NOW) for word in words))
    stop_time(page)
    page.goto(url + "?view=alerts")
    button(page, "Review").click()
    review, progress = page.locator("#review"), page.locator("#review-progress b")
    for done in range(2):
        expect(review.locator(".words")).to_be_focused()
        first = review.locator(".words").text_content()
        page.keyboard.press("Enter")  # too soon, as the second of two would be
        read_it(page)
        expect(progress).to_have_text(str(done))
        button(review, "Confirm").dblclick(delay=100)
        expect(review.locator(".words")).not_to_have_text(first)
    expect(progress).to_have_text("2")
    shown = review.locator(".words").text_content()
    labelled = {id for (id,) in rows(engine, "SELECT comment_id FROM earful.labels")}
    assert len(labelled) == 2
    assert shown[1:] not in labelled

    put(engine, *(Deletion("s", True, word) for word in set(words) - labelled))
    refresh(page)
    expect(review).to_contain_text("Nothing left to review")


def test_the_queue_is_worked_through_on_a_phone(engine, listing, phone):
    phone.goto(listing)
    button(phone, "Review").tap()
    review = phone.locator("#review")
    expect(review.locator(".badge")).to_have_text("The model is unsure")
    for word in ("battery", "life"):
        tap_on(phone, review.locator(".words"), word)
    button(review, "Complaint").tap()
    for leave in (lambda: phone.keyboard.press("Escape"), review.get_by_label("Close").tap):
        leave()
        expect(review.get_by_role("alert")).to_contain_text("not saved")
    phone.keyboard.press("Enter")
    expect(review.locator(".words")).to_have_text(ARABIC)
    assert review.evaluate("node => node.scrollWidth - node.clientWidth") == 0
    button(review, "Skip").tap()
    expect(review).to_contain_text("Nothing left to review")
    expect(phone.locator("#review-progress")).to_have_text("1 labelled now · 1 label in all")
    review.get_by_role("button", name="Previous").click()
    expect(review.locator(".words")).to_have_text(ARABIC)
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
