"""From a config's players to the game on some rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import yaml
from omegaconf import OmegaConf

from advgame.data.attacker import DEFAULT_COLUMNS, Attacker
from advgame.data.encoder import Encoder
from advgame.data.options import listed
from advgame.errors import InputError
from advgame.evaluation.tuning import LEARNER_REGS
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
DESCRIPTION = ("words", "protected", "prices", "columns")
FLOORS = (None, -1.0, -0.3, -0.1, -0.05, -0.03, -0.02, -0.01, -0.003, 0.0)
CEILINGS = (None, 1.0, 0.3, 0.1, 0.05, 0.03, 0.02, 0.01)
ADVERSARY_REGS = (100.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01)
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

    @classmethod
    def of(
        cls, learner: dict[str, Any], adversary: dict[str, Any], game: str, encoder: Encoder
    ) -> "Recipe":
        """Choose the adversary from the data, where the user has left that open."""
        node = {key: value for key, value in adversary.items() if key not in DESCRIPTION}
        words, protected = adversary.get("words"), listed(adversary.get("protected"))
        columns, prices = _mapping(adversary, "columns"), _mapping(adversary, "prices")
        presence = bool(encoder.vocabulary) and bool((encoder.word_scales == 1).all())
        if words == "auto":
            # Only against a linear learner can words be added without a dense matrix.
            words = "insert" if presence and learner["_target_"] == LINEAR else None
            node.setdefault("_target_", RULES if words or encoder.places else SCALE)
        elif words and not presence:
            flags = [number.name for number in encoder.numbers if number.is_flag]
            if not flags:
                raise InputError(
                    f"the {words} adversary needs words or flags, and the data has none"
                )
            way = {"direction": "up" if words == "insert" else "both"}
            words, columns = None, dict.fromkeys(flags, way) | columns
        if node["_target_"] == RULES and not (words or columns):
            columns = DEFAULT_COLUMNS
        if node["_target_"] != RULES:
            words = None
            if columns or protected or prices:
                raise InputError("columns, protected and prices are for insert, edit and columns")
        loss = (node.get("loss") or {}).get("_target_")
        if game == "auto" and loss:
            game = "minimax" if loss == LOSSES[-1] else "nash"
        return cls(learner, node, game, Attacker(words, protected, prices, columns))

    def choices(self, solver: str) -> tuple[Settings, dict[str, tuple]]:
        """Return the default settings, and the ladders of those that are open."""
        game = {"relaxation": "nash", "danskin": "minimax"}.get(solver, "auto")
        open_box = self.learner["_target_"] == LINEAR and self.learner.get("lower") == "auto"
        # A user who prices the attacker gets just that game.
        floor = (
            "auto" if open_box and self.attacker.words and self.adversary["reg"] == "auto" else None
        )
        deletes = floor == "auto" and self.attacker.words == "edit" and "upper" not in self.learner
        ceiling = "auto" if deletes else None
        given = {
            "floor": (floor, -0.03, FLOORS),
            "ceiling": (ceiling, 0.1, CEILINGS),
            "learner_reg": (self.learner["reg"], 3.0, LEARNER_REGS),
            "game": (game if self.game == "auto" else self.game, "nash", ("nash", "minimax")),
            "adversary_reg": (self.adversary["reg"], 3.0, ADVERSARY_REGS),
        }
        start = {key: default if own == "auto" else own for key, (own, default, _) in given.items()}
        return start, {key: ladder for key, (own, _, ladder) in given.items() if own == "auto"}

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
            game.learner.load_state_dict(
                {name: torch.tensor(t) for name, t in start.tensors.items()}
            )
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
        loss = self._learner(model.encoder, settings).loss
        learner, adversary = (
            LinearLearner(x.shape[1], loss=loss),
            self._adversary(model.encoder, priced),
        )
        learner.load_state_dict({name: torch.tensor(t) for name, t in model.scorer.tensors.items()})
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
        known = self.learner["_target_"] == LINEAR and self.adversary["_target_"] in (
            SCALE,
            BOX,
            RULES,
        )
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


def _mapping(node: dict[str, Any], key: str) -> dict[str, Any]:
    """Return a mapping from a config file, or from YAML typed on the command line."""
    value = node.get(key) or {}
    if isinstance(value, str):
        try:  # Hydra's habit is no space after a colon
            value = OmegaConf.to_container(OmegaConf.create(value.replace(":", ": ")))
        except yaml.YAMLError:
            value = None
    if not isinstance(value, dict):
        raise InputError(
            f"adversary.{key} must look like {{name: value, 'pattern*': value}}, not {node[key]!r}"
        )
    return {str(name): own for name, own in value.items()}


def _rescaled(node: dict[str, Any], keys: tuple[str, ...], factors: np.ndarray) -> dict[str, Any]:
    like = torch.from_numpy(factors)
    return {
        key: per_column(node[key], key, like) * like for key in keys if node.get(key) is not None
    }
