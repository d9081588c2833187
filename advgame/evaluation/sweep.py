"""The attacks of a report, each at several strengths."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from advgame.attacks.attack import budget_of, size_of
from advgame.data.views import FeatureViews
from advgame.filter.model import Filter
from advgame.filter.scorers import LinearScorer
from advgame.filter.text_scorer import TextScorer
from advgame.filter.tree_scorer import TreeScorer
from advgame.game.game import Game
from advgame.player_spec import CUSTOM, stored_loss
from advgame.players.linear import LinearLearner
from advgame.rigour import BOUND, EXACT, HEURISTIC
from advgame.threats.registry import threat_of
from advgame.threats.threat import ThreatModel

PASTE = "paste"
ANY_AMOUNT = "any"
PASTED = [0, 200, 1000, ANY_AMOUNT]
RATIONAL = "rational"
RATIONAL_STRENGTHS = [0, 0.1, 1, 10]  # the price of a change is the trained one divided by these
RATIONAL_TOL = 1e-6


@dataclass(frozen=True)
class Sweep:
    """`scores(model, views, budget)` scores rows after an attack that is aimed at `model`.

    `rigour` takes the same, and says how sure those scores are. If legitimate rows adapt too,
    `raised_scores` does for them what `scores` does for positive ones.
    """

    title: str
    budgets: list[Any]
    scores: Callable[[Filter, FeatureViews, Any], np.ndarray]
    rigour: Callable[[Filter, FeatureViews, Any], str]
    raised_scores: Callable[[Filter, FeatureViews, Any], np.ndarray] | None = None


def attack(model: Filter, rows: Any, name: str, k: int | str) -> Any:
    """Return the features of rows after an attack, for `model.scorer` to score.

    Args:
        model: The `Filter` that the attack is aimed at.
        rows: As for `Filter`.
        name: "add", "remove" or "both" for words, "columns", or another of the attacks in the
            model's report.
        k: The number of edits, or "all".
    """
    return _attacked(threat_of(model), name, model, model.features(rows), budget_of(k))


def attack_sweeps(model: Filter, budgets: list[int] | None) -> dict[str, Sweep]:
    """Return by name the attacks that apply to `model`, and with it to its baselines."""
    threat = threat_of(model)
    suite = threat.attacks(model.encoder)
    sweeps = {
        each.name: Sweep(
            each.title,
            list(map(size_of, suite.budgets(each, budgets))),
            partial(_scores, threat, each.name),
            partial(_rigour, threat, each.name),
            partial(_raised_scores, threat, each.name) if threat.adapts_both_classes else None,
        )
        for each in suite.all
    }
    if model.encoder.has_word_presence and isinstance(model.scorer, LinearScorer | TreeScorer):
        pasting = Sweep("words pasted", PASTED, partial(_pasted_scores, threat), _pasting_rigour)
        assumed = suite.assumed.name
        sweeps = {assumed: sweeps[assumed], PASTE: pasting} | sweeps
    if _has_rational_attack(model):
        title = "strength of the game's adversary"
        scores = partial(_rational_scores, model)
        sweeps[RATIONAL] = Sweep(title, RATIONAL_STRENGTHS, scores, lambda *_: EXACT)
    return sweeps


def _attacked(threat: ThreatModel, name: str, target: Filter, x: Any, budget: int) -> Any:
    return target.scorer.attacked(x, threat.attacks(target.encoder).named(name), budget)


def _scores(
    threat: ThreatModel, name: str, target: Filter, views: FeatureViews, size: int | str
) -> np.ndarray:
    attack = threat.attacks(target.encoder).named(name)
    x = target.scorer.highest_literal_views(views)
    return target.scorer.scores_under(x, attack, budget_of(size))


def _raised_scores(
    threat: ThreatModel, name: str, target: Filter, views: FeatureViews, size: int | str
) -> np.ndarray:
    return -_scores(threat, name, replace(target, scorer=target.scorer.negated()), views, size)


def _rigour(
    threat: ThreatModel, name: str, target: Filter, views: FeatureViews, size: int | str
) -> str:
    attack = threat.attacks(target.encoder).named(name)
    return target.scorer.rigour(attack, budget_of(size), views.x)


def _pasted_scores(
    threat: ThreatModel, target: Filter, views: FeatureViews, budget: int | str
) -> np.ndarray:
    count = budget if isinstance(budget, int) else None
    return target.scorer.pasted_scores(views, threat.editable_words(target.encoder), count)


def _pasting_rigour(target: Filter, *_: Any) -> str:
    if isinstance(target.scorer, TextScorer):
        return BOUND
    return EXACT if isinstance(target.scorer, LinearScorer | TreeScorer) else HEURISTIC


def _has_rational_attack(model: Filter) -> bool:
    """Whether the game can be built again from the model file, which runs no user's code."""
    record = model.record
    has_shipped_losses = CUSTOM not in (record.learner["loss"], record.threat["loss"])
    is_linear = isinstance(model.scorer, LinearScorer)
    return is_linear and has_shipped_losses and threat_of(model).has_exact_response


def _rational_scores(
    trained: Filter, target: Filter, views: FeatureViews, strength: float
) -> np.ndarray:
    """Let the adversary of the game of `trained` answer `target` on positive rows."""
    x = target.scorer.highest_views(views)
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
