"""Checks a user's arrays, and turns them into a batch."""

from typing import Any

import torch
from torch import Tensor

from advgame.errors import InputError
from advgame.linalg.convert import as_matrix, as_tensor
from advgame.players.batch import Batch

MAX_MAGNITUDE = 1e50  # products of several such numbers still fit in float64


def make_batch(x: Any, y: Any, learner_costs: Any, adversary_costs: Any) -> Batch:
    """Return all rows as one batch, with labels ±1."""
    x = as_matrix(x)
    n, device = x.shape[0], x.values.device
    if 0 in x.shape:
        raise InputError(f"x is empty: it has shape {tuple(x.shape)}")
    _check_finite(x.values, "x")
    y = per_row(y, "y", n, device)
    if not (((y == 1) | (y == -1)).all() or ((y == 1) | (y == 0)).all()):
        raise InputError("y must be ±1, 0 and 1, or booleans")
    costs = [
        per_row(torch.ones_like(y) if factors is None else factors, name, n, device)
        for name, factors in (
            ("learner_costs", learner_costs),
            ("adversary_costs", adversary_costs),
        )
    ]
    if any((factors < 0).any() for factors in costs):
        raise InputError("cost factors must not be negative")
    counted = y[costs[0] > 0]
    if len(counted) == 0:
        raise InputError("the learner's weights for the rows are all zero")
    if len(counted.unique()) < 2:
        raise InputError("the training rows hold only one class, and a classifier needs two")
    y = torch.where(y == 1, y, -1.0)
    return Batch(x, y, torch.arange(n, device=device), costs[0], costs[1], torch.ones_like(y))


def per_row(values: Any, name: str, n: int, device: torch.device) -> Tensor:
    """Return `values` as a finite vector of length n."""
    vector = as_tensor(values, name, device)
    if vector.shape != (n,):
        raise InputError(f"{name} must have one value for each of {n} rows, not {(*vector.shape,)}")
    _check_finite(vector, name)
    return vector


def _check_finite(values: Tensor, name: str) -> None:
    if values.numel():
        low, high = values.aminmax()
        if not (low.isfinite() and high.isfinite()):
            raise InputError(f"{name} contains NaN or infinity")
        if max(-low, high) > MAX_MAGNITUDE:
            raise InputError(f"{name} contains values beyond ±{MAX_MAGNITUDE:g}: rescale it")
