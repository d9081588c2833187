"""Linear models of the features."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from advgame.attacks.attack import Attack
from advgame.attacks.bound_kind import BOUND, EXACT, HEURISTIC
from advgame.attacks.columns import ChangeColumns
from advgame.data.encoder import Encoder
from advgame.filter.members.additive import AdditiveScorer
from advgame.filter.members.scorer import Scorer


class LinearScorer(AdditiveScorer):
    """weight·x + bias."""

    kind = "linear"
    is_linear = True

    @classmethod
    def of(cls, encoder: Encoder, action: np.ndarray) -> Self:
        """Take the weights followed by the bias."""
        return cls(encoder, {"weight": action[:-1], "bias": action[-1:]})

    def __call__(self, x: Any) -> np.ndarray:
        return x @ self.tensors["weight"] + self.tensors["bias"][0]

    @cached_property
    def slopes(self) -> np.ndarray:
        return self.tensors["weight"]

    def bound_kind(self, x: Any, attack: Attack, budget: int) -> str:
        if self.encoder.has_actions:  # they are taken on values that scaling has rounded
            return HEURISTIC
        return BOUND if attack.is_priced else EXACT

    def column_gains(self, x: Any, attack: ChangeColumns) -> np.ndarray | None:
        return None if self.encoder.has_actions else attack.gains(x, self.slopes)

    def negated(self) -> Scorer:
        return replace(self, tensors={name: -tensor for name, tensor in self.tensors.items()})


class TfidfScorer(Scorer):
    """weight·(idf × x) / ‖idf × x‖ + bias, which is a baseline's."""

    kind = "tfidf"

    def __call__(self, x: Any) -> np.ndarray:
        return self._from_sums(x @ self.slopes, x @ self.tensors["idf"] ** 2)

    def pasted_scores(
        self, x: Any, editable: np.ndarray, count: int | None, n_misspelt: int = 0
    ) -> np.ndarray:
        """Pasting any amount gives each row every innocent word, so only its others count."""
        if count is not None or n_misspelt:
            return super().pasted_scores(x, editable, count, n_misspelt)
        is_pasted = editable & (self.slopes < 0)
        parts = (self.slopes, self.tensors["idf"] ** 2)
        return self._from_sums(*(each[is_pasted].sum() + x @ (each * ~is_pasted) for each in parts))

    def _from_sums(self, products: np.ndarray, squares: np.ndarray) -> np.ndarray:
        return products / np.sqrt(np.where(squares > 0, squares, 1)) + self.tensors["bias"][0]

    @cached_property
    def slopes(self) -> np.ndarray:
        return self.tensors["weight"] * self.tensors["idf"]
