"""Ways to play a matrix game with payoffs in a range of 1. Each yields both bounds every round."""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from advgame.linalg.matrix import Matrix
from advgame.zero_sum.experts import Experts
from advgame.zero_sum.oracle import play
from advgame.zero_sum.solution import Bound

Rounds = Iterator[tuple[Bound, Bound]]
SAFE_RATE, MAX_RATE = 1.0, 1e6  # at the first, the step test always holds
GROWTH = 1.2


class Average:
    """The weighted mean of the strategies x and y so far, and of xᵀA and Ay."""

    def __init__(self) -> None:
        self.sums: list[Tensor] = []
        self.weight = 0.0

    def add(self, weight: float, *vectors: Tensor) -> tuple[Bound, Bound]:
        """Take x, y, xᵀA and Ay, and return the bounds of the mean."""
        self.sums = self.sums or [torch.zeros_like(vector) for vector in vectors]
        for total, vector in zip(self.sums, vectors, strict=True):
            total.add_(vector, alpha=weight)
        self.weight += weight
        return _bounds(*(total / self.weight for total in self.sums))


def against_best_response(a: Matrix, epsilon: float, best_round: bool) -> Rounds:
    """Weights against the best column, which needs ln(n) (2/ε)² rounds at most."""
    (n, m), device, mean = a.shape, a.values.device, Average()

    def oracle(row: np.ndarray) -> tuple[tuple[Tensor, Tensor], Tensor]:
        gains = a.rmatvec(torch.from_numpy(row).to(device))
        column = functional.one_hot(gains.argmax(), m).to(gains)
        return (column, gains), a.matvec(column)

    for x, (y, gains), losses in play(Experts(n, min(0.5, epsilon / 2), device=device), oracle):
        upper, lower = mean.add(1.0, x, y, gains, losses)
        yield Bound(float(gains.max()), x) if best_round else upper, lower


def both_on_weights(a: Matrix, epsilon: float) -> Rounds:
    """Each player runs the weights on what the other has just played."""
    (rows, columns), mean = _players(a), Average()
    while True:
        x, y, gains, losses = _meet(a, rows.logits, columns.logits)
        yield mean.add(1.0, x, y, gains, losses)
        rows.update(losses, 2 * epsilon)  # a regret of rate/8 each leaves ε/2 for the rest
        columns.update(-gains, 2 * epsilon)


def optimistic(a: Matrix, epsilon: float) -> Rounds:
    """Both players look one step ahead, and learn from the losses there (mirror prox).

    With z the present pair, w the look-ahead and z′ the next pair, a rate η passes if
    η (F(w) − F(z))·(w − z′) ≤ KL(w‖z) + KL(z′‖w). Then the gap of the mean is at most
    ln(nm) / Σ η. The rate grows while it passes, and is halved when it does not.
    """
    (rows, columns), rate = _players(a), SAFE_RATE
    mean, recent = Average(), Average()
    for number in count(1):
        _, _, gains, losses = now = _meet(a, rows.logits, columns.logits)
        while True:
            ahead = (rows.after(losses, rate), columns.after(-gains, rate))
            x, y, next_gains, next_losses = there = _meet(a, *ahead)
            after = (rows.after(next_losses, rate), columns.after(-next_gains, rate))
            surprise = (next_losses - losses) @ (x - after[0].exp())
            surprise -= (next_gains - gains) @ (y - after[1].exp())
            steps = zip((*ahead, *after), (rows.logits, columns.logits, *ahead), strict=True)
            room = sum(new.exp() @ (new - old) for new, old in steps)
            if rate <= SAFE_RATE or rate * surprise <= room + 1e-15:
                break
            rate /= 2
        rows.logits, columns.logits = after
        if math.log2(number).is_integer():  # a mean of the later rounds is often far better
            recent = Average()
        found = (mean.add(rate, *there), recent.add(rate, *there), _bounds(*now))
        uppers, lowers = zip(*found, strict=True)
        yield min(uppers, key=lambda b: b.payoff), max(lowers, key=lambda b: b.payoff)
        rate = min(GROWTH * rate, MAX_RATE)


def _players(a: Matrix) -> tuple[Experts, Experts]:
    return Experts(a.shape[0], device=a.values.device), Experts(a.shape[1], device=a.values.device)


def _meet(a: Matrix, rows: Tensor, columns: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    x, y = (logits.clamp(min=-300).exp() for logits in (rows, columns))  # denormals are slow
    return x, y, a.rmatvec(x), a.matvec(y)


def _bounds(x: Tensor, y: Tensor, gains: Tensor, losses: Tensor) -> tuple[Bound, Bound]:
    return Bound(float(gains.max()), x), Bound(float(losses.min()), y)
