"""The Python examples of the docs, run page by page."""

import re
import shlex
import sys
import types
from pathlib import Path

import pytest
from samples import mail_folders, tiny_encoder, write

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_examples_run(page, monkeypatch, cli):
    """A block that has a file's name is that file."""
    for block in blocks(page, "python") + blocks(page, "yaml"):
        if named := re.search(r"^# (\S+\.(?:py|yaml))$", block, re.MULTILINE):
            write(named[1], block)
    if "MiniLM" in "".join(blocks(page, "python")):
        tiny_encoder()
    monkeypatch.syspath_prepend(Path.cwd())
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    code = "\n".join(blocks(page, "python"))
    assert "assert" in code
    exec(compile(code, page.name, "exec"), vars(module))
    for command in blocks(page, "sh"):
        small_data = [] if "digits" in command else [f"data.path={mail_folders()}"]
        code, _, err = cli(*shlex.split(command)[1:], *small_data)
        assert code == 0, err


def anchors(page):
    """Return the names that GitHub gives to the page's headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def links(page):
    """Yield the file and the anchor of each link within the project."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda p: p.name)
def test_links_lead_to_a_file_and_to_a_heading_in_it(page):
    broken = [
        (path.name, anchor)
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links(PAGES[0])}


def test_the_pages_that_the_source_names_exist():
    sources = [*ROOT.glob("advgame/**/*.py"), *ROOT.glob("conf/**/*.yaml")]
    named = {name for path in sources for name in re.findall(r"docs/\S+\.md", path.read_text())}
    assert len(named) > 10
    assert [name for name in named if not (ROOT / name).exists()] == []
