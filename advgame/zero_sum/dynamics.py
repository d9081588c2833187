"""Ways to play a matrix game with payoffs in a range of 1. Each yields both bounds every round.

Throughout, x is the row player's mixed strategy and y the column player's. The row player pays
xᵀA y.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from advgame.game.linalg.matrix import Matrix
from advgame.zero_sum.experts import MAX_EPSILON, Experts
from advgame.zero_sum.oracle import play
from advgame.zero_sum.solution import Bound, Bounds

SAFE_RATE = 1.0  # mirror prox's step test always holds at this rate
MAX_RATE = 1e6  # at a solution every rate passes, and it must not overflow
RATE_GROWTH = 1.2
ROUNDING = 1e-15  # near a solution, both sides of the step test are this small
MIN_LOGIT = -300  # smaller weights would lead to denormal numbers, which are slow


@dataclass(frozen=True)
class StrategyPair:
    """Both mixed strategies, and what each pure strategy would get against the other's."""

    x: Tensor
    y: Tensor
    column_gains: Tensor  # xᵀA
    row_losses: Tensor  # A y

    @classmethod
    def of(cls, a: Matrix, x: Tensor, y: Tensor) -> "StrategyPair":
        """Play x against y."""
        return cls(x=x, y=y, column_gains=a.rmatvec(x), row_losses=a.matvec(y))

    @classmethod
    def from_logits(cls, a: Matrix, row_logits: Tensor, column_logits: Tensor) -> "StrategyPair":
        """Play the strategies that have these logarithms."""
        x = row_logits.clamp(min=MIN_LOGIT).exp()
        y = column_logits.clamp(min=MIN_LOGIT).exp()
        return cls.of(a, x, y)

    def bounds(self) -> Bounds:
        """Return min A y ≤ value ≤ max xᵀA."""
        return Bounds(
            upper=Bound(payoff=float(self.column_gains.max()), strategy=self.x),
            lower=Bound(payoff=float(self.row_losses.min()), strategy=self.y),
        )


class Average:
    """A weighted mean of strategy pairs. Payoffs are linear, so it needs no product with A."""

    def __init__(self, a: Matrix) -> None:
        n_rows, n_columns = a.shape
        self.weight = 0.0
        self.total = StrategyPair(
            x=a.values.new_zeros(n_rows),
            y=a.values.new_zeros(n_columns),
            column_gains=a.values.new_zeros(n_columns),
            row_losses=a.values.new_zeros(n_rows),
        )

    def add(self, pair: StrategyPair, weight: float = 1.0) -> None:
        self.weight += weight
        self.total.x.add_(pair.x, alpha=weight)
        self.total.y.add_(pair.y, alpha=weight)
        self.total.column_gains.add_(pair.column_gains, alpha=weight)
        self.total.row_losses.add_(pair.row_losses, alpha=weight)

    def bounds(self) -> Bounds:
        """Return the bounds that the mean proves."""
        mean = StrategyPair(
            x=self.total.x / self.weight,
            y=self.total.y / self.weight,
            column_gains=self.total.column_gains / self.weight,
            row_losses=self.total.row_losses / self.weight,
        )
        return mean.bounds()


def against_best_response(a: Matrix, epsilon: float, best_round: bool) -> Iterator[Bounds]:
    """Weights against the best column, which needs ln(n) (2/ε)² rounds at most.

    The column strategy is the mean of the rounds. So is the row strategy, unless `best_round`.
    """
    n_rows, n_columns = a.shape
    device = a.values.device

    def best_column(weights: np.ndarray) -> tuple[StrategyPair, Tensor]:
        x = torch.from_numpy(weights).to(device)
        column_gains = a.rmatvec(x)
        y = functional.one_hot(column_gains.argmax(), n_columns).to(column_gains)
        pair = StrategyPair(x=x, y=y, column_gains=column_gains, row_losses=a.matvec(y))
        return pair, pair.row_losses

    row_player = Experts(n_rows, min(MAX_EPSILON, epsilon / 2), device=device)
    average = Average(a)
    for played in play(row_player, best_column):
        pair = played.move
        average.add(pair)
        bounds = average.bounds()
        if best_round:
            upper = Bound(payoff=float(pair.column_gains.max()), strategy=pair.x)
            bounds = Bounds(upper=upper, lower=bounds.lower)
        yield bounds


