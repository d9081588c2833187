"""Cost factors for the rows: how much each counts for the learner and for the adversary."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from advgame.data.dataset import Dataset
from advgame.errors import InputError


class Factors(NamedTuple):
    """c+ and c−, one a row."""

    learner: np.ndarray
    adversary: np.ndarray


@dataclass(frozen=True)
class Costs:
    """Names each player's rule: "uniform", "balanced" (by class) or "size" (in bytes)."""

    learner: str = "uniform"
    adversary: str = "uniform"

    def factors(self, data: Dataset) -> Factors:
        """Return the rules' factors, times those of the data's own cost columns.

        A rule's factors have mean 1, or they would swamp λ.
        """
        sets = []
        for player in Factors._fields:
            raw = _raw(getattr(self, player), data.labels, data.extras.get("size"))
            sets.append(raw / raw.mean() * data.extras.get(f"{player}_cost", 1.0))
        return Factors(*sets)


def _raw(rule: str, labels: np.ndarray, sizes: np.ndarray | None) -> np.ndarray:
    if rule == "uniform":
        return np.ones(len(labels))
    if rule == "balanced":
        return 1 / np.bincount(labels)[labels.astype(int)]
    if rule != "size":
        raise InputError(f"a cost rule must be uniform, balanced or size, not {rule!r}")
    if sizes is None:
        raise InputError("costs by size need mail, and this data has no sizes")
    return np.maximum(sizes, 1.0)
