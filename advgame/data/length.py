"""Dividing a text's score by its length."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

OFFSET = 50.0  # words that every text is taken to have more, so that the shortest do not dominate
POWER = 0.35  # by forward validation. A larger one lets added words dilute more


@dataclass(frozen=True)
class LengthFactor:
    """((`median` + `offset`) / (n + `offset`)) ^ `power`, for n distinct known words."""

    median: float
    offset: float = OFFSET
    power: float = POWER

    @classmethod
    def for_counts(cls, word_counts: np.ndarray) -> "LengthFactor":
        """Return the factor that is 1 for the median row."""
        return cls(float(np.median(word_counts)))

    def __call__(self, n_words: Any) -> Any:
        """Take an array or a tensor."""
        return ((self.median + self.offset) / (n_words + self.offset)) ** self.power

    def scaled(self, x: Any) -> sparse.csr_array:
        """Return rows of word presence, each multiplied by its factor."""
        return sparse.csr_array(x * self(x.sum(axis=1))[:, None])
