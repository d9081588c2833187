"""What the two ways to fit trees share: the rows as the attacker leaves them, and their loss."""

from abc import abstractmethod
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from advgame.filter.trees.forest import Forest
from advgame.game.solvers.result import BOOSTING, Result
from advgame.game.solvers.run import check_step_limit
from advgame.methods.trees.acting import ActingAttacker
from advgame.methods.trees.attacker import Attacker, Changes
from advgame.methods.trees.game import TreeGame
from advgame.training.stepwise import StepwiseFit

STAGES = 100
State = list[dict[str, np.ndarray]]


@dataclass(frozen=True)
class Copies:
    """Every row as it is, and then each row that adapts at each budget."""

    rows: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    scores: np.ndarray
    response: Changes


class Stages(StepwiseFit):
    """Fits a game's learner, one stage at a time. The same game and seed give the same trees.

    No equilibrium is claimed, so the fit ends as "finished".
    Attributes:
        count: The number of stages so far.
        scores: Those of the rows as they are, without their words.
    """

    game: TreeGame

    def __init__(
        self, game: TreeGame, noise: float, shared_draws: int, max_steps: int | None
    ) -> None:
        check_step_limit(max_steps)
        self.game = game
        self.learner = nn.Module()  # the trees are no parameters
        self.max_steps = STAGES if max_steps is None else max_steps
        attacker = ActingAttacker if game.action_groups else Attacker
        self.attacker = attacker(game, noise, shared_draws)
        self.count = 0
        positive_weight, negative_weight = (game.costs[rows].sum() for rows in (game.y, ~game.y))
        log_odds = np.log((1 + positive_weight) / (1 + negative_weight))
        self.bias = float(log_odds - game.offsets.mean())
        self.scores = np.full(len(game.y), self.bias)

    @abstractmethod
    def forest(self) -> Forest:
        """Return the model so far."""

    @abstractmethod
    def arrays(self) -> State:
        """Return what `resume` needs."""

    @abstractmethod
    def resume(self, state: State) -> None:
        """Go on from some `arrays`, in an instance that has taken no stage."""

    @property
    def ended(self) -> bool:
        return self.count >= self.max_steps

    def finish(self, is_interrupted: bool) -> Result:
        reason = f"{self.count} stages were grown"
        is_cut_short = is_interrupted and not self.ended
        return Result.of_plain_fit(BOOSTING, self.count, self.loss(), reason, is_cut_short)

    def share_done(self) -> float:
        return min(1.0, self.count / max(1, self.max_steps))

    def settings(self) -> dict[str, Any]:
        return {"learner": "trees", "monotone": self.game.monotone} | asdict(self.game.growth)

    def figures(self) -> dict[str, float]:
        return {"learner/cost": self.loss()}

    def state(self) -> dict[str, Any]:
        stages = [
            {name: torch.from_numpy(array) for name, array in arrays.items()}
            for arrays in self.arrays()
        ]
        return {"game": self.game.fingerprint(), "stages": stages}

    def fits(self, state: dict[str, Any]) -> bool:
        return state.get("game") == self.game.fingerprint()

    def load(self, state: dict[str, Any]) -> None:
        self.resume(
            [{name: tensor.numpy() for name, tensor in each.items()} for each in state["stages"]]
        )

    def loss(self) -> float:
        """Return the mean loss of a row, under the attacker's present response."""
        copies = self.copies(self.rng("measure"))
        margins = np.where(copies.y, copies.scores, -copies.scores)
        losses = -functional.logsigmoid(torch.from_numpy(margins)).numpy()  # NumPy's is far slower
        return float(copies.weights @ losses / len(self.game.y))

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.game.seed, self.count, *purpose.encode()])

    def copies(self, rng: np.random.Generator) -> Copies:
        game = self.game
        adapting = self.attacker.rows
        response = self.attacker.respond(rng)
        attacked = self.scores[adapting] + game.attacked_offsets[:, adapting] + response.shifts
        scores = np.append(self.scores + game.offsets, attacked)
        return Copies(*self._copied_rows, scores, response)

    @cached_property
    def _copied_rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The copies' rows, labels and weights, which no stage changes."""
        game = self.game
        adapting = self.attacker.rows
        n_sizes = len(game.budgets)
        rows = np.concatenate([np.arange(len(game.y)), np.tile(adapting, n_sizes)])
        unchanged_weights = game.costs * (1 - game.adapting_shares)
        attacked_weights = (game.costs * game.adapting_shares)[adapting] / n_sizes
        return rows, game.y[rows], np.append(unchanged_weights, np.tile(attacked_weights, n_sizes))

    def cells_of(self, copies: Copies, places: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the cells of the indexed copies, in some columns."""
        sizes = (places - len(self.game.y)) // max(1, len(self.attacker.rows))
        return self.attacker.attacked_cells(copies.response, copies.rows[places], sizes, columns)
