"""The stages of trees. No equilibrium is claimed, so the fit ends as "finished"."""

from dataclasses import asdict
from typing import Any

import torch
from torch import nn

from advgame.rigour import BOOSTING
from advgame.solvers.result import Result
from advgame.solvers.run import check_step_limit
from advgame.training.courses.course import Course
from advgame.tree_game.fitting import scorer_of, stages_of
from advgame.tree_game.game import TreeGame
from advgame.tree_game.stages import STAGES


class Boosting(Course):
    """Takes `max_steps` stages. The trees are no parameters, so its `learner` is empty."""

    def __init__(self, game: TreeGame, max_steps: int | None) -> None:
        check_step_limit(max_steps)
        self.learner = nn.Module()
        self.stages = stages_of(game)
        self._max_steps = STAGES if max_steps is None else max_steps
        self._is_interrupted = False

    def run_alone(self) -> None:
        while not self.ended:
            self.step()
        self.finish()

    def settings(self) -> dict[str, Any]:
        game = self.stages.game
        return {"learner": "trees", "monotone": game.monotone} | asdict(game.growth)

    def scores(self, x: Any) -> torch.Tensor:
        return torch.from_numpy(scorer_of(self.stages)(x))

    def start(self, rank: int, n_ranks: int, device: torch.device) -> None:
        self._is_interrupted = False

    @property
    def ended(self) -> bool:
        return self.stages.count >= self.max_steps

    @property
    def max_steps(self) -> int:
        return self._max_steps

    def share_done(self) -> float:
        return min(1.0, self.stages.count / max(1, self.max_steps))

    def step(self) -> None:
        self.stages.step()

    def figures(self) -> dict[str, float]:
        return {"learner/cost": self.stages.loss()}

    def interrupt(self) -> None:
        self._is_interrupted = not self.ended

    def finish(self) -> None:
        count = self.stages.count
        self.result = Result.of_plain_fit(
            BOOSTING, count, self.stages.loss(), f"{count} stages were grown", self._is_interrupted
        )

    def state(self) -> dict[str, Any]:
        stages = [
            {name: torch.from_numpy(array) for name, array in arrays.items()}
            for arrays in self.stages.state()
        ]
        return {"game": self.stages.game.fingerprint(), "stages": stages}

    def fits(self, state: dict[str, Any]) -> bool:
        return state.get("game") == self.stages.game.fingerprint()

    def load_(self, state: dict[str, Any]) -> None:
        self.stages = stages_of(self.stages.game)
        self.stages.resume_(
            [{name: tensor.numpy() for name, tensor in each.items()} for each in state["stages"]]
        )
