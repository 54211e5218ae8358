"""Corrects comments on the dashboard, as a person does."""

from playwright.sync_api import expect

NAMES = {"positive": "Praise", "negative": "Complaint", "neutral": "Neutral"}

# Points on the first and the last character of `term`. From a character's very middle, Chromium
# may start no selection.
_ENDS = r"""(node, term) => {
  const plain = term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const at = node.textContent.search(new RegExp(`(?<!\\w)${plain}(?!\\w)`));
  return [at, at + term.length - 1].map((left, last) => {
    const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT), range = new Range();
    while (left >= walker.nextNode().length) left -= walker.currentNode.length;
    range.setStart(walker.currentNode, left);
    range.setEnd(walker.currentNode, left + 1);
    const box = range.getBoundingClientRect();
    return [box.x + box.width * (last ? 0.8 : 0.2), box.y + box.height / 2];
  });
}"""


def drag_over(page, text, term):
    """Selects the first `term` in the element `text` with the mouse."""
    text.hover()
    first, last = text.evaluate(_ENDS, term)
    page.mouse.move(*first)
    page.mouse.down()
    page.mouse.move(*last)
    page.mouse.up()


def tap_on(page, text, term):
    page.touchscreen.tap(*text.evaluate(_ENDS, term)[0])


def correct_comment(page, text, aspects):
    """Labels the listed comment that holds `text` with just `aspects`, a dict of term: polarity."""
    row = page.locator("#comments > li").filter(has_text=text).first
    row.get_by_role("button", name="Edit").click()
    words = row.locator(".words")
    for _ in range(words.locator("mark").count()):
        words.locator("mark").first.click()
        row.get_by_role("button", name="Remove").click()
    for term, polarity in aspects.items():
        drag_over(page, words, term)
        expect(row.get_by_role("status").locator("b")).to_have_text(term)
        row.get_by_role("button", name=NAMES[polarity]).click()
    with page.expect_response("**/api/labels") as saved:
        row.locator(".primary").click()
    assert saved.value.ok, saved.value.text()
    expect(words).to_have_count(0)
    # New comments wait while the pointer is over the list.
    page.mouse.move(0, 0)
