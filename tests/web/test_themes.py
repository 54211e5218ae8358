"""The overview and a theme's page, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from earful.model.analyzer import Analyzer
from earful.types import Comment
from tests.support.database import put
from tests.support.themes import assert_theme_totals_equal_recount, vector_of
from tests.web.sample import HOSTILE, NAMES, button, headline, link


@pytest.fixture
def made_up_vectors(monkeypatch):
    monkeypatch.setattr(Analyzer, "embed", lambda _, texts: [vector_of(text) for text in texts])


def names(page):
    return page.locator("#ranking tbody .name")


def edit_theme(page, action):
    page.get_by_text("Edit theme").click()
    page.get_by_role("button", name=action).click()


def test_the_overview_says_what_to_fix_and_leads_to_the_comments(fortnight, url, page):
    page.goto(url)
    expect(names(page)).to_have_text([NAMES["crash"], NAMES["login"], NAMES["price"]])
    assert page.url == url + "?since=7d"
    crashes = page.locator("#ranking tbody tr").first
    expect(crashes.locator(".size")).to_have_text("4230%")
    expect(crashes.locator(".move.negative")).to_contain_text("up 6.0×")
    expect(crashes.locator(".cost")).to_have_text(re.compile(r"−(0\.9|1\.\d)\d ★"))
    expect(page.locator("#ranking .move").nth(1)).to_have_text("same")
    expect(headline(page, "Comments that complain")).to_contain_text(
        re.compile("65%.*91 comments.*40% before")
    )
    expect(headline(page, "Threaten to leave")).to_contain_text("5.0%")
    expect(page.locator("#changes li")).to_have_text([re.compile("App crashes: .*version 2.0")])
    expect(page.locator("#requests .name")).to_have_text(["Dark mode"])
    expect(page.locator("#praise .name")).to_have_text(["Bright screen"])

    link(page, "are only vague").click()
    expect(page.locator("#comments .point")).to_have_text(["vague"] * 7)
    page.go_back()
    crashes.click()
    expect(page.locator("h1")).to_have_text("App crashes")
    expect(page.locator("h1")).to_be_focused()
    expect(page.locator("#comments .point")).to_have_text(["crash"] * 15)
    expect(page.locator("#comments .text", has_text=HOSTILE).first).to_be_visible()
    link(page.locator("#where"), "version 2.0").click()
    expect(page.locator("#filters .chip")).to_have_text("version: 2.0")
    assert page.locator("main img, main script").count() == 0

    link(page, "Overview").click()
    page.get_by_text("Brief", exact=True).click()
    with page.expect_download() as download:
        link(page, "Save as Markdown").click()
    assert "App crashes" in download.value.path().read_text()
    page.get_by_text("Brief", exact=True).click()
    with page.expect_popup() as opened:
        link(page, "Open to print").click()
    expect(opened.value.locator("body")).to_contain_text("App crashes")
    expect(opened.value.locator("body")).not_to_have_css("font-family", '"Times New Roman"')


def test_a_theme_is_renamed_merged_split_and_hidden_and_each_is_undone(
    engine, fortnight, url, page
):
    page.goto(f"{url}?since=7d&theme={fortnight['login']}")
    comments = headline(page, "Comments").locator("b")

    def undo():
        button(page.locator("#toast"), "Undo").click()
        expect(page.locator("#toast")).to_contain_text("Undone")
        expect(page.locator("h1")).to_have_text(NAMES["login"])
        expect(comments).to_have_text("28")

    edit_theme(page, "Rename")
    page.get_by_label("Name", exact=True).fill("App crashes")
    page.keyboard.press("Enter")
    expect(page.locator("dialog")).to_contain_text("Merge into it instead")
    page.get_by_label("Name", exact=True).fill("Won`t let me in")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Won`t let me in")
    expect(page.locator("#toast")).to_contain_text("Won`t let me in")
    undo()

    edit_theme(page, "Merge")
    page.locator("dialog select").select_option(label="App crashes")
    button(page, "Merge").click()
    expect(comments).to_have_text("70")
    undo()

    button(page.locator("#comments li").first, "Not this theme").dblclick()
    expect(comments).to_have_text("27")
    undo()

    edit_theme(page, "Split")
    button(page, "Split").click()
    expect(page.locator("#ranking .size b")).to_have_text(["42", "14", "14", "7"])
    undo()

    edit_theme(page, "Hide")
    expect(names(page)).to_have_count(2)
    button(page, "History").click()
    page.locator("dialog").get_by_role("button", name="Undo").click()
    expect(names(page)).to_have_count(3)
    assert_theme_totals_equal_recount(engine)


def test_a_new_theme_shows_what_it_catches_first(fortnight, made_up_vectors, url, page):
    page.goto(url + "?since=all")
    button(page, "New theme").click()
    page.keyboard.type("Strap breaks")
    page.get_by_label("How customers might say it").fill("strap")
    button(page, "See what it catches").click()
    expect(page.locator("#caught")).to_contain_text("It would catch 14 comments, 5.0% of all.")
    expect(names(page)).to_have_count(3)
    button(page, "Save the theme").click()
    expect(page.locator("h1")).to_have_text("Strap breaks")
    expect(page.locator("#comments .point")).to_have_text(["strap"] * 14)

    page.get_by_label("Search by").select_option("meaning")
    page.get_by_label("Search comments").fill("price7")
    page.keyboard.press("Enter")
    expect(page.locator("#comments .point")).to_have_text(["price"] * 14)
    row = page.locator("#comments li").first
    row.locator("summary").click()
    row.get_by_role("button", name="Move to another theme").click()
    page.get_by_role("combobox", name="Move to").select_option(label="App crashes")
    button(page, "Move").click()
    expect(row.locator(".badge")).to_have_text("App crashes")
    row.locator("summary").click()
    row.get_by_role("button", name="Make a theme of this").click()
    page.keyboard.type("Too dear")
    page.keyboard.press("Enter")
    expect(page.locator("#caught")).to_contain_text("It would catch")


def test_the_day_of_an_import_is_not_taken_for_the_comments_period(engine, url, page):
    put(engine, Comment("s", "1", "-crash"))
    for view in ("overview", "topics"):
        page.goto(f"{url}?view={view}")
        expect(page.locator("#about")).to_contain_text("All comments")


def test_on_a_phone_a_tap_opens_a_theme_and_its_comments(fortnight, url, phone):
    phone.goto(url)
    expect(phone.locator("#ranking td.cost").first).to_be_visible()  # the rows move when it comes
    names(phone).nth(1).tap()
    expect(phone.locator("h1")).to_have_text(NAMES["login"])
    expect(phone.locator("h1")).to_be_in_viewport()
    phone.locator("#trend").tap()
    expect(phone.locator(".tip")).to_contain_text("Share")
    button(phone, "Read comments").tap()
    expect(phone.locator("#comments li").first).to_be_in_viewport()
    expect(phone.locator("#comments-panel")).to_be_focused()
