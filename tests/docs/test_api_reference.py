"""The API reference: every exported name says what it is, and what its arguments are."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import advgame

ROOT = Path(__file__).parents[2]


def exported():
    for name in advgame.__all__:
        member = getattr(advgame, name)
        yield name, member
        if inspect.ismodule(member):
            yield from ((f"{name}.{inner}", getattr(member, inner)) for inner in member.__all__)


def undocumented(member):
    """Return the arguments that neither a section nor backticks name, or the lack of a text."""
    text = member.__doc__
    if not text or text.startswith(f"{member.__name__}("):  # a dataclass writes that by itself
        return ["the docstring"]
    has_own_arguments = inspect.isfunction(member) or (
        inspect.isclass(member) and member.__init__.__module__.startswith("advgame")
        if inspect.isfunction(getattr(member, "__init__", None))
        else False
    )
    if not (has_own_arguments or hasattr(member, "_fields")):
        return []
    entries = " ".join(re.findall(r"^ +(\*{0,2}\w+(?:, \w+)*):", text, re.MULTILINE))
    named = set(re.findall(r"\w+", entries)) | set(re.findall(r"`(\w+)`", text))
    return [name for name in inspect.signature(member).parameters if name not in named]


def test_every_exported_name_has_a_docstring_with_its_arguments():
    missing = {name: undocumented(member) for name, member in exported()}
    assert {name: lacks for name, lacks in missing.items() if lacks} == {}


@pytest.mark.parametrize(("text", "lacks"), [(None, ["the docstring"]), ("Adds `a`.", ["b"])])
def test_the_check_notices(text, lacks):
    def add(a, b): ...

    add.__doc__ = text
    assert undocumented(add) == lacks


def test_the_documented_command_builds_the_reference():
    [command] = re.findall(
        r"^    (pdoc .*)", (ROOT / "docs/reference/python.md").read_text(), re.MULTILINE
    )
    subprocess.run([sys.executable, "-m", *command.split()], check=True, capture_output=True)
    page = Path("reference/advgame.html").read_text()
    names = [name for name in advgame.__all__ if not inspect.ismodule(getattr(advgame, name))]
    assert [name for name in names if f'id="{name}"' not in page] == []
