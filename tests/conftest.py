import pytest
import torch

from advgame.cli.main import main


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """Seed torch, and keep whatever a test writes out of the checkout."""
    torch.manual_seed(0)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys):
    """Run a command in this process; return its exit code, stdout and stderr."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run
