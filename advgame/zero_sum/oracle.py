"""Weights against best response, where the column player may be an oracle."""

import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor

from advgame.errors import InputError
from advgame.linalg.convert import as_tensor
from advgame.zero_sum.experts import Experts
from advgame.zero_sum.solution import Bound, Solution, check_accuracy, close_gap

Oracle = Callable[[np.ndarray], tuple[Any, Any]]
"""Answers a distribution over the rows with a move, and that move's payoff for each row."""

MAX_ROUNDS = 1_000_000


class Round(NamedTuple):
    """The row player's distribution, and the column player's answer."""

    row: Tensor
    move: Any
    payoffs: Tensor


def play(experts: Experts, oracle: Oracle, span: float = 1.0) -> Iterator[Round]:
    """Let the experts play the oracle for ever. The payoffs lie within `span` of each other."""
    while True:
        row = experts.distribution
        move, answer = oracle(row.numpy(force=True))
        payoffs = as_tensor(answer, "the oracle's payoffs", row.device)
        if payoffs.shape != row.shape:
            raise InputError(f"the oracle must return {len(row)} payoffs, one for each row")
        yield Round(row, move, payoffs)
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
    """
    check_accuracy(epsilon, max_rounds)
    low, high = payoff_range
    if not low < high:
        raise InputError(f"payoff_range must be (low, high), not {payoff_range}")
    experts, slack = Experts(n_rows, min(0.5, epsilon / (high - low) / 2)), 1e-9 * (high - low)

    def bounds() -> Iterator[tuple[Bound, Bound]]:
        total = torch.zeros(n_rows, dtype=torch.float64)
        for count, (row, move, payoffs) in enumerate(play(experts, oracle, high - low), 1):
            if not low - slack <= payoffs.min() <= payoffs.max() <= high + slack:
                raise InputError(f"the oracle's payoffs leave the payoff_range {payoff_range}")
            moves.append(move)
            total += payoffs
            yield (
                Bound(float(row @ payoffs), row),
                Bound(float(total.min()) / count, torch.tensor(count)),
            )

    moves: list[Hashable] = []
    row, column, gaps = close_gap(bounds(), epsilon, max_rounds)
    counts = Counter(moves[: int(column.strategy)])
    weights = np.array([*counts.values()]) / counts.total()
    return checked(
        Solution(
            row.strategy.numpy(),
            weights,
            column.payoff,
            row.payoff,
            bool(gaps[-1] <= epsilon),
            gaps,
            [*counts],
        )
    )


def checked(solution: Solution) -> Solution:
    """Warn if a solution falls short."""
    if not solution.converged:
        gap = solution.upper - solution.lower
        warnings.warn(
            f"the gap is still {gap:.3g} after {solution.rounds:,} rounds", ConvergenceWarning, 3
        )
    return solution
