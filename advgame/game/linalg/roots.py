"""Many one-dimensional fixed points at once."""

from typing import Protocol, Self

import torch
from torch import Tensor

MAX_PASSES = 100
NEWTON_PASSES = 6  # after these, every other pass bisects, so that no row can cycle
CLOSED_BRACKET = 1e-15  # a relative width that float64 can hardly halve
SHRINK_TOWARDS_ZERO = 4  # a bracket that starts at 0 has no geometric mean
MAX_UNSETTLED_SHARE = 0.6  # with more rows left, copying them costs more than it saves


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
    roots = start.clone()
    rows = torch.arange(len(start), device=start.device)
    t = start
    low = torch.zeros_like(start)
    high = torch.full_like(start, torch.inf)
    for n_passes in range(MAX_PASSES):
        image, slope = maps(t)
        below_root = image > t
        low = torch.where(below_root, t, low)
        high = torch.where(below_root, high, t)

        newton = (image - slope * t) / (1 - slope)
        use_newton = (slope < 1) & (newton >= low) & (newton <= high)
        # Newton's step leaves about the square of the error, so a short one needs no check.
        settled = use_newton & ((newton - t).abs() <= rtol * t)
        settled |= high - low <= CLOSED_BRACKET * low
        settled |= image == t
        if n_passes >= NEWTON_PASSES and n_passes % 2 == 1:
            use_newton &= settled

        fallback = torch.where(settled, t, _bisect_or_expand(t, image, low, high))
        t = torch.where(use_newton, newton, fallback)
        roots[rows] = t

        unsettled = (~settled).nonzero()[:, 0]
        if len(unsettled) == 0:
            break
        if len(unsettled) < MAX_UNSETTLED_SHARE * len(t):
            maps = maps.select(unsettled)
            rows = rows[unsettled]
            t = t[unsettled]
            low = low[unsettled]
            high = high[unsettled]
    return roots


def _bisect_or_expand(t: Tensor, image: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """Return the bracket's geometric mean, or at least twice t while it has no upper end."""
    middle = torch.where(low > 0, low.sqrt() * high.sqrt(), high / SHRINK_TOWARDS_ZERO)
    return torch.where(high.isfinite(), middle, image.maximum(2 * t))
