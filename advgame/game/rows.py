"""Checks a user's arrays, and turns them into a batch."""

from typing import Any

import torch
from torch import Tensor

from advgame.errors import InputError
from advgame.game.kind import GameKind
from advgame.game.linalg.convert import as_matrix, as_tensor
from advgame.game.players.batch import Batch
from advgame.game.players.learner import Learner
from advgame.system.process_group import EVERYTHING, ProcessGroup, Shard

MAX_MAGNITUDE = 1e50  # products of several such numbers still fit in float64


def make_batch(
    x: Any,
    y: Any,
    learner_costs: Any,
    adversary_costs: Any,
    learner: Learner,
    kind: GameKind,
    dtype: torch.dtype = torch.float64,
    shard: Shard = EVERYTHING,
) -> Batch:
    """Return all rows as one batch, with labels ±1 unless the learner has several classes."""
    x = as_matrix(x, dtype)
    if 0 in x.shape and shard.positions is None:
        raise InputError(f"x is empty: it has shape {tuple(x.shape)}")
    _check_finite(x.values, "x")
    n_rows = x.shape[0]
    device = x.values.device
    y = _labels(per_row(y, "y", n_rows, device).to(dtype), learner.loss.multiclass)
    ids = torch.arange(n_rows) if shard.positions is None else torch.from_numpy(shard.positions)
    return Batch(
        x=x,
        y=y,
        ids=ids.to(device),
        learner_costs=_cost_factors(learner_costs, "learner_costs", like=y),
        adversary_costs=_cost_factors(adversary_costs, "adversary_costs", like=y),
        cost_scales=torch.ones_like(y),
        kind=kind,
        reduce=shard.ranks.sum,
    )


def check_classes(rows: Batch, ranks: ProcessGroup) -> None:
    """Refuse rows that leave nothing to tell apart."""
    classes = set().union(*ranks.gathered(rows.y[rows.learner_costs > 0].unique().tolist()))
    if not classes:
        raise InputError("the learner's weights for the rows are all zero")
    if len(classes) < 2:
        raise InputError("the training rows hold only one class, and a classifier needs two")


def check_movable_name(name: str) -> None:
    if name not in ("auto", "all", "positive"):
        raise InputError(f"movable must be auto, all or positive, not {name!r}")


def movable_rows(rows: Batch, movable: Any, learner: Learner) -> Tensor:
    """Return which rows move: by default the positive ones, or all if there are several classes.

    `movable` is a mask, or the name of one.
    """
    movable = "auto" if movable is None else movable
    if isinstance(movable, str):
        check_movable_name(movable)
        moves_all = movable == "all" or (movable == "auto" and learner.loss.multiclass)
        moves = (rows.y > 0) | moves_all
    else:
        moves = per_row(movable, "movable", len(rows), rows.y.device) != 0
    return moves & (rows.adversary_costs > 0) & (rows.learner_costs > 0)


def divide(rows: Batch, moves: Tensor, share: float) -> tuple[Batch, Batch]:
    """Return the fixed and the movable rows. If only a `share` adapts, a row is in both."""
    shares = moves.to(rows.y) * share
    return rows.portion(1 - shares), rows.portion(shares)


def per_row(values: Any, name: str, n: int, device: torch.device) -> Tensor:
    """Return `values` as a finite vector of length n."""
    vector = as_tensor(values, name, device)
    if vector.shape != (n,):
        raise InputError(f"{name} must have one value for each of {n} rows, not {(*vector.shape,)}")
    _check_finite(vector, name)
    return vector


def _labels(y: Tensor, multiclass: bool) -> Tensor:
    if multiclass:
        if ((y < 0) | (y % 1 != 0)).any():
            raise InputError("y must hold class numbers, from 0")
        return y
    are_signs = ((y == 1) | (y == -1)).all()
    are_bits = ((y == 1) | (y == 0)).all()
    if not (are_signs or are_bits):
        raise InputError("y must be ±1, 0 and 1, or booleans, unless the loss is CrossEntropy")
    return torch.where(y == 1, y, -1.0)


def _cost_factors(given: Any, name: str, like: Tensor) -> Tensor:
    if given is None:
        return torch.ones_like(like)
    factors = per_row(given, name, len(like), like.device).to(like.dtype)
    if (factors < 0).any():
        raise InputError("cost factors must not be negative")
    return factors


def _check_finite(values: Tensor, name: str) -> None:
    if values.numel():
        low, high = values.aminmax()
        if not (low.isfinite() and high.isfinite()):
            raise InputError(f"{name} contains NaN or infinity")
        if max(-low, high) > MAX_MAGNITUDE:
            raise InputError(f"{name} contains values beyond ±{MAX_MAGNITUDE:g}: rescale it")
