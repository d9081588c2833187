"""A trained filter."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from advgame.data.dataset import Records, Schema
from advgame.data.encoder import Encoder
from advgame.data.options import DataOptions, Notes
from advgame.data.tokenisers import TOKENISERS
from advgame.data.views import FeatureViews
from advgame.data.words import Words
from advgame.errors import InputError
from advgame.filter import guarantee
from advgame.filter.record import TrainingRecord
from advgame.filter.scorers import Scorer


@dataclass
class Filter:
    """Scores new rows, and flags those above `threshold`. A higher score means positive.

    Rows are given as the training data was:

    - text and mail: a list of strings, or of raw messages as bytes;
    - tables: a data frame or a list of dictionaries, in the user's own units. An array does
      too, if all columns are numbers or the table had no header;
    - svmlight: a matrix, whose first column is the training file's first.

    Attributes:
        certificate: The fields of the fit's `Certificate`.
        record: The game's settings, the attacker that it assumed, and `target_fpr`.
    """

    schema: Schema
    encoder: Encoder
    scorer: Scorer
    threshold: float
    certificate: dict[str, Any]
    record: TrainingRecord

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

    def decision_function(self, rows: Any) -> np.ndarray:
        """Return one score a row."""
        return self.scorer.score_views(self._views(rows))

    def predict(self, rows: Any) -> np.ndarray:
        """Return True for each row that is flagged."""
        return self.decision_function(rows) > self.threshold

    def safe_edits(self, rows: Any) -> np.ndarray:
        """Return for each row a number of edits that provably leaves it flagged, or else −1.

        An edit adds one word or removes one. docs/guarantee.md has the details.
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
        names = self.feature_names
        reasons = []
        for start, end in pairwise(contributions.indptr):
            features = contributions.indices[start:end]
            values = contributions.data[start:end]
            largest = np.argsort(-np.abs(values), kind="stable")[:count]
            reasons.append([(names[features[k]], float(values[k])) for k in largest])
        return reasons

    def _views(self, rows: Any) -> FeatureViews:
        return self.encoder.transform_views(self._records(rows))

    def _records(self, rows: Any) -> Records:
        if isinstance(rows, str | bytes | Mapping):
            rows = [rows]
        if self.schema.kind == "svmlight":
            return Records(Words.numbered(_finite_matrix(rows), self.schema.first_index))
        if sparse.issparse(rows):
            raise InputError(f"the model was trained on {self.schema.kind} data, not on a matrix")
        is_sequence = getattr(rows, "ndim", 1) == 1  # and no data frame or array of rows
        if is_sequence:
            rows = list(rows)
            if self.schema.is_text and all(isinstance(row, str | bytes) for row in rows):
                return Records(TOKENISERS[self.schema.tokeniser].read(rows))
            if rows and isinstance(rows[0], str | bytes) and not self.schema.is_text:
                raise InputError(f"the model needs the columns {', '.join(self.schema.columns)}")
        return self._table_records(rows)

    def _table_records(self, rows: Any) -> Records:
        from advgame.data.tables import records  # mail is scored without loading pandas

        chunk = records.chunk_of(rows, self.schema)
        match = records.match_columns(chunk, self.schema, DataOptions(), Notes())
        matched = records.matched_records(chunk, self.schema, match, None)
        problems = chunk.problems[chunk.problems != ""]
        if len(problems):
            raise InputError(f"row {problems.index[0]}: {problems.iloc[0]}")
        return matched


def _finite_matrix(rows: Any) -> sparse.csr_array:
    try:
        matrix = sparse.csr_array(rows if sparse.issparse(rows) else np.array(rows, float, ndmin=2))
    except (TypeError, ValueError) as error:
        raise InputError("the model was trained on svmlight data, and needs a matrix") from error
    if not np.isfinite(matrix.data).all():
        raise InputError("the rows contain NaN or infinity")
    return matrix
