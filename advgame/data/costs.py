"""Cost factors for the rows: how much each counts for the learner and for the adversary."""

from dataclasses import dataclass

import numpy as np

from advgame.data.dataset import Dataset
from advgame.errors import InputError

STANDS_FOR = "stands_for"  # among a sample's extras: the number of rows that each stands for


@dataclass
class Costs:
    """Names each player's rule: "uniform", "balanced" (by class) or "size" (in bytes).

    A row's factor is that of the rule, times that of the data's own cost column if it has one.
    """

    learner: str = "uniform"
    adversary: str = "uniform"

    def learner_factors(self, data: Dataset) -> np.ndarray:
        """Return c+."""
        own_costs = data.extras.get("learner_cost", 1.0) * data.extras.get(STANDS_FOR, 1.0)
        return _by_rule(self.learner, data) * own_costs

    def adversary_factors(self, data: Dataset) -> np.ndarray:
        """Return c−."""
        return _by_rule(self.adversary, data) * data.extras.get("adversary_cost", 1.0)


def _by_rule(rule: str, data: Dataset) -> np.ndarray:
    """Return factors whose mean over all rows is 1. Larger ones would swamp λ."""
    labels = data.whole_labels
    counts = data.shard.whole(data.extras.get(STANDS_FOR, np.ones(len(data))))
    if rule == "uniform":
        factors = np.ones(len(labels))
    elif rule == "balanced":
        factors = 1 / np.bincount(labels, counts)[labels.astype(int)]
    elif rule == "size":
        if "size" not in data.extras:
            raise InputError("costs by size need mail, and this data has no sizes")
        factors = np.maximum(data.shard.whole(data.extras["size"]), 1.0)
    else:
        raise InputError(f"a cost rule must be uniform, balanced or size, not {rule!r}")
    return data.shard.own(factors / np.average(factors, weights=counts))
