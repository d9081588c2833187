"""Cost factors for the rows: how much each counts for the learner and for the adversary."""

from dataclasses import dataclass

import numpy as np

from advgame.data.dataset import Dataset
from advgame.errors import InputError


@dataclass
class Costs:
    """Names each player's rule: "uniform", "balanced" (by class) or "size" (in bytes).

    A row's factor is that of the rule, times that of the data's own cost column if it has one.
    """

    learner: str = "uniform"
    adversary: str = "uniform"

    def learner_factors(self, data: Dataset) -> np.ndarray:
        """Return c+."""
        return _by_rule(self.learner, data) * data.extras.get("learner_cost", 1.0)

    def adversary_factors(self, data: Dataset) -> np.ndarray:
        """Return c−."""
        return _by_rule(self.adversary, data) * data.extras.get("adversary_cost", 1.0)


def _by_rule(rule: str, data: Dataset) -> np.ndarray:
    """Return factors of mean 1. Larger ones would swamp λ."""
    if rule == "uniform":
        factors = np.ones(len(data))
    elif rule == "balanced":
        factors = 1 / np.bincount(data.labels)[data.labels.astype(int)]
    elif rule == "size":
        if "size" not in data.extras:
            raise InputError("costs by size need mail, and this data has no sizes")
        factors = np.maximum(data.extras["size"], 1.0)
    else:
        raise InputError(f"a cost rule must be uniform, balanced or size, not {rule!r}")
    return factors / factors.mean()
