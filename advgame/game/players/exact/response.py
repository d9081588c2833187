"""How far along its path each row should go."""

from dataclasses import dataclass

from torch import Tensor

from advgame.game.linalg.roots import fixed_points
from advgame.game.margin_loss import MarginLoss
from advgame.game.players.exact.path import Path, PathMove

DEFAULT_RTOL = 1e-7


@dataclass
class ResponseProblem:
    """The adversary's problem against a linear learner, which is one number t a row.

    A row minimises L(margin) + ‖a(t)‖² / (2κ) with κ = c−/λ−, where L(m) is ℓ(−m), or −ℓ(m) for
    the antagonist. It is stationary where t = T(t), with T(t) = κ L′(margin at t).
    """

    path: Path
    clean_margins: Tensor
    kappa: Tensor
    loss: MarginLoss
    antagonistic: bool

    def select(self, rows: Tensor) -> "ResponseProblem":
        """Return the problems of the indexed rows."""
        return ResponseProblem(
            path=self.path.select(rows),
            clean_margins=self.clean_margins[rows],
            kappa=self.kappa[rows],
            loss=self.loss.select(rows),
            antagonistic=self.antagonistic,
        )

    def margins(self, move: PathMove) -> Tensor:
        """Return the margins after `move`."""
        return self.clean_margins - move.drop

    def stationary_t(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        """Return κ L′, the t of a stationary move that ends at `margins`, and its slope κ L″."""
        if self.antagonistic:
            slope, curvature = self.loss.derivatives(margins)
            return self.kappa * slope, self.kappa * -curvature
        slope, curvature = self.loss.derivatives(-margins)
        return self.kappa * slope, self.kappa * curvature

    def __call__(self, t: Tensor) -> tuple[Tensor, Tensor]:
        """Return T(t) and T′(t), as `fixed_points` needs them."""
        move = self.path.at(t)
        target, target_slope = self.stationary_t(self.margins(move))
        return target, -target_slope * move.drop_rate

    def cost(self, move: PathMove) -> Tensor:
        """Return each row's cost, per unit of c−."""
        margins = self.margins(move)
        loss = -self.loss.value(margins) if self.antagonistic else self.loss.value(-margins)
        return loss + move.penalty / self.kappa

    def local_minimum(self, start: Tensor | None = None, rtol: float = DEFAULT_RTOL) -> PathMove:
        """Find each row's minimum near the t `start`. Only the antagonist can have several."""
        if start is None:
            start, _ = self.stationary_t(self.clean_margins)
        return self.path.at(fixed_points(self, start, rtol))

    def convex_error(self, move: PathMove) -> Tensor:
        """Bound each row's cost above its minimum, for an adversary who is no antagonist.

        The move would be optimal if κ L′ were t, and it is T(t). The cost is strongly convex, so
        that mismatch is worth at most (T − t)² ‖w‖² / (2κ).
        """
        target, _ = self.stationary_t(self.margins(move))
        return (target - move.t).square() * self.path.priced_squares.sum() / (2 * self.kappa)
