"""The URL as the page's state, and live updates, in Chromium."""

import csv
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from earful.storage.write.erasure import blank_old_text
from earful.types import Comment, Deletion
from tests.support.database import put
from tests.web.sample import button, headline, link, refresh


def test_a_tag_whose_key_has_an_equals_sign_filters(engine, url, page):
    key, now = "Mark\\ (1=bad)", datetime.now(UTC)
    put(engine, *(Comment("s", mark, "-app", now, tags={key: mark}) for mark in ("=1", "=5")))
    page.goto(url + "?view=comments")
    page.locator("#segments").click()
    page.get_by_label("=1", exact=True).check()
    expect(page.locator("#comments li")).to_have_count(1)
    expect(page.locator("#filters .chip")).to_have_text(f"{key}: =1")


def test_every_filter_is_in_the_url_and_the_focus_is_kept(fortnight, url, page):
    page.goto(url + "?view=comments")
    rows, search = page.locator("#comments li"), page.get_by_label("Search comments")
    page.locator("#period").click()
    link(page, "All time").click()
    expect(page.locator("#period")).to_be_focused()
    page.locator("#source").click()
    link(page, "shop").click()
    expect(page.locator("#subject")).to_have_count(0)  # the shop has only one
    page.locator("#segments").click()
    page.get_by_label("1 ★", exact=True).check()
    page.get_by_label("2.0", exact=True).check()
    page.keyboard.press("Escape")
    expect(page.locator("#segments")).to_be_focused()
    page.keyboard.press("/")
    page.keyboard.type("comment 41\n")
    expect(rows).to_have_count(1)
    assert page.url.endswith(
        "?view=comments&since=all&source=shop&rating=1&tag=version%3D2.0&search=comment+41"
    )
    page.reload()
    expect(search).to_have_value("comment 41")
    page.get_by_text("Export").click()
    with page.expect_download() as download:
        link(page, "Comments as CSV").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert [row["id"] for row in csv.DictReader(file)] == ["41"]

    search.fill("typed but not sent")
    page.go_back()
    expect(search).to_have_value("")
    button(page, "Older comments").click()
    expect(rows).to_have_count(21)
    expect(rows.nth(15)).to_be_focused()
    page.get_by_role("link", name="Remove the filter 1 ★").press("Enter")
    expect(page.locator("#filters")).to_be_focused()


def test_a_month_is_compared_with_the_month_before_or_with_a_chosen_one(engine, url, page):
    start = datetime(2026, 1, 1, 12, tzinfo=UTC)
    put(engine, *(Comment("s", str(n), "-crash", start + timedelta(n)) for n in range(90)))
    page.goto(url + "?since=all")
    page.locator("#period").click()
    menu = page.locator(".menu[open] .popup")
    expect(menu).to_be_in_viewport(ratio=1)
    expect(menu.get_by_label("From").first).to_have_value("2026-01-01")
    menu.get_by_label("Period: month").select_option(label="March 2026")
    button(menu, "Apply").click()
    expect(page.locator("#period")).to_have_text("March 2026")
    expect(page.locator("#period")).to_be_focused()
    expect(headline(page, "Comments")).to_contain_text("28 before")
    page.locator("#period").click()
    menu.get_by_label("Compare with: month").select_option(label="January 2026")
    button(menu, "Apply").click()
    expect(headline(page, "Comments")).to_contain_text("31 before")

    # The data starts on the last day of the period before, so steady counts must not seem to rise.
    for view in ("overview", "topics"):
        page.goto(f"{url}?view={view}&since=2026-01-02&until=2026-01-16")
        expect(page.locator("#headlines")).to_contain_text("15")
        expect(page.locator("#view")).not_to_contain_text("×")


def test_the_keyboard_reads_the_chart_and_opens_a_day_and_then_an_hour(fortnight, url, page):
    page.goto(url)
    for expected in ("Comments 20", "Comments"):
        page.locator("#trend").focus()
        for _ in range(3):
            page.keyboard.press("ArrowLeft")
        expect(page.locator(".tip")).to_contain_text(expected)
        page.keyboard.press("Enter")
        expect(page.locator("#view")).not_to_have_attribute("aria-busy", "true")
    expect(page.locator("#period")).to_contain_text("21:00")


def test_the_list_follows_new_comments_and_drops_erased_ones(engine, fortnight, url, page):
    page.goto(url + "?view=comments&since=all")
    rows = page.locator("#comments li")
    button(rows.first, "Confirm").click()
    expect(rows.first).to_contain_text("Labelled")
    button(page, "Older comments").click()
    expect(rows).to_have_count(30)
    page.mouse.move(0, 0)
    put(engine, Comment("shop", "new", "-battery", datetime.now(UTC)), Deletion("shop", True, "25"))
    expect(rows.first).to_contain_text("battery")  # by the page's own timer
    expect(rows.filter(has_text=" 25: ")).to_have_count(0)
    expect(rows).to_have_count(30)

    # Under the pointer the list stands still, and says that there is more.
    rows.nth(1).hover()
    put(engine, Comment("shop", "newer", "-strap", datetime.now(UTC)))
    refresh(page)
    button(page, "Show new comments").hover()
    put(engine, Deletion("shop", True, "27"))
    refresh(page)
    expect(rows.filter(has_text=" 27: ")).to_have_count(0)
    button(page, "Show new comments").click()
    expect(rows.first).to_contain_text("strap")
    blank_old_text(engine, 1)
    refresh(page)
    expect(rows.last).to_contain_text("No text is kept of this comment. login_link")


def test_a_search_of_too_many_comments_narrows_only_the_list(fortnight, url, page, monkeypatch):
    page.goto(url + "?since=7d&search=crash")
    expect(headline(page, "Comments").locator("b")).to_have_text("42")
    for module in ("web.board", "insights.overview", "insights.changes"):
        monkeypatch.setattr(f"earful.{module}.MOST_SEARCHED", 10)
    refresh(page)
    expect(headline(page, "Comments").locator("b")).to_have_text("140")
    link(page, "Topics").click()
    expect(page.locator("#changes .summary")).to_contain_text("Net fell")
    link(page, "read the comments that match").click()
    expect(page.locator("#comments mark")).to_have_text(["crash"] * 15)


def test_trouble_is_explained_and_mends_itself(fortnight, url, page):
    page.goto(url + "?since=2026-03-02&until=2026-03-01")
    expect(page.locator("#problem")).to_contain_text("The period is empty")
    page.get_by_text("Export").click()
    link(page, "Topics as CSV").click()
    expect(page.locator("#toast")).to_contain_text("The period is empty")
    link(page, "Clear the filters").click()
    expect(headline(page, "Comments")).to_contain_text("140")

    page.route("**/api/**", lambda route: route.abort())
    refresh(page)
    expect(page.locator("#problem")).to_contain_text("Is it still running?")
    expect(page.locator("#live")).to_have_text("Offline")
    page.unroute("**/api/**")
    refresh(page)
    expect(page.locator("#live")).to_have_text("Live")
