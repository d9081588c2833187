"""A trained filter."""

from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from advgame.data.dataset import Records, Schema
from advgame.data.encoder import Encoder
from advgame.data.views import FeatureViews
from advgame.filter import guarantee
from advgame.filter.drift import warn_of_drift
from advgame.filter.operating_points import OperatingPoints
from advgame.filter.record import TrainingRecord
from advgame.filter.rows import read_rows
from advgame.filter.scorers import Scorer


@dataclass
class Filter:
    """Scores new rows, and flags those above `threshold`. A higher score means positive.

    Rows are given as the training data was:

    - text and mail: a list of strings, or of raw messages as bytes;
    - tables: a data frame or a list of dictionaries, in the user's own units. An array does
      too, if all columns are numbers or the table had no header;
    - svmlight: a matrix, whose first column is the training file's first.

    A row that cannot be read is an error. `advgame.score_rows` scores the others all the same.

    Attributes:
        schema: Where the inputs come from, and how they are read.
        encoder: Turns them into features.
        scorer: The trained learner, as a function of those.
        threshold: A row that scores higher is flagged.
        certificate: The fields of the fit's `Certificate`.
        record: The game's settings, the attacker that it assumed, and `target_fpr`.
        operating_points: What `at_fpr` chooses from.
    """

    schema: Schema
    encoder: Encoder
    scorer: Scorer
    threshold: float
    certificate: dict[str, Any]
    record: TrainingRecord
    operating_points: OperatingPoints = field(default_factory=OperatingPoints)

    @property
    def training(self) -> dict[str, Any]:
        """The fields of `record`, by name."""
        return asdict(self.record)

    @property
    def feature_names(self) -> list[str]:
        """The words, columns and levels, in the order of the weights."""
        return self.encoder.feature_names

    @property
    def classes(self) -> tuple[str, str]:
        """The names of the negative and the positive class."""
        if self.schema.kind == "mail":
            return "ham", "spam"
        return "/".join(self.schema.negative), "/".join(self.schema.positive)

    def at_fpr(self, fpr: float) -> "Filter":
        """Return the filter with the threshold for another false-positive rate."""
        if fpr == self.record.target_fpr and not self.operating_points.rates:
            return self
        threshold = self.operating_points.threshold(fpr)
        return replace(self, threshold=threshold, record=replace(self.record, target_fpr=fpr))

    def decision_function(self, rows: Any) -> np.ndarray:
        """Return one score a row."""
        return self.scorer.score_views(self._views(rows))

    def predict(self, rows: Any) -> np.ndarray:
        """Return True for each row that is flagged."""
        return self.decision_function(rows) > self.threshold

    def safe_edits(self, rows: Any) -> np.ndarray:
        """Return for each row a number of edits that provably leaves it flagged, or else −1.

        An edit adds or removes one word, or changes one column within its rule.
        docs/guarantee.md has the details.
        """
        return guarantee.safe_edits(self.scorer, self.encoder, self._views(rows), self.threshold)

    def safe_pasting(self, rows: Any) -> np.ndarray:
        """Return True for each row that stays flagged, whatever text is put before or after it."""
        return guarantee.safe_pasting(self.scorer, self.encoder, self._views(rows), self.threshold)

    def explain(self, rows: Any, count: int = 5) -> list[list[tuple[str, float]]]:
        """Return for each row the features that add the most to its score, or take the most."""
        return self.reasons(self.features(rows), count)

    def features(self, rows: Any) -> Any:
        """Return the matrix that the learner sees, with the columns `feature_names`.

        Of a message with several views, such as one with hidden text, it has the highest. A text
        filter also scores passages, which need the words' order, so `scorer` alone may say less.
        """
        return self.scorer.highest_views(self._views(rows))

    def score(self, records: Records) -> np.ndarray:
        """Do what `decision_function` does, for rows that have been read."""
        return self.scorer.score_views(self.encoder.transform_views(records))

    def reasons(self, x: Any, count: int = 5) -> list[list[tuple[str, float]]]:
        """Do what `explain` does, for a matrix of features."""
        contributions = self.scorer.contributions(x)
        reasons = []
        for row, (start, end) in enumerate(pairwise(contributions.indptr)):
            features = contributions.indices[start:end]
            values = contributions.data[start:end]
            largest = np.argsort(-np.abs(values), kind="stable")[:count]
            reasons.append([(self._name(x, row, features[k]), float(values[k])) for k in largest])
        return reasons

    def _name(self, x: Any, row: int, feature: int) -> str:
        """Trees credit a level that has no feature to the last one of its category."""
        if not self.encoder.is_scaled:
            for name in self.encoder.categories:
                if feature == self.encoder.column_features[name][-1] and x[row, feature] == 0:
                    return f"{name}=(unseen)"
        return self.feature_names[feature]

    def _views(self, rows: Any) -> FeatureViews:
        records = read_rows(rows, self.schema).whole_records()
        warn_of_drift(self.encoder, records)
        return self.encoder.transform_views(records)
