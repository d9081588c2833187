"""An adversary with the same bounds in every row."""

from torch import Tensor

from advgame.errors import InputError
from advgame.game.linalg.matrix import Matrix
from advgame.game.players.perturbation import PerturbationAdversary


class BoxAdversary(PerturbationAdversary):
    """Moves each feature by `lower` ≤ a ≤ `upper`, given as a number or one per feature.

    A side left at None is 0. Zeros move too, so on sparse data the perturbation takes movable
    rows × movable columns of memory.

    Args:
        reg, loss, share, layer: As for `Adversary`.
        lower, upper: The least change of a feature, 0 or below, and the largest.
    """

    def limits(self, x: Matrix) -> tuple[Tensor, Tensor]:
        lower, upper = self._column_limits(x)
        return x.by_column(lower), x.by_column(upper)

    def filled_columns(self, x: Matrix) -> Tensor:
        lower, upper = self._column_limits(x)
        return (lower < upper).nonzero()[:, 0]

    def _column_limits(self, x: Matrix) -> tuple[Tensor, Tensor]:
        if self.lower is None and self.upper is None:
            raise InputError("the box adversary needs a lower or an upper bound")
        zeros = x.values.new_zeros(x.shape[1])
        lower, upper = self.bounds(zeros)
        if self.lower is None:
            lower = zeros
        if self.upper is None:
            upper = zeros
        if not ((lower <= 0) & (upper >= 0) & (upper - lower).isfinite()).all():
            raise InputError(
                "the adversary's bounds limit the change of a feature, so they must be finite "
                "with lower ≤ 0 ≤ upper"
            )
        return lower, upper
