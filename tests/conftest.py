import logging

import pytest
import torch

from advgame.cli.main import main


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """Seed torch, and keep whatever a test writes out of the checkout."""
    torch.manual_seed(0)
    monkeypatch.chdir(tmp_path)
    yield
    # A command sends the log to the stderr of its own test.
    log = logging.getLogger("advgame")
    log.handlers.clear()
    log.setLevel(logging.NOTSET)


@pytest.fixture
def short_baselines(monkeypatch):
    monkeypatch.setattr("advgame.evaluation.baselines.RETRAINING_ROUNDS", 2)


@pytest.fixture
def short_tuning(monkeypatch, short_baselines):
    monkeypatch.setattr("advgame.evaluation.tuning.PATIENCE", [2])


@pytest.fixture
def cli(capsys):
    """Run a command in this process; return its exit code, stdout and stderr."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run
