"""An adversary within a Euclidean ball."""

from torch import Tensor

from advgame.errors import InputError
from advgame.game.linalg.matrix import Matrix
from advgame.game.losses import Loss
from advgame.game.players.perturbation import PerturbationAdversary


class BallAdversary(PerturbationAdversary):
    """Moves each row by at most `radius` in the L2 norm. In sparse data, zeros stay zero.

    It has a projection of its own, so it has no oracle, and its games get no certificate.

    Args:
        reg, loss, layer: As for `Adversary`.
        radius: The largest length of a change.
    """

    def __init__(
        self,
        reg: float = 1.0,
        loss: Loss | None = None,
        radius: float = 1.0,
        layer: str | None = None,
    ) -> None:
        super().__init__(reg, loss, layer=layer)
        self.radius = radius

    def limits(self, x: Matrix) -> tuple[Tensor, Tensor]:
        if not self.radius > 0:
            raise InputError(f"the ball's radius must be above 0, not {self.radius!r}")
        reach = x.by_column(x.values.new_full((x.shape[1],), self.radius))
        return -reach, reach

    def project_(self) -> None:
        is_entry = self.ceiling > 0  # and not padding
        self.perturbation.data = self._shrunk(self.perturbation.data * is_entry, self.radius)

    def clip_step(self, step: Tensor, size: float) -> Tensor:
        entries = step.view_as(self.floor) * (self.ceiling > 0)
        return self._shrunk(entries, size * self.radius).view(-1)

    def _shrunk(self, entries: Tensor, radius: float) -> Tensor:
        """Scale each row down to a norm of `radius` at most."""
        norms = self.row_sums(entries.double().square()).sqrt()[self.owners, None]
        return entries * (radius / norms).clamp(max=1).to(entries)
