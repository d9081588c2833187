"""Notices a solve that has stopped making progress."""

import math
from dataclasses import dataclass


@dataclass
class Progress:
    """Counts the steps since the gap last fell to half of `reference_gap`."""

    reference_gap: float = math.inf
    idle_steps: int = 0

    def record_(self, gap: float) -> None:
        """Count a step that ended at `gap`."""
        self.idle_steps += 1
        if gap <= self.reference_gap / 2:
            self.restart_(gap)

    def restart_(self, gap: float) -> None:
        """Count from `gap` on."""
        self.reference_gap = gap
        self.idle_steps = 0
