"""What holds on every view: it is accessible, it fits a phone, and it says what is wrong."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from sqlalchemy import text

from earful.config import SourceSettings
from earful.insights.alerts.health import AlertHealth
from earful.storage.write.rejects import set_aside
from earful.types import Comment, Reject
from tests.support.browser import watched_page
from tests.support.database import put
from tests.web.sample import button, headline, link


def serious_faults(page):
    """Colours are the only difference in the dark, so only they are checked again."""
    light = Axe().run(page).response
    page.emulate_media(color_scheme="dark")
    dark = page.evaluate("axe.run({runOnly: ['color-contrast', 'link-in-text-block']})")
    page.emulate_media(color_scheme="light")
    return [
        (fault["id"], node["html"], node["failureSummary"])
        for fault in light["violations"] + dark["violations"]
        for node in fault["nodes"]
        if fault["impact"] in ("serious", "critical")
    ]


@pytest.mark.parametrize("device", ["page", "phone"])
def test_every_view_is_accessible_and_fits(request, engine, fortnight, url, api, device):
    page = request.getfixturevalue(device)
    page.emulate_media(reduced_motion="reduce")
    put(engine, Comment("long" * 25, "1", "-" + "w" * 400))
    upload = api.post("uploads?name=a.csv", content="text,stars\nfine,5\n").json()["id"]
    request.addfinalizer(lambda: api.delete(f"uploads/{upload}"))

    def check(loaded):
        expect(page.locator(loaded).first).to_be_visible()
        width = page.evaluate("document.documentElement.scrollWidth")
        assert width == page.viewport_size["width"], page.url
        # The phone has the same elements and colours, so there only the overview is checked.
        if device == "page" or loaded == "#ranking td.cost":
            assert serious_faults(page) == [], page.url

    for query, loaded in {
        "since=7d": "#ranking td.cost",
        f"theme={fortnight['crash']}": "#where",
        "view=topics": "#changes details",
        "view=alerts": "#watches",
        "view=data": "#feeds",
        f"upload={upload}": "#sample",
        "view=models": "#runs",
        "view=comments": "#comments li",
    }.items():
        page.goto(f"{url}?{query}")
        check(loaded)
    page.locator("#period").click()
    expect(page.locator(".menu[open] .popup")).to_be_in_viewport(ratio=0.95)
    check(".menu[open]")
    button(page, "Review").click()
    check("#review .words")


def test_lost_messages_and_failing_feeds_are_said_at_the_top(engine, serve, page, monkeypatch):
    monkeypatch.setattr("earful.web.status.alert_health", lambda *_: AlertHealth(["shop"], 2))
    put(engine, Comment("shop", "1", "-strap"))
    statement = """
        INSERT INTO earful.kafka_losses (topic, partition, cause, messages)
        VALUES ('earful.comments', 0, 'expired', 12);
        INSERT INTO earful.feeds (source, connector, problem) VALUES ('news', 'rss', 'Set `url`.')
    """
    with engine.begin() as connection:
        connection.execute(text(statement))
        set_aside(connection, [Reject("a.csv row 3", "it has no text", "{}")])
    page.goto(serve(sources={"news": SourceSettings(connector="rss")}))
    expect(page.locator("#warnings .notice")).to_contain_text(["12", "coming from news", "2 alert"])
    expect(page.locator("#warnings")).to_contain_text("learns what is usual: shop")
    link(page, "See why").click()
    expect(page.locator('#feeds [data-key="news"] code')).to_have_text("url")
    expect(page.locator("#rejects li")).to_contain_text("It has no text")


def test_watch_words_are_added_and_removed(url, page):
    page.goto(url + "?view=alerts")
    expect(page.locator("#view .notice")).to_contain_text("Nothing is checking for alerts")
    page.get_by_label("Words to watch").fill("lawsuit")
    page.keyboard.press("Enter")
    button(page, "Stop watching lawsuit").click()
    expect(page.locator("#watches li")).to_have_count(0)


def test_it_works_behind_the_password_and_remembers_the_dark(fortnight, serve, browser):
    with watched_page(browser, http_credentials={"username": "me", "password": "sesame"}) as page:
        page.goto(serve(web_password="sesame"))
        button(page, "Switch between light and dark").click()
        page.reload()
        expect(headline(page, "Comments")).to_contain_text("140")
        expect(page.locator("body")).to_have_css("background-color", "rgb(13, 16, 21)")
