"""The manual matches the program."""

import re
from itertools import pairwise

from markdown_it import MarkdownIt

import earful
from earful.config import AlertSettings, Settings
from tests.support import cli_reference
from tests.support.machine import ROOT


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_command_reference_is_up_to_date():
    cure = "Run: python -m tests.support.cli_reference"
    assert page("docs/cli.md") == cli_reference.reference(), cure


def test_every_setting_is_listed():
    keys = {*Settings.__struct_fields__, *AlertSettings.__struct_fields__} - {"alerts", "sources"}
    first_cells = re.findall(r"^\| (.*?) \|", page("docs/settings.md"), re.M)
    assert not keys - set(re.findall(r"`(\w+)`", " ".join(first_cells)))


def test_the_python_example_prints_an_aspect_and_a_point(analyzer, monkeypatch, capsys):
    monkeypatch.setattr(earful, "load", lambda: analyzer)
    exec(re.search(r"```python\n(.*?)```", page("docs/python.md"), re.S)[1], {})
    printed = capsys.readouterr().out
    assert "screen positive" in printed
    assert "complaint" in printed


def parsed(path):
    return MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))


def anchors(path):
    """As GitHub makes them from the headings."""
    headings = [b.content for a, b in pairwise(parsed(path)) if a.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(path):
    """The relative links of a page, each as a file and an anchor."""
    for token in parsed(path):
        for part in token.children or ():
            target = part.attrs.get("href") or part.attrs.get("src")
            if target and ":" not in target:
                file, _, anchor = target.partition("#")
                yield (path.parent / file).resolve() if file else path, anchor


def test_every_link_leads_somewhere():
    broken = [
        f"{path.relative_to(ROOT)}: {file.name}#{anchor}"
        for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"))
        for file, anchor in links(path)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken, "\n".join(broken)


def test_the_readme_links_to_every_page():
    assert not set(ROOT.glob("docs/*.md")) - {file for file, _ in links(ROOT / "README.md")}
