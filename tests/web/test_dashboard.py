"""The page, in Chromium."""

import csv
import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from earful.storage.write.erasure import blank_old_text
from earful.storage.write.store import ScoredText, store
from earful.types import Aspect, Comment
from tests.support.database import put

HOSTILE = "<img src=x onerror=boom()><script>boom()</script>"


@pytest.fixture
def board(fortnight, serve, page):
    page.goto(serve())
    expect(page.locator("#comments li")).to_have_count(15)
    expect(page.locator("#complaints tbody tr")).to_have_count(2)
    return page


def headline(page, name):
    return page.locator("#headlines > div").filter(has=page.get_by_text(name)).locator("b").first


def test_in_the_demo_what_goes_wrong_tops_what_changed_and_raises_an_alert(earful, page):
    page.goto(earful.start("demo", "--no-browser", "--port", 0).stdout.readline().split()[1])
    expect(page.locator("#notice")).to_contain_text("invented")
    expect(page.locator("#alerts h2")).to_have_text(
        ["Burst of complaints about battery"], timeout=240_000
    )
    expect(page.locator("#changes summary").first).to_contain_text(
        re.compile("battery.*liked less")
    )
    expect(page.locator("#complaints tbody th").first).to_have_text("battery")
    page.get_by_role("link", name="Look into it").click()
    expect(page.locator("#comments-title")).to_have_text("Comments on battery")
    assert earful.json("report") == []


def test_an_empty_page_says_what_to_do_and_then_shows_any_text_as_text(engine, serve, page):
    page.goto(serve())
    expect(page.locator("#message")).to_contain_text("earful import")
    terms = {
        "👨‍👩‍👧😍 love the camera 😍": "camera",
        f"Look {HOSTILE} here": HOSTILE,
        "הסוללה גרועה מאוד, البطارية سيئة": "البطارية",
    }
    urls = ["https://shop.example/1", "javascript:boom()", None]
    now = datetime.now(UTC)
    store(
        engine,
        [
            Comment(HOSTILE, str(n), text, now - timedelta(minutes=n), url=urls[n], subject=HOSTILE)
            for n, text in enumerate(terms)
        ],
        lambda items: [
            ScoredText(
                [Aspect(at := t.index(terms[t]), at + len(terms[t]), terms[t], "negative")], "m"
            )
            for _, t in items
        ],
    )
    expect(page.locator("#comments li > p")).to_have_text(list(terms))
    expect(page.locator("#comments mark")).to_have_text(list(terms.values()))
    expect(page.locator("#comments li > p").last).to_have_css("direction", "rtl")
    expect(page.get_by_role("link", name="Original")).to_have_attribute("href", urls[0])
    expect(page.locator("#complaints .few")).to_have_count(3)
    page.locator("#complaints").get_by_role("link", name="<img").click()
    expect(page.locator("#comments li")).to_have_count(1)
    page.get_by_role("button", name="Topics").click()
    expect(page.locator("#known option")).to_have_count(3)
    assert page.locator("main img, main script, dialog img").count() == 0


def test_it_opens_on_the_week_against_the_one_before(board):
    expect(board.locator("#periods [aria-current]")).to_have_text("7 days")
    expect(headline(board, "Net sentiment")).to_have_text("0.00")
    expect(board.locator("#headlines")).to_contain_text("+0.40 before")
    expect(headline(board, "Complaints")).to_have_text("70")
    expect(board.locator("#changes .summary")).to_contain_text("led by battery: liked less")
    amounts = board.locator("#changes summary .amount, .rest .amount").all_text_contents()
    *parts, whole = (round(1000 * float(amount.replace("−", "-"))) for amount in amounts)
    assert sum(parts) == whole == -400


def test_every_filter_is_in_the_url(board):
    board.get_by_role("link", name="All", exact=True).first.click()
    board.get_by_label("Source", exact=False).first.select_option("social")
    board.locator("#subjects").get_by_role("link", name="Mini").click()
    board.locator("#complaints").get_by_role("link", name="battery").click()
    board.get_by_label("Search comments").fill("comment 11")
    expect(board.locator("#comments li")).to_have_count(3)
    assert board.url.endswith(
        "?since=all&source=social&subject=Mini&polarity=negative&topic=battery&search=comment+11"
    )
    board.reload()
    expect(board.locator("#comments li")).to_have_count(3)
    expect(board.get_by_label("Search comments")).to_have_value("comment 11")
    expect(headline(board, "Complaints")).to_have_text("3")
    with board.expect_download() as download:
        board.get_by_text("Export").click()
        board.get_by_role("link", name="Comments as CSV").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert [row["id"] for row in csv.DictReader(file)] == ["118", "114", "110"]
    board.go_back()
    expect(board.locator("#comments li")).to_have_count(15)
    board.get_by_role("button", name="Older comments").click()
    expect(board.locator("#comments li")).to_have_count(30)


