import httpx
import pytest

from earful.config import Settings
from earful.errors import EarfulError
from earful.web.server import Dashboard
from earful.workers.demo import demo_settings
from tests.support.machine import answer

PASSWORD = "sésame: open"


def status(url, method="GET", **options):
    return httpx.request(method, url, timeout=60, **options).status_code


@pytest.mark.parametrize("values", [{"web_host": "0.0.0.0"}, {"web_url": "https://a.example"}])
def test_beyond_loopback_it_will_not_start_without_a_password(values):
    with pytest.raises(EarfulError, match="EARFUL_WEB_PASSWORD"):
        Dashboard(Settings(**values), 0)


def test_a_proxy_gets_nothing_from_a_dashboard_without_a_password(serve):
    assert status(serve(), headers={"X-Forwarded-For": "192.0.2.1"}) == 403


def test_the_demo_keeps_the_password():
    assert demo_settings(Settings(web_password=PASSWORD)).web_password == PASSWORD


def test_the_password_guards_all_but_the_intake(serve):
    url = serve(web_password=PASSWORD)
    for path in ("/", "/js/app.js", "/openapi.json", "/api/comments", "/api/export/comments.csv"):
        assert status(url + path) == 401
        assert status(url + path, auth=("anyone", PASSWORD)) == 200
    assert status(url, headers={"Authorization": f"Bearer {PASSWORD}".encode()}) == 200
    for path in ("/api/topics/merge", "/api/comments/"):
        assert status(url + path, "POST") == 401
    posted = httpx.post(url + "/api/comments", headers={"Origin": "https://a.example"}, timeout=60)
    assert "password" not in posted.text and "other sites" not in posted.text


def test_guessing_is_slowed(serve):
    url = serve(web_password=PASSWORD)
    assert [status(url, auth=("", str(n))) for n in range(11)] == [401] * 10 + [429]


def test_only_its_own_names_are_answered(serve):
    url = serve(web_url="https://earful.example/", web_password=PASSWORD)
    for host, expected in {
        "localhost:1": 200,
        "[::1]": 200,
        "EARFUL.example": 200,
        "elsewhere.example": 400,
        "localhost.elsewhere.example": 400,
        "[": 400,
        "": 400,
    }.items():
        assert status(url, headers={"Host": host}, auth=("", PASSWORD)) == expected, host
    assert status(url + "/api/comments", "POST", headers={"Host": "elsewhere.example"}) == 400


def test_other_sites_can_link_to_the_page_and_do_nothing_else(fortnight, serve):
    url = serve()
    ignore = {"url": url + "/api/topics/ignore", "method": "POST", "json": {"topics": ["price"]}}
    for headers in (
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert status(**ignore, headers=headers) == 403
        assert status(url + "/api/export/comments.csv", headers=headers) == 403
        assert status(url + "/?topic=price", headers=headers) == 200
    assert answer(url + "/api/topics").json() == []
    assert status(**ignore, headers={"Origin": url}) == 200
    assert "frame-ancestors 'none'" in answer(url).headers["Content-Security-Policy"]
