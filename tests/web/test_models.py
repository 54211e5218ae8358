from playwright.sync_api import expect

from earful.config import Settings
from earful.learning import registry
from earful.learning.gate import Score
from earful.storage.admin.workers import beat
from earful.storage.learning.models import record_activation
from earful.storage.learning.runs import Data, SourceData, finish_run, report_schedule, start_run
from tests.retraining.common import variant
from tests.web.sample import button, headline, refresh


def test_the_page_says_what_is_wrong_and_keeps_names_as_text(engine, url, page):
    page.goto(url + "models.html")
    expect(page.locator("#runs")).to_contain_text("None yet")
    with engine.begin() as connection:
        report_schedule(connection, None, 50, "A package is missing.")
    refresh(page)
    expect(page.locator("#runs")).to_contain_text("None yet.")

    name = "<img src=x>"
    with engine.begin() as connection:
        report_schedule(connection, None, 50, "Retraining needs earful's `train` extra.")
        beat(connection, "one", "old", "cpu", 0, "Cannot load the live model.")
        data = Data([SourceData(name, "general", 80, 20)], 0)
        number = start_run(connection, True, "here", "old", "old", data)
        scores = [Score("source", name, 20, 25, 60.0, 50.0, 0.01, 0.97)]
        finish_run(connection, number, "refused", f"Worse on {name}.", "new", scores)
        start_run(connection, False, "here", "old", "old", data)  # and nobody holds the lock
    refresh(page)
    expect(page.locator("#view .notice")).to_have_text(
        ["Retraining needs earful's train extra.", "Cannot load the live model."]
    )
    expect(page.locator(".run .state")).to_have_text(["Interrupted", "Refused"])
    expect(page.locator(".run tbody tr")).to_have_text(f"{name}2060.050.0−10.01%")
    expect(page.locator("main img")).to_have_count(0)


def test_buttons_activate_a_model_and_roll_back(engine, url, api, page, tmp_path):
    with engine.begin() as connection:
        registry.settle(connection, Settings())
        for version in ("one", "two"):
            registry.add(connection, variant(tmp_path / version, version), "imported")
        # This spares the test from storing the bundled model, as its first replacement would.
        record_activation(connection, "one", "command")
    page.goto(url + "?view=models")
    for name, live in (("Activate two", "two"), ("Roll back to one", "one")):
        button(page, name).click()
        button(page, "Make it live").click()
        expect(headline(page, "Live model").locator("b")).to_have_text(live)
    assert "has changed" in api.post("models/rollback", json={"version": "two"}).json()["detail"]


def test_a_switch_does_not_bring_back_the_model_that_the_dashboards_settings_name(
    api, serve, tmp_path
):
    other = serve(model=str(variant(tmp_path / "stale", "stale")))
    assert "no earlier model" in api.post(f"{other}/api/models/rollback").json()["detail"]
    assert "stale" not in api.get("models").text
