from playwright.sync_api import expect

from earful.learning.gate import Score
from earful.storage.admin.workers import beat
from earful.storage.learning.runs import Data, SourceData, finish_run, report_schedule, start_run


def test_the_page_says_what_is_wrong_and_keeps_names_as_text(engine, serve, page):
    page.goto(f"{serve().rstrip('/')}/models.html")
    expect(page.locator("#runs")).to_contain_text("None yet")
    with engine.begin() as connection:
        report_schedule(connection, None, 50, "A package is missing.")
    page.reload()
    expect(page.locator("#runs")).to_have_text("None yet.")

    name = "<img src=x>"
    with engine.begin() as connection:
        report_schedule(connection, None, 50, "Retraining needs earful's `train` extra.")
        beat(connection, "one", "old", "cpu", 0, "Cannot load the live model.")
        data = Data([SourceData(name, "general", 80, 20)], 0)
        number = start_run(connection, True, "here", "old", "old", data)
        scores = [Score("source", name, 20, 25, 60.0, 50.0, 0.01, 0.97)]
        finish_run(connection, number, "refused", f"Worse on {name}.", "new", scores)
        start_run(connection, False, "here", "old", "old", data)  # and nobody holds the lock
    page.reload()
    expect(page.locator("#caution p")).to_have_text(
        ["Retraining needs earful's train extra.", "Cannot load the live model."]
    )
    expect(page.locator(".run .state")).to_have_text(["Interrupted", "Refused"])
    expect(page.locator(".run tbody tr")).to_have_text(f"{name}2060.050.0−10.01%")
    expect(page.locator("main img")).to_have_count(0)
