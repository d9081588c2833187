"""The attacks of a report, each at several strengths."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from advgame.filter.model import Filter
from advgame.filter.scorers import LinearScorer
from advgame.game.game import Game
from advgame.player_spec import CUSTOM, stored_loss
from advgame.players.linear import LinearLearner
from advgame.threats.registry import threat_of
from advgame.threats.threat import ThreatModel

RATIONAL = "rational"
RATIONAL_STRENGTHS = [0, 0.1, 1, 10]  # the price of a change is the trained one divided by these
RATIONAL_TOL = 1e-6


@dataclass(frozen=True)
class Sweep:
    """`scores(model, x, budget)` scores the rows `x` after an attack that is aimed at `model`."""

    title: str
    budgets: list[Any]
    scores: Callable[[Filter, Any, Any], np.ndarray]


def attack(model: Filter, rows: Any, name: str, k: int) -> Any:
    """Return the features of `rows` after an attack on `model`, for `model.scorer` to score.

    `name` is "add", "remove" or "both" for k words, "columns" for k columns, or another of the
    attacks in the model's report.
    """
    return _attacked(threat_of(model), name, model, model.features(rows), k)


def attack_sweeps(model: Filter, budgets: list[int] | None) -> dict[str, Sweep]:
    """Return by name the attacks that apply to `model`, and with it to its baselines."""
    threat = threat_of(model)
    suite = threat.attacks(model.encoder)
    sweeps = {
        one.name: Sweep(one.title, suite.budgets(one, budgets), partial(_scores, threat, one.name))
        for one in suite.all
    }
    if _has_rational_attack(model):
        title = "strength of the game's adversary"
        sweeps[RATIONAL] = Sweep(title, RATIONAL_STRENGTHS, partial(_rational_scores, model))
    return sweeps


def _attacked(threat: ThreatModel, name: str, target: Filter, x: Any, budget: int) -> Any:
    return target.scorer.attacked(x, threat.attacks(target.encoder).named(name), budget)


def _scores(threat: ThreatModel, name: str, target: Filter, x: Any, budget: int) -> np.ndarray:
    return target.scorer(_attacked(threat, name, target, x, budget))


def _has_rational_attack(model: Filter) -> bool:
    """Whether the game can be built again from the model file, which runs no user's code."""
    record = model.record
    has_shipped_losses = CUSTOM not in (record.learner["loss"], record.threat["loss"])
    is_linear = isinstance(model.scorer, LinearScorer)
    return is_linear and has_shipped_losses and threat_of(model).has_exact_response


def _rational_scores(trained: Filter, target: Filter, x: Any, strength: float) -> np.ndarray:
    """Let the adversary of the game of `trained` answer `target` on the positive rows `x`."""
    threat = threat_of(trained)
    adversary = replace(threat, reg=threat.reg / strength, share=1.0).adversary(target.encoder)
    learner = LinearLearner(x.shape[1], loss=stored_loss(trained.record.learner))
    learner.load_(target.scorer.tensors)
    # A game needs both classes, so the first row is repeated as a negative one.
    rows = np.concatenate([[0], np.arange(x.shape[0])])
    is_positive = np.arange(len(rows)) > 0
    game = Game(learner, adversary, x[rows], is_positive, kind=trained.record.settings["game"])
    with game.evaluating():
        game.adversary.play_(game.adversary_response(RATIONAL_TOL).action)
        _, moved = game.faced()
        return learner.scores(moved.x).numpy()
