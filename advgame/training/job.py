"""One run, from its config to its folder."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from omegaconf import DictConfig, OmegaConf
from sklearn.linear_model import LogisticRegression

from advgame.data.costs import Costs
from advgame.data.sample import SPLIT_DATE, load_sample
from advgame.errors import InputError
from advgame.evaluation.metrics import measure
from advgame.files import write_json
from advgame.game.game import Game
from advgame.players.adversary import Adversary
from advgame.players.learner import Learner
from advgame.solvers.result import Result
from advgame.training import folder as folders
from advgame.training.fit import check_trainer, fit
from advgame.training.module import GameModule
from advgame.training.overrides import configure
from advgame.training.players import build_player
from advgame.training.schema import Config, validate


@dataclass(frozen=True)
class Outcome:
    """A run's folder, how its solve ended, and the content of its `result.json`."""

    folder: Path
    result: Result
    record: dict[str, Any]


def train(*overrides: str) -> Outcome:
    """Do what `advgame train` does with the same arguments."""
    return run_job(configure("train", overrides), overrides)


def run_job(composed: DictConfig, overrides: Sequence[str]) -> Outcome:
    """Train as `composed` says. `overrides` are the arguments that it was composed from."""
    config, folder = validate(composed, Config), None
    if config.resume:
        typed = any(not o.lstrip("+").startswith(folders.FREE_KEYS) for o in overrides)
        folder, settings = folders.reopen(config, typed)
        config = validate(OmegaConf.create(settings), Config)
    check_trainer(config.trainer)
    torch.manual_seed(config.seed)
    date = SPLIT_DATE if config.data.split_date is None else np.datetime64(config.data.split_date)
    earlier, later = load_sample().split(date)
    if min(len(set(part.labels)) for part in (earlier, later)) < 2:
        raise InputError(f"the rows before or after {date} lack one of the two classes")
    x, width = earlier.words.presence, len(earlier.words.vocabulary)
    nodes = [config.learner, {"_target_": "advgame.ScaleAdversary"} | config.adversary]
    nodes = [node | {"reg": 1.0} if node["reg"] == "auto" else node for node in nodes]
    factors = Costs(**asdict(config.costs)).factors(earlier.labels, earlier.sizes)
    game = Game(
        build_player(nodes[0], Learner, width),
        build_player(nodes[1], Adversary, width),
        x,
        earlier.labels,
        kind=config.game,
        learner_costs=factors.learner,
        adversary_costs=factors.adversary,
    )
    test = (later.words.presence, later.labels)
    module = GameModule(game, config.solver, config.tol, config.max_steps, config.handover, test)
    folder = folder or folders.begin(config)
    logger = fit(module, config.trainer, folder)
    result = module.result
    assert result is not None
    plain = LogisticRegression(C=1 / game.learner.reg, solver="liblinear")
    plain.fit(x, earlier.labels, factors.learner)
    record: dict[str, Any] = {
        "status": result.status,
        "reason": result.reason,
        "steps": result.steps,
        "handover": result.handover,
        "certificate": asdict(result.certificate),
        "test": measure(module(test[0]), test[1]),
        "logistic_regression": measure(plain.decision_function(test[0]), test[1]),
    }
    logger.log_hyperparams(dict(module.hparams), {"test/auc": record["test"]["auc"]})
    logger.finalize(result.status)
    write_json(folder.result, record)
    return Outcome(folder.path, result, record)
