"""The smoothed budget game at one action of the learner, and the bounds that it gives."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from advgame.game.certificate import Measurement
from advgame.game.margin_loss import MarginLoss
from advgame.game.players.batch import Batch
from advgame.game.players.budget.oracle import BudgetOracle, Reply
from advgame.game.players.exact.linear import LearnerCost


@dataclass(frozen=True)
class _ShiftedLoss(MarginLoss):
    """ℓ(margin + shift), with one shift a row."""

    loss: MarginLoss
    shifts: Tensor

    def value(self, margins: Tensor) -> Tensor:
        return self.loss.value(margins + self.shifts)

    def derivatives(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        return self.loss.derivatives(margins + self.shifts)


@dataclass(frozen=True)
class Point(LearnerCost):
    """The smoothed cost at one action. Each moved row's margin is raised by its `allowance`."""

    oracle: BudgetOracle
    fixed: Batch
    reply: Reply
    allowances: Tensor

    @classmethod
    def at(cls, action: Tensor, smoothing: float, oracle: BudgetOracle, fixed: Batch) -> "Point":
        reply = oracle.reply(action, smoothing)
        allowances = reply.smoothing_allowance()
        learner = oracle.learner
        moved = oracle.batch.with_rows(reply.edited_rows)
        losses = [learner.loss, _ShiftedLoss(learner.loss, allowances)]
        cost = learner.evaluate(action, [fixed, moved], losses)
        return cls(**vars(cost), oracle=oracle, fixed=fixed, reply=reply, allowances=allowances)

    @cached_property
    def slopes(self) -> Tensor:
        """−c+ ℓ′ for each moved row, at its smoothed margin."""
        slopes = self.oracle.learner.loss.slope(self._margins + self.allowances)
        return self.oracle.batch.learner_costs * slopes

    @cached_property
    def gradient_error(self) -> float:
        """The part of the gap that steps at this μ can close."""
        return self.oracle.learner.regret_bound(self.position, self.gradient)

    @property
    def smoothing_error(self) -> float:
        """The part of the gap that only a lower μ can close."""
        return self._understated + self.measurement.adversary_regret

    @cached_property
    def measurement(self) -> Measurement:
        """The regrets of the learner at this point, and of the `reply`."""
        worst_loss = self.oracle.total_loss(self._clean_margins - self.reply.worst_drop())
        return Measurement(
            learner_cost=self._learner_cost,
            adversary_cost=-self._loss,
            learner_regret=self._understated + self.gradient_error,
            adversary_regret=max(worst_loss - self._loss, 0.0),  # in this order it passes a NaN on
            effort=0.0,
        )

    def measured_against(self, action: Tensor) -> Measurement:
        """Return the regrets of the learner's `action` and of this point's `reply`."""
        oracle = self.oracle
        moved = oracle.batch.with_rows(self.reply.edited_rows)
        learner_cost = oracle.learner.evaluate(action, [self.fixed, moved]).value
        least_cost = self._learner_cost - self.measurement.learner_regret
        loss = oracle.total_loss(oracle.learner.margins(action, moved))
        return Measurement(
            learner_cost=learner_cost,
            adversary_cost=-loss,
            learner_regret=max(learner_cost - least_cost, 0.0),
            adversary_regret=max(oracle.worst_loss(action) - loss, 0.0),
            effort=0.0,
        )

    @cached_property
    def _clean_margins(self) -> Tensor:
        return self.oracle.learner.margins(self.position, self.oracle.batch)

    @cached_property
    def _margins(self) -> Tensor:
        return self._clean_margins - sum(self.reply.drops)

    @cached_property
    def _loss(self) -> float:
        return self.oracle.total_loss(self._margins)

    @cached_property
    def _learner_cost(self) -> float:
        return self.value - self.oracle.total_loss(self._margins + self.allowances) + self._loss

    @cached_property
    def _understated(self) -> float:
        """How far the true cost against the `reply` lies above the start of its lower bound.

        The loss lies above its tangent at the smoothed margin, so with the slopes p there
        θ+(w′, a) ≥ smoothed θ+ + Σ p × allowance + gradient·(w′ − w) + λ+/2 ‖w′ − w‖².
        """
        tangent_cost = self.value + self.oracle.batch.total(self.slopes * self.allowances).item()
        return max(self._learner_cost - tangent_cost, 0.0)
