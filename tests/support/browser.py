"""Chromium, and pages on which a script error fails the test."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.machine import program

PATIENCE_MS = 60_000
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    path = program("chromium", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def watched_page(browser, **options):
    """Fails the test on any script error, and on any request that the server could not answer."""
    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("response", lambda answer: answer.status < 500 or errors.append(answer.url))
        yield page
    assert errors == []
