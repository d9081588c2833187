"""What every member of a filter offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from advgame.attacks.attack import Attack
from advgame.data.encoder import Encoder
from advgame.data.views import FeatureViews

Tensors = dict[str, np.ndarray]
Reasons = list[tuple[str, float]]
"""The names of some features, each with what it adds to one row's score."""


@dataclass(frozen=True)
class WorstCase:
    """The scores of some rows under an attack, and in `bound_kind` how sure they are."""

    scores: np.ndarray
    bound_kind: str


@dataclass(eq=False)
class Member(ABC):
    """One model within a filter, which flags a row if any of its members does.

    A member scores and explains. It proves nothing, unless it sets `has_proofs` and defines some
    of the three bounds. Its methods work in its own units, and take the views of its `encoder`.

    Attributes:
        kind: Its name in a model file, and in `MEMBERS`.
        is_plain: Whether it is there for accuracy alone, and takes from `plain_share`.
        tensors, details: Its parameters, as arrays and as plain values.
        share: Its part of the false positives, relative to those of the other members.
        scale, offset: From its own units to the filter's. Calibration sets them.
        document_doubt: What is taken off a view with an attached file's text, in its own units.
    """

    kind: ClassVar[str]
    has_proofs: ClassVar[bool] = False
    is_plain: ClassVar[bool] = False

    encoder: Encoder
    tensors: Tensors
    details: dict[str, Any] = field(default_factory=dict)
    share: float = 1.0
    scale: float = 1.0
    offset: float = 0.0
    document_doubt: float = 0.0

    @abstractmethod
    def view_scores(self, views: FeatureViews) -> np.ndarray:
        """Return one score for each view."""

    @abstractmethod
    def contributions(self, views: FeatureViews) -> sparse.csr_array:
        """Return what each feature adds to each row's score, as rows × features."""

    def scores(self, views: FeatureViews) -> np.ndarray:
        """Return one score a row: that of its highest view."""
        return views.best(self.doubted_scores(views))

    def doubted_scores(self, views: FeatureViews) -> np.ndarray:
        """Return what each view counts for."""
        scores = self.view_scores(views)
        if views.has_document is None:
            return scores
        return scores - self.document_doubt * views.has_document

    def aligned(self, scores: np.ndarray) -> np.ndarray:
        """Return some of its own scores in the filter's units."""
        return self.scale * scores + self.offset

    def explain(self, views: FeatureViews, count: int) -> list[Reasons]:
        """Return for each row the features that add the most to its score, or take the most."""
        return self.largest(
            self.contributions(views),
            count,
            lambda feature, row: self.feature_name(feature, views, row),
        )

    def largest(
        self, contributions: sparse.csr_array, count: int, name_of: Callable[[int, int], str]
    ) -> list[Reasons]:
        """Return each row's largest contributions, named by their column and row."""
        reasons = []
        for row, (start, end) in enumerate(pairwise(contributions.indptr)):
            features = contributions.indices[start:end]
            parts = self.scale * contributions.data[start:end]
            largest = np.argsort(-np.abs(parts), kind="stable")[:count]
            names = [name_of(features[k], row) for k in largest]
            reasons.append(list(zip(names, parts[largest].tolist(), strict=True)))
        return reasons

    def feature_name(self, feature: int, views: FeatureViews, row: int) -> str:
        """Return what the explanation of a row calls a feature."""
        return self.encoder.feature_names[feature]

    def passages(self, views: FeatureViews) -> list[str | None]:
        """Return for each row the part of its text that is scored, unless that is all of it."""
        return [None] * len(views)

    def attach(self, learner: Any) -> None:  # noqa: B027
        """Take the user's code after loading, if any is needed. `learner` is as for `load`."""

    def attack_bound(self, views: FeatureViews, attack: Attack, budget: int) -> WorstCase | None:
        """Return the scores below which an attack provably takes no row."""
        return None

    def pasting_bound(
        self, views: FeatureViews, editable: np.ndarray, count: int | None, n_misspelt: int = 0
    ) -> WorstCase | None:
        """Return the scores below which `count` pasted words, or any number, take no row.

        The attacker may also misspell `n_misspelt` words, which takes them out of the text.
        """
        return None

    def safe_edits(self, views: FeatureViews, threshold: float) -> np.ndarray:
        """Return for each row how many edits provably leave it above `threshold`, or else 0."""
        return np.zeros(len(views), int)
