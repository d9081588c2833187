"""A solver's steps towards an equilibrium."""

import math
from typing import Any

import torch

from advgame.game.game import Game
from advgame.game.solvers.relaxation import value_function
from advgame.game.solvers.result import Result
from advgame.game.solvers.run import Run
from advgame.training import ranks
from advgame.training.stepwise import StepwiseFit

FINGERPRINT_RTOL = 1e-9


class Solving(StepwiseFit):
    """Solves a game with the arguments of `solve`. Each process keeps a part of the rows."""

    game: Game

    def __init__(
        self, game: Game, solver: str, tol: float | None, max_steps: int | None, handover: bool
    ) -> None:
        self.game = game
        self.learner = game.learner
        self.run = Run(game, solver, tol, max_steps, handover)
        self.max_steps = self.run.max_steps
        self._solver_name = solver
        self._saved_run: dict[str, Any] | None = None
        self._is_sharded = False
        self._highest_gap = 0.0
        self._home_device = game.fixed.y.device

    def run_alone(self) -> Result:
        return self.run.to_the_end()

    def settings(self) -> dict[str, Any]:
        game = self.game
        settings = {"game": str(game.kind), "solver": self._solver_name, "tol": self.run.tol}
        for player in (game.learner, game.adversary):
            settings[player.role] = type(player).__name__
            settings[f"{player.role}_reg"] = float(player.reg)
        return settings

    def set_up(self) -> None:
        if not self._is_sharded:  # a regulariser may have changed since the last fit
            self._fingerprint = self.game.fingerprint()

    def start(self, rank: int, n_ranks: int, device: torch.device) -> None:
        if n_ranks > 1 and not (self._is_sharded or self.game.is_shared):
            kept = self.game.shard_(rank, n_ranks, ranks.all_reduce)
            self._is_sharded = True
            if self._saved_run is not None:
                self._saved_run = ranks.sharded_run(self._saved_run, kept)
        self.game.move_to_(device)
        self.run.start(self._saved_run)
        self._saved_run = None
        self._note_final_actions()

    @property
    def ended(self) -> bool:
        return self.run.ended

    def share_done(self) -> float:
        """From the first on, gaps fall by about a steady factor a step."""
        tol = self.run.tol
        gap = max(self.run.certificate.gap, tol)
        if math.isfinite(gap):
            self._highest_gap = max(self._highest_gap, gap)
        by_gap = 0.0
        if gap < self._highest_gap:
            by_gap = math.log(self._highest_gap / gap) / math.log(self._highest_gap / tol)
        return min(1.0, max(by_gap, sum(self.run.steps.values()) / max(1, self.max_steps)))

    def step(self) -> None:
        self.run.step()
        self._note_final_actions()

    def figures(self) -> dict[str, float]:
        game = self.game
        certificate = self.run.certificate
        perturbation_norm = (2 * abs(certificate.effort) / game.adversary.reg) ** 0.5
        return {
            "gap": certificate.gap,
            "learner/cost": certificate.learner_cost,
            "learner/regret": certificate.learner_regret,
            "adversary/cost": certificate.adversary_cost,
            "adversary/regret": certificate.adversary_regret,
            "adversary/perturbation": perturbation_norm,
            "solver/value_function": value_function(game.kind.regret_weights(game), certificate),
            "solver/step_size": self.run.solver.step_size,
        }

    def finish(self, is_interrupted: bool) -> Result:
        if is_interrupted:
            self.run.stop("interrupted", "a signal stopped the run")
        self.run.stop_at_limit()
        if self.run.certificate.is_claim:
            self._confirm_after_callbacks()
        return self.run.result()

    def tear_down(self) -> None:
        self.game.move_to_(self._home_device)

    def state(self) -> dict[str, Any]:
        run = self.run.state()
        if self.game.is_shared:  # no rank could hold every row's move, and the weights imply them
            return {
                "fingerprint": self._fingerprint,
                "adversary": None,
                "run": run | {"solver": None},
            }
        adversary = self.game.adversary.state_dict()
        if self._is_sharded:
            adversary = ranks.gathered_adversary(self.game.adversary)
            run = ranks.gathered_run(run)
        return {"fingerprint": self._fingerprint, "adversary": adversary, "run": run}

    def fits(self, state: dict[str, Any]) -> bool:
        if "fingerprint" not in state:
            return False
        saved = state["fingerprint"].cpu()
        has_same_rows = torch.allclose(saved, self._fingerprint, FINGERPRINT_RTOL, atol=0)
        if not (has_same_rows and self._takes_moves_of(state)):
            return has_same_rows
        return shapes(state["adversary"]) == shapes(self.game.adversary.state_dict())

    def load(self, state: dict[str, Any]) -> None:
        self._saved_run = state["run"]
        if self._takes_moves_of(state):
            self.game.adversary.load_state_dict(state["adversary"])
        else:
            self._saved_run = state["run"] | {"solver": None}

    def _takes_moves_of(self, state: dict[str, Any]) -> bool:
        return state["adversary"] is not None and not self.game.is_shared

    def _confirm_after_callbacks(self) -> None:
        """A callback may have changed a player's settings, or have averaged its weights."""
        self.game.check()
        if not all(map(torch.equal, self._actions(), self._final_actions)):
            self.run.withdraw("a player's parameters were changed after the last step")
            return
        with self.game.evaluating():
            self.run.confirm()

    def _note_final_actions(self) -> None:
        self._final_actions = self._actions() if self.run.certificate.is_claim else []

    def _actions(self) -> list[torch.Tensor]:
        return [self.game.learner.action(), self.game.adversary.action()]


def shapes(state: dict[str, Any]) -> dict[str, torch.Size]:
    return {name: value.shape for name, value in state.items() if torch.is_tensor(value)}
