"""Small games for the tests."""

import json
from pathlib import Path

import numpy as np
from scipy import sparse

import advgame
from advgame import Game, LinearLearner, ScaleAdversary

# Solved by general-purpose optimisers. No intercept, the logistic losses, and radius 0.5.
CASES = {c["name"]: c for c in json.loads(Path(__file__).with_name("games.json").read_text())}
QUIET = {
    "accelerator": "cpu",
    **dict.fromkeys(
        ("logger", "enable_progress_bar", "enable_model_summary", "enable_checkpointing"), False
    ),
}
FORMS = {"dense": np.asarray, "sparse": sparse.csr_array}


def case_names(game):
    return [n for n, c in CASES.items() if c["game"] == game]


def case_game(name, form="dense", explicit=None):
    case = CASES[name]
    x = np.array(case["X"], dtype=float)
    learner = LinearLearner(
        x.shape[1], case["learner_reg"], lower=case.get("learner_lower"), intercept=False
    )
    bounds = {side: case[side] for side in ("lower", "upper") if side in case}
    bounds |= {"explicit": explicit} if case["adversary"] == "insert" else {}
    adversary = getattr(advgame, f"{case['adversary'].title()}Adversary")
    return Game(
        learner,
        adversary(case["adversary_reg"], **bounds),
        FORMS[form](x),
        case["y"],
        kind=case["game"],
        learner_costs=case.get("learner_cost_factors"),
        adversary_costs=case.get("adversary_cost_factors"),
    )


def mail(n=60, m=25, seed=0):
    """Word presence with overlapping classes."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2 == 0
    rates = rng.uniform(0.02, 0.5, (2, m))
    return (rng.random((n, m)) < rates[y.astype(int)]).astype(float), y


def scale_game(x, y, learner_reg=1.0, adversary_reg=1.0, **options):
    return Game(
        LinearLearner(x.shape[1], learner_reg), ScaleAdversary(adversary_reg), x, y, **options
    )


def weights(game):
    return game.learner.action().numpy()