def self_play(a: Matrix, epsilon: float) -> Iterator[Bounds]:
    """Each player uses multiplicative weights against what the other has just played."""
    row_player, column_player = _players(a)
    average = Average(a)
    # A player's mean regret tends to rate/8. Both together leave ε/2 for the part that decays.
    rate = 2 * epsilon
    while True:
        pair = StrategyPair.from_logits(a, row_player.logits, column_player.logits)
        average.add(pair)
        yield average.bounds()
        row_player.update(pair.row_losses, rate)
        column_player.update(-pair.column_gains, rate)


def optimistic(a: Matrix, epsilon: float) -> Iterator[Bounds]:
    """Both players look one step ahead, and learn from the losses there (mirror prox).

    The gap of the look-aheads' mean, weighted by the rates η, is at most ln(nm) / Σ η. The rate
    grows while it passes the test of `_try_mirror_prox_step`, and is halved when it does not.
    """
    row_player, column_player = _players(a)
    rate = SAFE_RATE
    average = Average(a)
    recent_average = Average(a)
    for round_number in count(1):
        current = StrategyPair.from_logits(a, row_player.logits, column_player.logits)
        while (ahead := _try_mirror_prox_step(a, row_player, column_player, current, rate)) is None:
            rate /= 2

        # A mean of the later rounds is often far better, so one restarts at each power of two.
        is_power_of_two = round_number.bit_count() == 1
        if is_power_of_two:
            recent_average = Average(a)
        average.add(ahead, rate)
        recent_average.add(ahead, rate)
        yield average.bounds().tightened(recent_average.bounds()).tightened(current.bounds())
        rate = min(RATE_GROWTH * rate, MAX_RATE)


def _try_mirror_prox_step(
    a: Matrix, row_player: Experts, column_player: Experts, current: StrategyPair, rate: float
) -> StrategyPair | None:
    """Update both players and return the look-ahead, or return None if the rate is too large.

    With z the current pair, w the look-ahead, z′ the next pair and F = (A y, −xᵀA) the losses,
    a rate η passes if η (F(w) − F(z))·(w − z′) ≤ KL(w‖z) + KL(z′‖w).
    """
    row_ahead = row_player.after(current.row_losses, rate)
    column_ahead = column_player.after(-current.column_gains, rate)
    ahead = StrategyPair.from_logits(a, row_ahead, column_ahead)
    row_next = row_player.after(ahead.row_losses, rate)
    column_next = column_player.after(-ahead.column_gains, rate)

    row_error = (ahead.row_losses - current.row_losses) @ (ahead.x - row_next.exp())
    column_error = (ahead.column_gains - current.column_gains) @ (ahead.y - column_next.exp())
    divergence = (
        _kl_divergence(row_ahead, row_player.logits)
        + _kl_divergence(column_ahead, column_player.logits)
        + _kl_divergence(row_next, row_ahead)
        + _kl_divergence(column_next, column_ahead)
    )
    passes = rate <= SAFE_RATE or rate * (row_error - column_error) <= divergence + ROUNDING
    if not passes:
        return None
    row_player.logits = row_next
    column_player.logits = column_next
    return ahead


def _kl_divergence(log_p: Tensor, log_q: Tensor) -> Tensor:
    return log_p.exp() @ (log_p - log_q)


def _players(a: Matrix) -> tuple[Experts, Experts]:
    """Return the row and the column player, with uniform weights."""
    n_rows, n_columns = a.shape
    return Experts(n_rows, device=a.values.device), Experts(n_columns, device=a.values.device)
