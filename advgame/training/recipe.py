"""From a config's players to the game on some rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from advgame.data.attacker import Attacker
from advgame.data.encoder import Encoder
from advgame.evaluation.validation import Problem, Settings
from advgame.filter.model import Filter
from advgame.filter.scorers import Scorer
from advgame.game.game import Game
from advgame.linalg.convert import per_column
from advgame.players.adversary import Adversary
from advgame.players.learner import Learner
from advgame.players.linear import LinearLearner
from advgame.players.mlp import MLPLearner
from advgame.solvers.run import solve
from advgame.training.players import build_player

SCALE, BOX, RULES = (f"advgame.{name}Adversary" for name in ("Scale", "Box", "Rule"))
LINEAR = "advgame.LinearLearner"
LOSSES = [
    f"advgame.losses.{n}" for n in ("Logistic", "SquaredHinge", "SmoothHinge", "Antagonistic")
]
TRIAL_TOL, TRIAL_STEPS = 1e-3, 60  # scores settle long before the certificate holds


@dataclass(frozen=True)
class Recipe:
    """The config's `learner`, `adversary` and `game`, in which `Settings` fill each "auto".

    Bounds are in the user's units, and `attacker` describes a rule adversary.
    """

    learner: dict[str, Any]
    adversary: dict[str, Any]
    game: str
    attacker: Attacker

    def describe(self, encoder: Encoder, settings: Settings) -> list[str]:
        """Say what the game's attacker may do."""
        node, target = self.adversary, self.adversary["_target_"]
        lines = {
            RULES: self.attacker.describe(encoder),
            SCALE: [f"may change each value by {node.get('radius', 0.5):g} times its size"],
            BOX: [f"may add {node.get('lower') or 0} to {node.get('upper') or 0} to each value"],
        }.get(target, [f"is {target}"])
        share = node.get("share", 1)
        lines = lines + [f"adapts {share:.0%} of the positive rows"] * (share < 1)
        return [*lines, f"pays λ− = {settings['adversary_reg']:g} in the {settings['game']} game"]

    def build(self, problem: Problem, settings: Settings) -> Game:
        """Return the game on a problem's rows."""
        encoder = problem.encoder
        return Game(
            self._learner(encoder, settings),
            self._adversary(encoder, settings),
            problem.x,
            problem.y,
            kind=settings["game"],
            learner_costs=problem.factors.learner,
            adversary_costs=problem.factors.adversary,
        )

    def trial(self, problem: Problem, settings: Settings, start: Scorer | None) -> Scorer:
        """Solve the game loosely, for validation."""
        game = self.build(problem, settings)
        if start is not None and start.kind == "linear":
            game.learner.load_(start.tensors)
            game.learner.project_()
        solve(game, tol=TRIAL_TOL, max_steps=TRIAL_STEPS)
        return self.scorer(game.learner, problem.x.shape[1])

    def scorer(self, learner: Learner, n_features: int) -> Scorer:
        """Return a trained learner in the form in which it is saved."""
        if type(learner) is LinearLearner:
            return Scorer.linear(learner.action().numpy(force=True))
        tensors = {name: t.numpy(force=True).copy() for name, t in learner.state_dict().items()}
        if type(learner) is MLPLearner:
            return Scorer("mlp", tensors, n_features)
        plain = {k: v for k, v in self.learner.items() if not isinstance(v, dict) and v != "auto"}
        arguments = plain | {"n_features": n_features}
        function = learner.restore(learner, arguments, tensors)
        return Scorer(str(arguments.pop("_target_")), tensors, n_features, arguments, function)

    def rational_scores(
        self, settings: Settings, model: Filter, x: Any, strength: float
    ) -> np.ndarray:
        """Return the scores of positive rows after the game's adversary has answered `model`."""
        priced = settings | {"adversary_reg": settings["adversary_reg"] / strength}
        learner = LinearLearner(x.shape[1], loss=self._learner(model.encoder, settings).loss)
        learner.load_(model.scorer.tensors)
        adversary = self._adversary(model.encoder, priced)
        adversary.share, rows = 1.0, np.arange(-1, x.shape[0])  # a game needs one negative row
        game = Game(learner, adversary, x[rows], rows >= 0, kind=settings["game"])
        with game.playing():
            adversary.play_(game.adversary_response(1e-6).action)
            return learner.scores(game.faced()[1].x).numpy()

    @property
    def is_shipped(self) -> bool:
        """Whether only our own classes are named, so that a model file may ask for them."""
        nodes = (self.learner, self.adversary)
        inner = [value for node in nodes for value in node.values() if isinstance(value, dict)]
        learner, adversary = (node["_target_"] for node in nodes)
        known = learner == LINEAR and adversary in (SCALE, BOX, RULES)
        return known and all(value in [{"_target_": name} for name in LOSSES] for value in inner)

    def _learner(self, encoder: Encoder, settings: Settings) -> Learner:
        node, m = self.learner | {"reg": settings["learner_reg"]}, len(encoder.feature_names)
        node |= {"lower": None} if self.learner.get("lower") == "auto" else {}
        if node["_target_"] == LINEAR:
            node |= _rescaled(node, ("lower", "upper"), encoder.units[1])
        for key, side, open_end in (("floor", "lower", -np.inf), ("ceiling", "upper", np.inf)):
            if settings.get(key) is not None:
                node[side] = np.where(
                    np.arange(m) < len(encoder.vocabulary), settings[key], open_end
                )
        return build_player(node, Learner, m)

    def _adversary(self, encoder: Encoder, settings: Settings) -> Adversary:
        node, (centres, scales) = self.adversary | {"reg": settings["adversary_reg"]}, encoder.units
        if node["_target_"] == RULES:
            node |= vars(self.attacker.rules(encoder))
        elif node["_target_"] == SCALE and centres.any():
            node["origin"] = -centres / scales
        elif node["_target_"] == BOX:
            node |= _rescaled(node, ("lower", "upper"), 1 / scales)
        return build_player(node, Adversary, len(scales))


def _rescaled(node: dict[str, Any], keys: tuple[str, ...], factors: np.ndarray) -> dict[str, Any]:
    like = torch.from_numpy(factors)
    return {
        key: per_column(node[key], key, like) * like for key in keys if node.get(key) is not None
    }
