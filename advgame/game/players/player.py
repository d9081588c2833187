"""What the learner and the adversary have in common."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from advgame.errors import InputError
from advgame.game.inheritance import is_users
from advgame.game.linalg.convert import per_column
from advgame.game.linalg.descent import Iterate, descend
from advgame.game.linalg.operator import Rows
from advgame.game.losses import Loss
from advgame.game.players.batch import Batch

# An action is allowed if projecting it moves no entry by more than rounding does.
FEASIBLE_RTOL = 1e-9
FEASIBLE_ATOL = 1e-12
OWN_RESPONSE_RTOL = 1e-4  # a user may have computed it in float32
# A point with so small a gradient may be a maximum, as no change is under TRADES.
FLAT_GRADIENT = 1e-5
NUDGE = 1e-3  # of each parameter, away from such a point


class Response(NamedTuple):
    """A best response.

    Attributes:
        action: The player's parameters, as one vector.
        cost: What it pays there.
        error: How far that may be above the least cost. An oracle gives a bound, and a local
            search estimates it from the gradient that is left.
    """

    action: Tensor
    cost: float
    error: float = 0.0

    def regret(self, cost: float) -> float:
        """Return how much a player who now pays `cost` could save."""
        return max(cost - self.cost + self.error, 0.0)


def is_flat(gradient: Tensor) -> bool:
    """Whether a search should leave a point with this gradient before it follows any."""
    return not (gradient.abs() > FLAT_GRADIENT).any()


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
        has_layers = any(not isinstance(child, Loss) for child in self.children())
        needs_copy = isinstance(operand, Tensor) and (has_layers or is_users(self, "forward"))
        return self(operand.clone() if needs_copy else operand)

    def penalty(self) -> Tensor:
        """Return the regulariser before its weight λ: half the squared norm of the action."""
        return torch.stack([p.square().sum() for p in self.trainable()]).sum() / 2

    def project_(self) -> None:
        """Move the parameters, in place, to the nearest allowed action."""
        if self.lower is not None or self.upper is not None:
            for parameter in self.bounded():
                parameter.data.clamp_(*self.bounds(parameter))

    def prox_(self, weight: float) -> None:
        """Take the proximal step of a penalty with kinks, in place.

        From the parameters v, that is to the u with the least ½ ‖u − v‖² + `weight` × penalty(u).
        `project_` follows. If a subclass does not define it, the penalty counts as smooth.
        """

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
        for parameter, piece in self.pieces(action):
            parameter.data.copy_(piece)

    def pieces(self, vector: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield each trainable parameter with its part of a vector like `action()`."""
        parameters = self.trainable()
        pieces = vector.split_with_sizes([parameter.numel() for parameter in parameters])
        for parameter, piece in zip(parameters, pieces, strict=True):
            yield parameter, piece.view(parameter.shape)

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

    def proximal(self, action: Tensor, step_size: float) -> Tensor:
        """Return the allowed action that ends a gradient step of this size to `action`."""
        with self.playing(action), torch.no_grad():
            self.prox_(step_size * self.reg)
            self.project_()
            return self.action()

    @torch.no_grad()
    def violations(self, rtol: float = FEASIBLE_RTOL) -> Tensor:
        """Count the entries of the present action that lie outside the action space."""
        action = self.action()
        self.project_()
        allowed = self.action()
        self.play_(action)
        if torch.equal(allowed, action):  # the usual case, and much the quicker test
            return action.new_zeros(())
        is_close = torch.isclose(allowed, action, rtol, FEASIBLE_ATOL)
        return (~is_close).sum().to(action)

    # The local search.

    @property
    def has_prox(self) -> bool:
        """Whether the penalty is left to `prox_`, and so is no part of any gradient."""
        return is_users(self, "prox_")

    @property
    def has_own_search(self) -> bool:
        """Whether the user has replaced `best_response`."""
        return is_users(self, "best_response")

    def checked(self, response: Any) -> Response:
        """Return what `best_response` has given, or refuse it if that is the user's own."""
        if not self.has_own_search:
            return response
        method = f"{type(self).__name__}.best_response"
        present = self.action()
        if not isinstance(response, Response) or response.action.numel() != len(present):
            raise InputError(
                f"{method} must return advgame.Response(action, cost), with an action of "
                f"{len(present):,} numbers, as from action()"
            )
        action = response.action.detach().reshape(-1).to(present)
        if torch.dist(self.project(action), action) > OWN_RESPONSE_RTOL * action.norm():
            raise InputError(f"{method} returns an action outside the player's action space")
        return Response(action, float(response.cost), response.error)

    def nonsmooth_cost(self, action: Tensor) -> float:
        """Return the part of an action's cost that is left to `prox_`."""
        if not self.has_prox:
            return 0.0
        with self.playing(action), torch.no_grad():
            return self.reg * self.penalty().sum().item()

    def smooth_part(self, cost: Tensor) -> Tensor:
        """Return the present action's `cost` without the part that is left to `prox_`."""
        return cost - self.reg * self.penalty().sum() if self.has_prox else cost

    def differentiate(self, cost: Callable[[], Tensor]) -> tuple[Tensor, Tensor]:
        """Return a cost and the gradient of its smooth part, leaving every `.grad` alone."""
        with torch.enable_grad():
            value = cost()
            return value.detach(), self.gradient_of(self.smooth_part(value))

    def gradient_of(self, value: Tensor) -> Tensor:
        """Return the gradient of a number in the action, which is 0 if it does not depend on it."""
        if not value.requires_grad:
            return torch.zeros_like(self.action())
        gradients = torch.autograd.grad(value, self.trainable(), materialize_grads=True)
        return torch.cat([gradient.to_dense().reshape(-1) for gradient in gradients])

    def local_regret(self, gradient: Tensor) -> float:
        """Return what a step from the present action would save, were the cost's curvature λ."""
        action = self.action()
        curvature = self.reg or 1.0
        goal = self.proximal(action - gradient / curvature, 1 / curvature)
        step = goal - action
        smooth_change = float(step @ (gradient + curvature / 2 * step))
        return abs(smooth_change + self.nonsmooth_cost(goal) - self.nonsmooth_cost(action))

    def nudged(self) -> Tensor:
        """Return an allowed action near the present one, in a direction that is always the same."""
        action = self.action()
        noise = torch.randn(len(action), generator=torch.Generator().manual_seed(0))
        return self.project(action + NUDGE * noise.to(action))

    def minimise(self, cost: Callable[[], Tensor], tol: float) -> Response:
        """Search for a local minimum of `cost` from the present action, and leave that as is."""

        def evaluate(action: Tensor) -> Iterate:
            self.play_(action)
            value, gradient = self.differentiate(cost)
            return Iterate(action, value.item(), gradient)

        with self.playing(self.action()):
            present = evaluate(self.action())
            start = evaluate(self.nudged()) if is_flat(present.gradient) else present
            reached = descend(evaluate, self.proximal, self.nonsmooth_cost, start, tol)
            best = reached if reached.value < present.value else present
            self.play_(best.position)
            return Response(best.position, best.value, self.local_regret(best.gradient))
