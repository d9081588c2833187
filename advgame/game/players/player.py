"""What the learner and the adversary have in common."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from advgame.errors import InputError
from advgame.game.linalg.convert import per_column
from advgame.game.linalg.descent import descend
from advgame.game.linalg.operator import Rows
from advgame.game.losses import Loss
from advgame.game.players.batch import Batch

# An action is allowed if projecting it moves no entry by more than rounding does.
FEASIBLE_RTOL = 1e-9
FEASIBLE_ATOL = 1e-12


class Response(NamedTuple):
    """A best response.

    Attributes:
        action: The player's parameters, as one vector.
        cost: What it pays there.
        error: A bound on how far that is above the least cost. A local search gives 0.
    """

    action: Tensor
    cost: float
    error: float = 0.0

    def regret(self, cost: float) -> float:
        """Return how much a player who now pays `cost` could save."""
        return max(cost - self.cost + self.error, 0.0)


class Player(nn.Module):
    """A module whose trainable parameters are its action in the game.

    `reg` is the weight λ of the player's `penalty`. `lower` and `upper` bound the action.
    """

    role = "player"

    def __init__(self, reg: float, lower: Any, upper: Any) -> None:
        super().__init__()
        self.reg = reg
        self.lower = lower
        self.upper = upper

    def output_for(self, rows: Rows) -> Any:
        """Call `forward`. One that is not ours may work in place, so it gets a copy."""
        operand = rows.operand
        is_ours = type(self).forward.__module__.startswith("advgame.")
        has_layers = any(not isinstance(child, Loss) for child in self.children())
        needs_copy = isinstance(operand, Tensor) and (has_layers or not is_ours)
        return self(operand.clone() if needs_copy else operand)

    def penalty(self) -> Tensor:
        """Return the regulariser before its weight λ: half the squared norm of the action."""
        return torch.stack([p.square().sum() for p in self.trainable()]).sum() / 2

    def project_(self) -> None:
        """Move the parameters, in place, to the nearest allowed action."""
        if self.lower is not None or self.upper is not None:
            for parameter in self.bounded():
                parameter.data.clamp_(*self.bounds(parameter))

    def match_batch_(self, batch: Batch) -> None:
        """Take the device and the number type of the rows, and start from an allowed action."""
        self.to(device=batch.y.device, dtype=batch.y.dtype)
        if not self.trainable():
            raise InputError(f"{type(self).__name__} has no parameters to train")
        self.project_()

    def trainable(self) -> list[Tensor]:
        """Return the parameters that make up the action."""
        return [p for p in self.parameters() if p.requires_grad]

    def bounded(self) -> list[Tensor]:
        """Return the parameters that `lower` and `upper` apply to."""
        return self.trainable()

    def bounds(self, like: Tensor) -> tuple[Tensor, Tensor]:
        """Return `lower` and `upper` in the shape of `like`, with infinity for None."""
        lowest = -math.inf if self.lower is None else self.lower
        highest = math.inf if self.upper is None else self.upper
        lower = per_column(lowest, f"the {self.role}'s lower bound", like)
        upper = per_column(highest, f"the {self.role}'s upper bound", like)
        if ((lower > upper) | lower.isposinf() | upper.isneginf()).any():
            raise InputError(f"the {self.role}'s box is empty: lower is above upper")
        return lower, upper

    def action(self) -> Tensor:
        """Return a copy of the trainable parameters as one vector."""
        return torch.cat([p.detach().reshape(-1) for p in self.trainable()])

    def play_(self, action: Tensor) -> None:
        """Copy a vector from `action()` into the parameters."""
        parameters = self.trainable()
        pieces = action.split([parameter.numel() for parameter in parameters])
        for parameter, piece in zip(parameters, pieces, strict=True):
            parameter.data.copy_(piece.view_as(parameter))

    @contextmanager
    def playing(self, action: Tensor) -> Iterator[None]:
        """Play `action` for the length of a `with` block."""
        before = self.action()
        self.play_(action)
        try:
            yield
        finally:
            self.play_(before)

    def project(self, action: Tensor) -> Tensor:
        """Return the allowed action that is nearest to `action`."""
        with self.playing(action), torch.no_grad():
            self.project_()
            return self.action()

    @torch.no_grad()
    def violations(self) -> Tensor:
        """Count the entries of the present action that lie outside the action space."""
        action = self.action()
        self.project_()
        allowed = self.action()
        self.play_(action)
        if torch.equal(allowed, action):  # the usual case, and much the quicker test
            return action.new_zeros(())
        is_close = torch.isclose(allowed, action, FEASIBLE_RTOL, FEASIBLE_ATOL)
        return (~is_close).sum().to(action)

    def differentiate(self, cost: Callable[[], Tensor]) -> tuple[Tensor, Tensor]:
        """Return a cost and its gradient in the action, leaving every `.grad` alone."""
        with torch.enable_grad():
            value = cost()
            gradients = torch.autograd.grad(value, self.trainable(), materialize_grads=True)
        return value.detach(), torch.cat([gradient.reshape(-1) for gradient in gradients])

    def minimise(self, cost: Callable[[], Tensor], tol: float) -> Response:
        """Search for a local minimum of `cost` from the present action, and leave that as is."""

        def evaluate(action: Tensor) -> tuple[float, Tensor]:
            self.play_(action)
            value, gradient = self.differentiate(cost)
            return value.item(), gradient

        start = self.action()
        with self.playing(start):
            best_action, lowest_cost = descend(evaluate, self.project, start, tol)
        return Response(best_action, lowest_cost)
