"""Weights against best response, where the column player may be an oracle."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from advgame.errors import InputError
from advgame.game.linalg.convert import as_tensor
from advgame.zero_sum.experts import MAX_EPSILON, Experts
from advgame.zero_sum.solution import (
    MAX_ROUNDS,
    Bound,
    Bounds,
    Solution,
    check_accuracy,
    close_gap,
    warn_unless_converged,
)

Oracle = Callable[[np.ndarray], tuple[Any, Any]]
"""Answers a distribution over the rows with a move, and that move's payoff for each row."""

RANGE_SLACK = 1e-9  # rounding may take a payoff this share of the range beyond it


@dataclass(frozen=True)
class Round:
    """The row player's distribution, and the column player's answer."""

    distribution: Tensor
    move: Any
    payoffs: Tensor  # of the move, for each row


def play(experts: Experts, oracle: Oracle, span: float = 1.0) -> Iterator[Round]:
    """Let the experts play the oracle for ever. The payoffs lie within `span` of each other."""
    while True:
        distribution = experts.distribution
        move, payoffs = oracle(distribution.numpy(force=True))
        payoffs = as_tensor(payoffs, "the oracle's payoffs", distribution.device)
        if payoffs.shape != distribution.shape:
            n_rows = len(distribution)
            raise InputError(f"the oracle must return {n_rows} payoffs, one for each row")
        yield Round(distribution=distribution, move=move, payoffs=payoffs)
        experts.update(payoffs, experts.rate / span)


def solve_oracle(
    oracle: Oracle,
    n_rows: int,
    epsilon: float,
    payoff_range: tuple[float, float] = (0.0, 1.0),
    max_rounds: int = MAX_ROUNDS,
) -> Solution:
    """Solve a game whose columns are known only through a best response.

    `oracle(x)` returns a hashable move that maximises x·payoffs, and its payoffs, which lie in
    `payoff_range`. `row` is the distribution of the best round, and `column` weighs `moves`.
    It takes at most ln(n) (2 × range / epsilon)² rounds.

    Args:
        oracle: The column player's best response.
        n_rows: The number of the row player's moves.
        epsilon: The gap at which to stop.
        max_rounds: An earlier limit on the rounds.
    """
    check_accuracy(epsilon, max_rounds)
    low, high = payoff_range
    if not low < high:
        raise InputError(f"payoff_range must be (low, high), not {payoff_range}")
    span = high - low
    slack = RANGE_SLACK * span
    experts = Experts(n_rows, min(MAX_EPSILON, epsilon / span / 2))
    moves: list[Hashable] = []

    def rounds() -> Iterator[Bounds]:
        """Play, and note each move in `moves`."""
        total_payoffs = torch.zeros(n_rows, dtype=torch.float64)
        for played in play(experts, oracle, span):
            x = played.distribution
            payoffs = played.payoffs
            if not low - slack <= payoffs.min() <= payoffs.max() <= high + slack:
                raise InputError(f"the oracle's payoffs leave the payoff_range {payoff_range}")
            moves.append(played.move)
            total_payoffs += payoffs
            yield Bounds(
                upper=Bound(payoff=float(x @ payoffs), strategy=x),
                lower=Bound(payoff=float(total_payoffs.min()) / len(moves), strategy=len(moves)),
            )

    best, gaps = close_gap(rounds(), epsilon, max_rounds)
    move_counts = Counter(moves[: best.lower.strategy])
    solution = Solution(
        row=best.upper.strategy.numpy(),
        column=np.array(list(move_counts.values())) / move_counts.total(),
        lower=best.lower.payoff,
        upper=best.upper.payoff,
        converged=bool(best.gap <= epsilon),
        gaps=gaps,
        moves=list(move_counts),
    )
    warn_unless_converged(solution)
    return solution
