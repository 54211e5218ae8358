import httpx
from playwright.sync_api import expect

from earful.ingest.sample import SAMPLE
from earful.model.labels import read_texts

expect.set_options(timeout=60_000)


def serve(runner, *command):
    return runner.start(*command, "--port", 0).stdout.readline().split()[1]


def test_the_demo_fills_the_page_and_leaves_the_users_data_alone(earful, page):
    page.goto(serve(earful, "demo", "--no-browser"))
    expect(page.locator("#notice")).to_contain_text("invented")
    expect(page.locator("#topics tr").first).to_contain_text("battery")
    expect(page.locator("#trend rect").first).to_be_attached()
    expect(page.locator("#comments")).to_contain_text(read_texts(SAMPLE)[-39])

    page.get_by_role("button", name="strap", exact=True).click()
    expect(page.locator("#comments li").filter(has_not_text="strap")).to_have_count(0)
    assert page.url.endswith("topic=strap")
    assert earful.json("report") == []


def test_comments_appear_live_as_text_with_true_offsets(earful, page):
    page.goto(serve(earful, "run"))
    expect(page.locator("#message")).to_contain_text("earful import")
    texts = ["👨‍👩‍👧😍 love the camera", "See you at nine <img src=x onerror=boom()>"]
    earful("import", earful.write("odd.txt", "\n".join(texts)), "--source", "<b>s</b>")
    expect(page.locator("mark.positive")).to_have_text("camera")
    assert sorted(page.locator("#comments p").all_text_contents()) == sorted(texts)
    assert page.locator("#comments img, #comments b").count() == 0


def test_only_this_machines_names_are_answered(earful):
    url = serve(earful, "run") + "/api/overview"
    assert httpx.get(url, timeout=60).json()["topics"] == []
    assert httpx.get(url, headers={"Host": "elsewhere.example"}).status_code == 400
    assert "Cannot read the time" in httpx.get(url, params={"since": "soon"}).json()["detail"]
