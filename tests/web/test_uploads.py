"""Importing a file through the page, and through the API."""

import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from earful.config import Settings
from earful.learning.live_model import LiveModel
from earful.web import guard, uploads
from tests.support.database import read_marks, rows
from tests.support.machine import wait_for
from tests.web.sample import HOSTILE, button, headline, link

MARKS = ("-crash", "-crash", "-login", "+screen")
FILE = f"review,{HOSTILE},stars,date\n" + "".join(
    f"I think that {n} is {MARKS[n % 4]},plan {n % 2},{n % 5 + 1},0{n % 3 + 1}/02/2026\n"
    for n in range(160)
)


@pytest.fixture
def scoring(monkeypatch):
    """Stands in for the model. An import waits until this event is set."""
    go_on = threading.Event()
    monkeypatch.setattr(LiveModel, "read", lambda _, items: go_on.wait() and read_marks(items))
    yield go_on
    go_on.set()


def kept(home):
    return list((home / "uploads").glob("*"))


def test_from_an_empty_page_to_the_answer_and_back(engine, url, home, page, scoring, tmp_path):
    (path := tmp_path / "Reviews 😍.csv").write_text(FILE)
    page.goto(url)
    # The browser's own drop, as from a file manager.
    box, browser = page.locator("#dropzone").bounding_box(), page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        place = {"x": box["x"] + 20, "y": box["y"] + 20}
        browser.send("Input.dispatchDragEvent", {"type": step, "data": dragged, **place})

    expect(page.get_by_label("Use of review")).to_have_value("text")
    expect(page.get_by_label("Use of stars")).to_have_value("rating")
    expect(page.get_by_role("button", name="Import")).to_be_disabled()
    page.get_by_label("Dates").select_option("dmy")
    page.get_by_label(f"Use of {HOSTILE}").select_option("subject")
    page.get_by_label("Source: use the same name").fill("shop")
    button(page, "Import 160 rows").click()
    expect(page.locator("#progress progress")).to_be_visible()
    page.reload()
    expect(page.locator("#progress progress")).to_be_visible()
    assert len(kept(home)) == 1

    scoring.set()
    expect(page.locator("#ranking .size b")).to_have_text(["80", "40"])
    expect(page.locator("#toast")).to_contain_text("160 read: 160 new")
    expect(headline(page, "Rating").locator("b")).to_have_text("3.00")
    stored = "SELECT DISTINCT subject, date_part('month', created_at) FROM reporting.comments"
    assert sorted(rows(engine, stored)) == [("plan 0", 2), ("plan 1", 2)]
    assert kept(home) == []

    link(page, "Data").click()
    button(page, "Remove Reviews 😍.csv").click()
    button(page.locator("dialog"), "Remove").click()
    expect(page.locator("#toast")).to_contain_text("Removed 160 comments.")
    with page.expect_file_chooser() as chooser:
        page.locator("#dropzone").click()
    chooser.value.set_files(path)
    button(page, "Cancel").click()
    expect(page.locator("#dropzone")).to_be_visible()
    assert kept(home) == rows(engine, "SELECT FROM reporting.comments") == []


def test_naming_the_text_column_leaves_the_other_columns_to_earful(api, url, page):
    content = "a,b,stars\n" + "it is fine today,we liked it a lot,5\n" * 3
    sent = api.post("uploads?name=a.csv", content=content).json()
    page.goto(f"{url}?upload={sent['id']}")
    expect(page.get_by_role("button", name="Import")).to_be_disabled()
    page.get_by_label("Use of b").select_option("text")
    expect(button(page, "Import 3 rows")).to_be_enabled()
    expect(page.get_by_label("Use of stars")).to_have_value("rating")
    api.delete(f"uploads/{sent['id']}")


def test_an_upload_is_guarded_limited_and_kept_out_of_other_folders(serve, api, home, monkeypatch):
    def send(content=b"text\nfine\n", to="uploads", **options):
        return api.post(to, params={"name": "../../x.csv"}, content=content, **options)

    monkeypatch.setattr(guard, "LARGEST_UPLOAD", 2_000_000)
    assert send(to=serve(web_password="sesame") + "/api/uploads").status_code == 401
    assert send(headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert "at most 2 MB" in send(b"x" * 2_000_001).json()["detail"]
    assert send(iter([b"of no stated length"])).status_code == 413
    assert kept(home) == []

    sent = send(b"\0\1\2" * 500_000).json()
    assert [path.stat().st_mode & 0o777 for path in kept(home)] == [0o600]
    assert api.post(f"uploads/{sent['id']}/preview").json()["problem"]
    assert api.post(f"uploads/{sent['id']}/import", json={"source": " "}).status_code == 400
    api.post(f"uploads/{sent['id']}/import", json={"source": "shop"})
    wait_for(lambda: any(one["state"] == "failed" for one in api.get("uploads").json()))
    api.delete(f"uploads/{sent['id']}")
    assert kept(home) == []
    assert "no longer has" in api.post(f"uploads/{sent['id']}/preview").json()["detail"]


def test_stopping_an_import_deletes_the_file(api, home, scoring):
    id = api.post("uploads?name=a.csv", content=FILE).json()["id"]
    path = f"uploads/{id}"
    start = {"source": "shop", "options": {"date_order": "dmy"}}
    assert api.post(f"{path}/import", json=start).json()["state"] == "importing"
    assert "started already" in api.post(f"{path}/import", json=start).json()["detail"]
    with ThreadPoolExecutor() as pool:
        stopping = pool.submit(api.delete, path)
        wait_for(lambda: id not in api.get("uploads").text)
        scoring.set()
    assert stopping.result().status_code == 200
    assert kept(home) == []


def test_a_file_that_stops_arriving_is_deleted(url, home):
    address = urlsplit(url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        head = "POST /api/uploads?name=a.csv HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n"
        connection.sendall(f"{head}\r\nonly a part".encode())
        wait_for(lambda: kept(home))
    wait_for(lambda: not kept(home))


def test_abandoned_files_and_those_left_by_a_crash_are_deleted(tmp_path, monkeypatch):
    waiting = uploads.Uploads(None, Settings(home=str(tmp_path)))
    waiting.arrived(upload := waiting.begin("a.csv", 0))
    (left := tmp_path / "uploads" / "left").touch()
    os.utime(left, (0, 0))
    waiting.sweep()
    assert kept(tmp_path) == [waiting.path(upload)]
    monkeypatch.setattr(uploads, "ABANDONED_SECONDS", -1)
    waiting.sweep()
    assert kept(tmp_path) == waiting.listed() == []
