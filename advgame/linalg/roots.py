"""Many one-dimensional fixed points at once."""

from typing import Protocol, Self

import torch
from torch import Tensor

MAX_PASSES = 100
NEWTON_PASSES = 6  # after these, every other pass bisects, so that no row can cycle


class Maps(Protocol):
    """One map T from t ≥ 0 to t ≥ 0 for each row, bounded above."""

    def __call__(self, t: Tensor) -> tuple[Tensor, Tensor]:
        """Return T(t) and T′(t)."""

    def select(self, rows: Tensor) -> Self:
        """Return the maps of the indexed rows."""


def fixed_points(maps: Maps, start: Tensor, rtol: float) -> Tensor:
    """Find for each row a t near `start` at which t − T(t) crosses zero upwards.

    This is Newton's method inside a bracket. Rows that have settled are left out of later passes.
    """
    found, rows = start.clone(), torch.arange(len(start), device=start.device)
    t, low, high = start, torch.zeros_like(start), torch.full_like(start, torch.inf)
    for count in range(MAX_PASSES):
        image, slope = maps(t)
        rising = image > t
        low, high = torch.where(rising, t, low), torch.where(rising, high, t)
        newton = (image - slope * t) / (1 - slope)
        usable = (slope < 1) & (newton >= low) & (newton <= high)
        # Newton's step leaves about the square of the error, so a short one needs no check.
        settled = (usable & ((newton - t).abs() <= rtol * t)) | (high - low <= 1e-15 * low)
        settled |= image == t
        if count >= NEWTON_PASSES and count % 2:
            usable = usable & settled
        middle = torch.where(low > 0, low.sqrt() * high.sqrt(), high / 4)
        safe = torch.where(high.isfinite(), middle, image.maximum(2 * t))
        t = torch.where(usable, newton, torch.where(settled, t, safe))
        found[rows] = t
        left = (~settled).nonzero()[:, 0]
        if len(left) == 0:
            break
        if len(left) < 0.6 * len(t):
            maps, rows, t, low, high = maps.select(left), rows[left], t[left], low[left], high[left]
    return found
