"""Multiplicative weights."""

import math
from typing import Any

import torch
from torch import Tensor

from advgame.errors import InputError
from advgame.game.linalg.convert import as_tensor

MAX_EPSILON = 0.5  # the regret bound holds up to here


class Experts:
    """Keeps a distribution over n experts, and multiplies each weight by (1 − ε)^loss a round.

    For losses in [0, 1] and ε ≤ ½, its total loss is at most (1 + ε) L* + ln(n) / ε, where L* is
    the best expert's. The weights are kept as logarithms, so none ever underflows for good.

    Args:
        n: The number of experts.
        epsilon: The rate ε.
        prior: Their first weights. By default all are equal.
        device: The torch device.
    """

    def __init__(self, n: int, epsilon: float = 0.5, prior: Any = None, device: Any = None) -> None:
        if not (n >= 1 and 0 < epsilon < 1):
            raise InputError(f"experts need n ≥ 1 and 0 < epsilon < 1, not {n} and {epsilon}")
        self.rate = -math.log1p(-epsilon)
        weights = as_tensor(torch.ones(n) if prior is None else prior, "the prior", device)
        self.logits = weights.log().log_softmax(0)

    @property
    def distribution(self) -> Tensor:
        """The present weights, which sum to 1."""
        return self.logits.exp()

    def after(self, losses: Any, rate: float | None = None) -> Tensor:
        """Return the logits that `update` would lead to. `rate` stands in for −ln(1 − ε)."""
        if rate is None:
            rate = self.rate
        losses = as_tensor(losses, "the losses", self.logits.device)
        return self.logits.sub(losses, alpha=rate).log_softmax(0)

    def update(self, losses: Any, rate: float | None = None) -> None:
        """Take one round's losses."""
        self.logits = self.after(losses, rate)
