"""The Python examples of the docs, run page by page."""

import re
import shlex
import sys
import types
from pathlib import Path

import pytest
from samples import mail_folders, tiny_encoder, write

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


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


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
