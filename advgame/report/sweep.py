"""The attacks of a report, each at several strengths."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from advgame.attacks.attack import Attack, AttackSuite, budget_of, size_of
from advgame.attacks.bound_kind import BOUND, EXACT, HEURISTIC, weakest
from advgame.data.encoder import EncodedRows, Encoder
from advgame.filter import guarantee
from advgame.filter.members.member import WorstCase
from advgame.filter.model import Filter
from advgame.game.game import Game
from advgame.game.players.linear import LinearLearner
from advgame.methods.player_spec import CUSTOM, stored_loss
from advgame.methods.threats.registry import threat_of
from advgame.methods.threats.threat import ThreatModel

PASTE = "paste"
ANY_AMOUNT = "any"
PASTED = [0, 200, 1000, ANY_AMOUNT]
PASTE_AND_MISSPELL = "paste_and_misspell"
PASTED_BESIDE_MISSPELT = 500
MISSPELT = [0, 2, 5, 10]
RATIONAL = "rational"
RATIONAL_STRENGTHS = [0, 0.1, 1, 10]  # the price of a change is the trained one divided by these
RATIONAL_TOL = 1e-6


@dataclass(frozen=True)
class Sweep:
    """`lowered(model, rows, size)` scores positive rows after an attack that is aimed at `model`.

    If legitimate rows adapt too, `raised` scores those.
    """

    title: str
    budgets: list[Any]
    lowered: Callable[[Filter, EncodedRows, Any], WorstCase]
    raised: Callable[[Filter, EncodedRows, Any], np.ndarray] | None = None
    applies_to: Callable[[Filter], bool] = lambda model: True


def attack(model: Filter, rows: Any, name: str, k: int | str, explain: bool = False) -> Any:
    """Return the features of rows after an attack, for `model.scorer` to score.

    Args:
        model: The `Filter` that the attack is aimed at.
        rows: As for `Filter`.
        name: "add", "remove" or "both" for words, "columns" or "actions" for a table, or another
            of the attacks in the model's report.
        k: The number of edits, a budget in the actions' prices, or "all".
        explain: Also return a list for each row, with the actions that it took and its changes.
    """
    named = threat_of(model).attacks(model.encoder).named(name)
    x = model.features(rows)
    attacked = model.scorer.attacked(x, named, budget_of(k))
    return (attacked, model.encoder.describe_changes(x, attacked)) if explain else attacked


def attack_sweeps(
    model: Filter, threat: ThreatModel, suite: AttackSuite, budgets: list[int] | None
) -> dict[str, Sweep]:
    """Return by name the attacks that apply to `model`, and with it to its baselines."""
    sweeps = {}
    for each in suite.all:
        attack_on = partial(_attack_on, threat, each.name)
        sweeps[each.name] = Sweep(
            each.title,
            list(map(size_of, suite.budgets(each, budgets))),
            partial(_lowered, attack_on),
            partial(_raised, attack_on) if threat.adapts_both_classes else None,
        )
    if model.encoder.has_word_presence and any(member.has_proofs for member in model.members):
        pasting = Sweep("words pasted", PASTED, partial(_pasted, threat))
        title = f"words misspelt, and {PASTED_BESIDE_MISSPELT} pasted"
        both = Sweep(title, MISSPELT, partial(_pasted_and_misspelt, threat))
        assumed = suite.assumed.name
        sweeps = {assumed: sweeps[assumed], PASTE: pasting, PASTE_AND_MISSPELL: both} | sweeps
    # The game must be built again from the model file, which runs no user's code.
    if _is_linear(model) and threat.has_exact_response and _has_shipped_losses(model):
        title = "strength of the game's adversary"
        lowered = partial(_by_games_adversary, model)
        sweeps[RATIONAL] = Sweep(title, RATIONAL_STRENGTHS, lowered, applies_to=_is_linear)
    return sweeps


def _attack_on(threat: ThreatModel, name: str, encoder: Encoder) -> Attack:
    return threat.attacks(encoder).named(name)


def _lowered(
    attack_on: Callable[[Encoder], Attack], target: Filter, rows: EncodedRows, size: int | str
) -> WorstCase:
    """Return the members' proven bound, or else search for an attack on the first."""
    bound = guarantee.attack_bound(target.members, rows, attack_on, budget_of(size))
    if bound is not None:
        return _allowing_for_reading(bound, target, rows)
    x = target.scorer.highest_views(rows.views(target.encoder), literal=True)
    arguments = (x, attack_on(target.encoder), budget_of(size))
    return WorstCase(target.scorer.scores_under(*arguments), target.scorer.bound_kind(*arguments))


def _raised(
    attack_on: Callable[[Encoder], Attack], target: Filter, rows: EncodedRows, size: int | str
) -> np.ndarray:
    [_] = target.members  # a legitimate row would attack any other member too
    return -_lowered(
        attack_on, replace(target, members=[target.scorer.negated()]), rows, size
    ).scores


def _pasted_and_misspelt(
    threat: ThreatModel, target: Filter, rows: EncodedRows, size: int
) -> WorstCase:
    return _pasted(threat, target, rows, PASTED_BESIDE_MISSPELT, n_misspelt=size)


def _pasted(
    threat: ThreatModel, target: Filter, rows: EncodedRows, size: int | str, n_misspelt: int = 0
) -> WorstCase:
    count = size if isinstance(size, int) else None
    bound = guarantee.pasting_bound(target.members, rows, threat.editable_words, count, n_misspelt)
    if bound is not None:
        return _allowing_for_reading(bound, target, rows)
    x = target.scorer.highest_views(rows.views(target.encoder))
    editable = threat.editable_words(target.encoder)
    return WorstCase(target.scorer.pasted_scores(x, editable, count, n_misspelt), HEURISTIC)


def _allowing_for_reading(case: WorstCase, target: Filter, rows: EncodedRows) -> WorstCase:
    """An attack on one view, or from a clipped value, may do more than the raw rows allow."""
    views = rows.views(target.encoder)
    has_other_views = views.x.shape[0] > len(views) or not views.is_literal.all()
    if has_other_views or target.encoder.clips_within_reach(rows.records):
        return replace(case, bound_kind=weakest([case.bound_kind, BOUND]))
    return case


def _is_linear(model: Filter) -> bool:
    return model.scorer.is_linear


def _has_shipped_losses(model: Filter) -> bool:
    return CUSTOM not in (model.record.learner["loss"], model.record.threat["loss"])


def _by_games_adversary(
    trained: Filter, target: Filter, positives: EncodedRows, strength: float
) -> WorstCase:
    """Let the adversary of the game of `trained` answer `target` on positive rows."""
    x = target.scorer.highest_views(positives.views(target.encoder))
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
        scores = learner.scores(moved.x).numpy()
    return _allowing_for_reading(WorstCase(scores, EXACT), target, positives)
