"""Topics, in Chromium."""

from playwright.sync_api import expect

from tests.web.sample import button, headline, link


def test_a_topic_opens_into_its_themes_and_the_comments_that_moved_it(fortnight, url, page):
    page.goto(url + "?topic=screen&polarity=positive&since=all")
    expect(page.locator("#its-themes li")).to_have_text(["Bright screen105"])
    link(page, "All topics").click()
    expect(page.locator("#changes .summary")).to_contain_text("Net fell")
    amounts = page.locator("#changes summary .amount, .rest .amount").all_text_contents()
    *parts, whole = (round(1000 * float(amount.replace("−", "-"))) for amount in amounts)
    assert sum(parts) == whole < 0

    # The row is about the last week's complaints, though the page was on praise and on all time.
    link(page.locator('#changes [data-key="crash"]'), "Read the comments").click()
    expect(headline(page, "Complaints").locator("b")).to_have_text("42")
    expect(page.locator("#comments mark")).to_have_text(["crash"] * 15)


def test_topics_are_merged_renamed_and_ignored(fortnight, url, page):
    page.goto(url + "?topic=price&since=7d")
    complaints, dialog = headline(page, "Complaints").locator("b"), page.locator("#topics")
    button(page, "Tidy up").click()

    def apply(topic, action, other=None):
        expect(button(dialog, "Apply")).to_be_enabled()
        dialog.get_by_label("Topic", exact=True).fill(topic)
        dialog.get_by_label("Action").select_option(action)
        if other:
            dialog.get_by_label("Other name").fill(other)
        button(dialog, "Apply").click()

    apply("crash", "merge", "price")
    expect(complaints).to_have_text("49")
    apply("price", "rename", "Cost")
    expect(page.locator("h1")).to_have_text("Cost")
    expect(dialog.locator("#edited")).to_contain_text("price (with crash) is now called Cost")
    button(dialog, "Undo").dblclick()
    expect(page.locator("h1")).to_have_text("price")
    expect(complaints).to_have_text("49")
    button(dialog, "Split crash from price").click()
    expect(complaints).to_have_text("7")
    apply("nothing", "ignore")
    expect(dialog.get_by_role("alert")).to_contain_text("No topic is named")
    expect(dialog).not_to_contain_text("`")
