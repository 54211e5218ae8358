import re

from playwright.sync_api import expect


def test_the_demo_shows_what_changed_what_it_costs_and_one_alert(earful, page):
    page.goto(earful.start("demo", "--no-browser", "--port", 0).stdout.readline().split()[1])
    expect(page.locator("#notice")).to_contain_text("invented")
    expect(page.locator("#changes li").first).to_contain_text("up from", timeout=240_000)
    expect(page.locator("#ranking")).to_contain_text("★")
    expect(page.locator("#alerts article")).to_have_count(1, timeout=240_000)
    page.get_by_role("link", name="Look into it").click()
    expect(page.locator("#view")).to_contain_text(re.compile("log|sign", re.IGNORECASE))
    assert earful.json("report") == []
