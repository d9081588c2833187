"""Attacks on a network: whole edits that its gradients propose, and that its scores confirm.

This is a heuristic. A better attack may exist.
"""

from typing import Any, Protocol

import numpy as np
from scipy import sparse

from advgame.attacks.attack import Attack
from advgame.attacks.candidates import MAX_CELLS
from advgame.data.views import dense


class Network(Protocol):
    """A function of rows of features, which the attacker wants to be low."""

    def __call__(self, x: Any) -> np.ndarray:
        """Return one score a row."""

    def gradients(self, x: np.ndarray) -> np.ndarray:
        """Return the gradient of each row's score, for dense rows."""


def searched_rows(
    network: Network, x: Any, attack: Attack, budget: int, slopes: np.ndarray, rounds: int
) -> Any:
    """Return the rows `x` after the best edits that the search finds. No row's score rises.

    The first guess follows `slopes`, which are the same for all rows, because a saturated network's
    gradients say little. Each round then follows every row's own gradients: at first that of the
    clean row, and later their sum along the way to the best edits so far.
    """
    if budget == 0 or x.shape[0] == 0:
        return x
    n_rows = max(1, MAX_CELLS // x.shape[1])  # since gradients are dense
    parts = [
        _search(network, x[start : start + n_rows], attack, budget, slopes, rounds)
        for start in range(0, x.shape[0], n_rows)
    ]
    return sparse.vstack(parts, format="csr") if sparse.issparse(x) else np.vstack(parts)


def _search(
    network: Network, x: Any, attack: Attack, budget: int, slopes: np.ndarray, rounds: int
) -> Any:
    def changed_by(changes: sparse.csr_array) -> Any:
        return x + (changes if sparse.issparse(x) else changes.toarray())

    best_changes = sparse.csr_array(x.shape)
    lowest_scores = network(x)
    gradients = np.zeros(1, np.float32)
    for number in range(rounds + 1):
        if number > 0:
            share_of_the_way = (number - 1) / max(1, rounds - 1)
            point = dense(changed_by(share_of_the_way * best_changes))
            gradients = gradients + network.gradients(point)
        changes = attack.changes_along(x, gradients if number else slopes[None], budget)
        scores = network(changed_by(changes))
        is_better = (scores < lowest_scores)[:, None]
        best_changes = sparse.csr_array(changes * is_better + best_changes * ~is_better)
        lowest_scores = np.fmin(scores, lowest_scores)
    return changed_by(best_changes)