def test_a_search_of_too_many_comments_narrows_only_the_list_and_says_so(board, monkeypatch):
    monkeypatch.setattr("earful.insights.overview.MOST_SEARCHED", 10)
    board.get_by_label("Search comments").fill('"comment 11:"')
    expect(board.locator("#caution")).to_contain_text("only the list")
    expect(board.locator("#comments li")).to_have_count(1)
    expect(headline(board, "Complaints")).to_have_text("70")


def test_topics_are_merged_split_renamed_and_ignored(board):
    names = board.locator("#praise tbody th")
    board.get_by_role("button", name="Topics").click()

    def apply(topic, action, other=None):
        board.get_by_label("Topic", exact=True).fill(topic)
        board.get_by_label("Action").select_option(action)
        if other:
            board.get_by_label("Other name").fill(other)
        board.locator("#edit").get_by_role("button", name="Apply").click()

    apply("display", "merge", "screen")
    expect(board.locator("#praise tbody b")).to_have_text(["70"])
    board.get_by_role("button", name="Split display from screen").click()
    expect(names).to_have_text(["display", "screen"])
    apply("screen", "rename", "Glass")
    expect(names).to_have_text(["Glass", "display"])
    apply("display", "ignore")
    expect(names).to_have_text(["Glass"])
    board.get_by_role("button", name="Count display again").click()
    expect(names).to_have_count(2)
    apply("nothing", "ignore")
    expect(board.locator("#edited")).to_contain_text("No topic is named")


def test_the_keyboard_reads_the_chart_and_keeps_its_place_through_updates(engine, board):
    board.locator("#complaints a").first.focus()
    put(engine, Comment("shop", "late", "-battery", datetime.now(UTC)))
    expect(headline(board, "Complaints")).to_have_text("71")
    expect(board.locator("#complaints a").first).to_be_focused()
    board.locator("#trend").focus()
    for _ in range(3):
        board.keyboard.press("ArrowLeft")
    expect(board.locator("#tip")).to_contain_text("Complaints 10")
    board.keyboard.press("Enter")
    expect(headline(board, "Complaints")).to_have_text("10")
    board.keyboard.press("/")
    expect(board.get_by_label("Search comments")).to_be_focused()


def test_it_fits_a_phone_and_has_a_dark_theme(engine, board):
    put(engine, Comment("long" * 25, "1", "-" + "w" * 300, datetime.now(UTC)))
    board.set_viewport_size({"width": 360, "height": 740})
    expect(board.locator("#complaints tbody tr")).to_have_count(3)
    assert board.evaluate("document.documentElement.scrollWidth") == 360
    board.get_by_role("button", name="Switch between light and dark").click()
    board.reload()
    expect(board.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")


def test_trouble_is_explained_and_mends_itself(board):
    board.route("**/api/**", lambda route: route.abort())
    expect(board.locator("#problem")).to_contain_text("Is it still running?")
    expect(board.locator("#live")).to_have_text("Offline")
    board.unroute("**/api/**")
    expect(board.locator("#problem")).to_be_hidden()

    board.goto(board.url + "?since=soon")
    expect(board.locator("#problem")).to_contain_text("Cannot read the time")
    board.get_by_role("link", name="Clear the filters").click()
    expect(headline(board, "Complaints")).to_have_text("70")
    board.goto(board.url + "source=nowhere")
    expect(board.locator("#trend")).to_contain_text("Try a longer period")


def test_a_comment_without_its_text_keeps_its_topics(engine, serve, page):
    put(engine, Comment("shop", "1", "-battery", datetime(2020, 1, 1, tzinfo=UTC)))
    blank_old_text(engine, 30)
    page.goto(serve())
    expect(page.locator("#comments li > p")).to_have_text(
        "No text is kept of this comment. battery"
    )


def test_it_works_behind_the_password(fortnight, serve, browser):
    with browser.new_context(http_credentials={"username": "me", "password": "sesame"}) as context:
        page = context.new_page()
        page.goto(serve(web_password="sesame"))
        expect(headline(page, "Complaints")).to_have_text("70")
