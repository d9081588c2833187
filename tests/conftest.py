import logging
import os
import pickle
from unittest.mock import patch

import pytest
import torch
from hydra._internal.config_repository import ConfigRepository
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from advgame.cli.main import main
from advgame.system.memory import configure_gc, freeze_new_imports


def pytest_configure():
    configure_gc()


def pytest_collection_finish():
    """Each worker takes one core, and its collector skips what has been imported."""
    os.environ["OMP_NUM_THREADS"] = os.environ["LOKY_MAX_CPU_COUNT"] = "1"
    threadpool_limits(1)
    torch.set_num_threads(1)
    freeze_new_imports()


@pytest.fixture(autouse=True, scope="session")
def _configs_parsed_once():
    """Hydra parses about twenty files for each run, which takes as long as a small fit."""
    load_config, parsed = ConfigRepository.load_config, {}

    def load_a_copy(repository, config_path):
        key = (config_path, *(source.path for source in repository.get_sources()))
        if key not in parsed:
            parsed[key] = pickle.dumps(load_config(repository, config_path))
        return pickle.loads(parsed[key])

    with patch.object(ConfigRepository, "load_config", load_a_copy):
        yield


@pytest.fixture(autouse=True)
def _no_wait_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


@pytest.fixture(autouse=True)
def _unrendered_charts(request, monkeypatch):
    """Rendering is slow, so most tests build their charts and stop there."""
    if not request.node.get_closest_marker("draws"):
        monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)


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


@pytest.fixture(autouse=True)
def _few_stages(monkeypatch):
    """A run fits trees ten times or more. Tests that need all the stages ask for them."""
    monkeypatch.setattr("advgame.methods.trees.stages.STAGES", 8)
    monkeypatch.setattr("advgame.methods.baselines.trees.STAGES", 4)


@pytest.fixture(autouse=True)
def _few_validations(request, monkeypatch):
    """A fit is validated after its first and its last epoch, unless a test reads the curve."""
    if not request.node.get_closest_marker("curves"):
        monkeypatch.setattr("advgame.run.validation.ALWAYS_AFFORDABLE", 0)
        monkeypatch.setattr("advgame.run.validation.MAX_TIME_SHARE", 1e-9)


@pytest.fixture
def short_study(monkeypatch):
    monkeypatch.setattr("advgame.study.protocol.MAX_FOLDS", 2)


@pytest.fixture
def short_baselines(monkeypatch):
    monkeypatch.setattr("advgame.methods.baselines.lineup.RETRAINING_ROUNDS", 2)
    monkeypatch.setattr("advgame.methods.baselines.lineup.TREE_RETRAINING_ROUNDS", 1)


@pytest.fixture
def short_tuning(monkeypatch, short_baselines):
    monkeypatch.setattr("advgame.run.search.PATIENCE", [2])


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process; return its exit code, stdout and stderr."""
    # Hydra composes the whole config once more to look for `hydra.mode`, which no test sets.
    monkeypatch.setattr("hydra._internal.hydra.Hydra.get_mode", lambda *_, **__: None)

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run
