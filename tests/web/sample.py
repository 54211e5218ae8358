"""Two weeks of invented comments, and what the browser tests do over and over."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import text

from earful.storage.themes.catalog import apply_edits, lock_themes
from earful.storage.themes.saving import new_theme, save_centres, save_name
from earful.themes import matrix
from earful.types import Comment
from tests.support.database import put
from tests.support.themes import vector_of

HOSTILE = "<img src=x onerror=boom()><script>boom()</script>"
HEBREW = "הסוללה גרועה מאוד"
NAMES = {
    "crash": "App crashes",
    "login": f"Cannot log in {HOSTILE}",
    "price": "מחיר גבוה 😡",
    "darkmode": "Dark mode",
    "screen": "Bright screen",
}
PER_DAY = 20


def _comment(n, now):
    """In the last week, six in twenty comments are about crashes, which were one in twenty."""
    slot, is_recent = n % PER_DAY, n < 7 * PER_DAY
    marks = [
        "-crash",
        *["-crash" if is_recent else "+screen"] * 5,
        *("-login_code", "-login_code", "-login_link", "-login_link", "-price"),
        *("~darkmode", "~darkmode", "-vague -leaving", "-strap"),
        *["+screen"] * 5,
    ][slot]
    source, subject = ("shop", "Loop") if n % 2 else ("social", "Mini")
    return Comment(
        source,
        str(n),
        f"{['Comment', HOSTILE, '👨‍👩‍👧😍', HEBREW][n // 2 % 4]} {n}: {marks}",
        now - timedelta(days=(n + 0.5) / PER_DAY),
        subject=subject,
        rating=(1 if marks == "-crash" else 4 + n // 2 % 2) if source == "shop" else None,
        tags={"version": "2.0" if (marks == "-crash" and is_recent) or n % 7 == 0 else "1.9"},
    )


def store_fortnight(engine):
    """The themes are given, so that these tests do not depend on how themes are found."""
    ids = {}
    with engine.begin() as connection:
        lock_themes(connection)
        for word, name in NAMES.items():
            ids[word] = new_theme(connection, "praise" if word == "screen" else "problem")
            save_name(connection, ids[word], name, None)
            save_centres(connection, ids[word], matrix([vector_of(word)]) / 1.0)
        connection.execute(
            text("UPDATE earful.themes SET kind = 'request' WHERE found_name = 'Dark mode'")
        )
        apply_edits(connection)
    now = datetime.now(UTC)
    put(engine, *(_comment(n, now) for n in range(14 * PER_DAY)))
    return ids


def refresh(page):
    """Has the page ask for news now, as it does on a return to its tab, instead of in seconds."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def headline(page, name):
    return page.locator(f'#headlines > [data-key="{name}"]')


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)
