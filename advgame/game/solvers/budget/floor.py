"""The floor that additions put under w, and what a Newton step has to know of it.

Thousands of words share about one weight, at which the attacker starts to add them. There a word's
curvature jumps by a factor of 1/μ, which a Newton step from above cannot foresee. So each word is
moved only until it meets the force that the step has predicted for it, as if it alone were curved.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from advgame.game.linalg.implicit import prefix_sums
from advgame.game.linalg.kernels import rising_order
from advgame.game.linalg.operator import Reduce
from advgame.game.linalg.windows import Windows
from advgame.game.players.budget.oracle import Reply

BISECTIONS = 20
NEGLIGIBLE_FORCE = 1e-9
MIN_EXPOSURE = 1e-3


class _Force:
    """R(h) = Σ strength × clip((h − level) / μ, 0, 1): the pull on a word that gains h a price."""

    def __init__(self, levels: Tensor, strengths: Tensor, smoothing: float, reduce: Reduce) -> None:
        kinks = torch.cat([levels, levels + smoothing])
        order = rising_order(kinks)
        slope_changes = torch.cat([strengths, -strengths])[order] / smoothing
        self._kinks = kinks[order]
        self._slopes = prefix_sums(slope_changes)
        self._offsets = prefix_sums(slope_changes * self._kinks)
        self._reduce = reduce

    def __call__(self, rates: Tensor) -> Tensor:
        pieces = torch.searchsorted(self._kinks, rates)
        return self._reduce(self._slopes[pieces] * rates - self._offsets[pieces])

    def slope(self, rates: Tensor) -> Tensor:
        return self._reduce(self._slopes[torch.searchsorted(self._kinks, rates)])


@dataclass
class Floor:
    """The additions of a `reply`, as if no row had words of its own.

    Attributes:
        slopes: −c+ ℓ′ for each moved row.
    """

    reply: Reply
    prices: Tensor
    slopes: Tensor
    reduce: Reduce

    def __post_init__(self) -> None:
        self.ranking = self.reply.rankings[0]
        self.edits = self.reply.edits[0]
        self.is_spent = (self.ranking.budgets > 0) & (self.edits.levels > 0)
        self.strengths = (self.slopes * self.reply.rows.factors).where(self.is_spent, 0)
        self.total_strength = self.reduce(self.strengths.sum())
        mean_level = self.reduce(self.strengths @ self.edits.levels) / self.total_strength
        self._heights = self.reply.weights + self.prices * mean_level  # above the floor
        self._present_force = self._force(self.edits.levels)

    def depths(self) -> Tensor:
        """Return how far each weight lies beyond the floor's band, where nothing curves again."""
        depths = -self._heights - self.prices * self.reply.smoothing
        return depths.nan_to_num(0).clamp(min=0)

    def arrivals(self, gradient: Tensor, reg: float, lower: Tensor | None) -> Windows:
        """Return how much each word counts in the bands that its `gradient` pulls it into.

        With that share of a band's curvature, the step takes it just to the floor, and from there
        on it holds the floor in place as the words in the band do. A word whose `lower`
        bound lies above the floor never arrives.
        """
        band_curvatures = self.total_strength / self.reply.smoothing / self.prices
        secants = gradient / (self._heights + gradient / band_curvatures)
        present = self._present_force.slope(-self.reply.weights / self.prices) / self.prices
        shares = (secants - reg - present) / band_curvatures
        is_arriving = (self._heights > 0) & (gradient > 0) & (shares > 0) & shares.isfinite()
        if lower is not None:
            is_arriving &= lower < self.reply.weights - self._heights
        words = is_arriving.nonzero()[:, 0]
        starts = torch.zeros_like(self.edits.n_full)
        stops = torch.full_like(starts, len(words))
        return Windows(words, len(gradient), shares[words], starts, stops, self.is_spent.to(shares))

    def bent(self, step: Tensor, curvatures: Tensor) -> Tensor:
        """Return the changes to the weights, for a straight `step` and their other `curvatures`."""
        if self.total_strength == 0:
            return step
        gains = -self.reply.weights
        rises = -step
        bands = self.ranking.band_windows(self.edits)
        band_prices = bands.matvec(self.prices)
        level_rises = (bands.matvec(rises) / band_prices).where(band_prices > 0, 0)
        before = self._present_force
        after = self._force(self.edits.levels + level_rises)

        rates = gains / self.prices
        yielded = self.reduce(bands.rmatvec(self.strengths * level_rises)) / self.reply.smoothing
        predicted = before(rates) + before.slope(rates) * rises / self.prices - yielded
        unforeseen = after(rates + rises / self.prices) - predicted
        words = (unforeseen > NEGLIGIBLE_FORCE * self.total_strength).nonzero()[:, 0]

        # A word that most rows have already feels only a part of the force.
        spent_slopes = self.slopes.where(self.is_spent, 0)
        strength_with_word = self.reduce(self.reply.rows.rmatvec(spent_slopes))[words]
        exposure = (1 - strength_with_word / self.total_strength).clamp(min=MIN_EXPOSURE)
        stiffness = curvatures[words] / exposure
        reached = gains[words] + rises[words]
        prices = self.prices[words]
        predicted = predicted[words]
        too_little = torch.zeros_like(reached)
        too_much = unforeseen[words] / stiffness
        for _ in range(BISECTIONS):
            retreat = (too_little + too_much) / 2
            is_short = after((reached - retreat) / prices) - predicted > stiffness * retreat
            too_little = retreat.where(is_short, too_little)
            too_much = too_much.where(is_short, retreat)
        return step.index_add(0, words, (too_little + too_much) / 2)

    def _force(self, levels: Tensor) -> _Force:
        spent = self.is_spent
        return _Force(levels[spent], self.strengths[spent], self.reply.smoothing, self.reduce)
