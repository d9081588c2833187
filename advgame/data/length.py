"""What a text's length does to its score."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from advgame.system.process_group import ProcessGroup

OFFSET = 50.0  # words that every text is taken to have more, so that the shortest do not dominate
POWER = 0.35  # a larger one lets added words dilute more


@dataclass(frozen=True)
class LengthFactor:
    """((`median` + `offset`) / (n + `offset`)) ^ `power`, for n distinct known words."""

    median: float
    offset: float = OFFSET
    power: float = POWER

    @classmethod
    def for_counts(cls, word_counts: np.ndarray, power: float = POWER) -> "LengthFactor":
        """Return the factor that is 1 for the median row."""
        return cls(float(np.median(word_counts)), power=power)

    def __call__(self, n_words: Any) -> Any:
        """Take an array or a tensor."""
        return ((self.median + self.offset) / (n_words + self.offset)) ** self.power

    def scaled(self, x: Any) -> sparse.csr_array:
        """Return rows of word presence, each multiplied by its factor."""
        return sparse.csr_array(x * self(x.sum(axis=1))[:, None])


@dataclass(frozen=True)
class FewWordsDiscount:
    """Takes up to `most` off the score of a text with fewer than `enough` words.

    Such a text would otherwise score about the intercept, which may lie above the threshold. The
    defaults change no score.
    """

    enough: float = 0.0
    most: float = 0.0

    @classmethod
    def fit(
        cls,
        enough: float,
        margins: np.ndarray,
        n_words: np.ndarray,
        y: np.ndarray,
        ranks: ProcessGroup,
    ) -> "FewWordsDiscount":
        """Let an empty text score no more than the median legitimate one.

        `margins` are the scores less the intercept. Where spam is short, fewer words are enough.
        """
        enough = min(enough, float(np.median(ranks.joined(n_words[y]))) / 2)
        return cls(enough, max(0.0, -round(float(np.median(ranks.joined(margins[~y]))), 2)))

    def fullness(self, n_words: Any) -> Any:
        """Return the share that texts have of the words that are enough."""
        return np.minimum(1, (n_words + 1) / (self.enough + 1))

    def __call__(self, n_words: Any) -> Any:
        return self.most * (1 - self.fullness(n_words))
