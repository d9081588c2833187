"""What a report says of a text filter's single messages."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from advgame.data.dataset import Dataset
from advgame.filter.guarantee import safe_edits, safe_pasting
from advgame.filter.model import Filter
from advgame.filter.scorers import LinearScorer

EDIT_COUNTS = (0, 1, 2, 5, 10, 20, 50)
LENGTH_EDGES = (0, 25, 50, 100, 200, 400, None)


@dataclass(frozen=True)
class LengthBand:
    """The legitimate rows with from `fewest` known words to below `limit`, which may be None."""

    fewest: int
    limit: int | None
    rows: int
    fpr: float


@dataclass(frozen=True, kw_only=True)
class PerMessage:
    """Figures at the saved threshold. The shares are of all positive rows, and are proven.

    Attributes:
        safe_shares: For each of `edit_counts`, the share whose `safe_edits` is at least that.
        safe_pasting: The share that is safe against pasting.
        has_passages: Whether the filter scores passages, which needs the order of the words.
    """

    edit_counts: list[int]
    safe_shares: list[float]
    safe_pasting: float
    has_passages: bool
    by_length: list[LengthBand]


def per_message(model: Filter, data: Dataset) -> PerMessage | None:
    """Return the spread of the guarantees, and false positives by length, if there are words."""
    scorer = model.scorer
    if not (model.encoder.has_word_presence and isinstance(scorer, LinearScorer)):
        return None
    views = model.encoder.transform_views(data.records)
    positives = views.rows(data.labels)
    edits = safe_edits(scorer, model.encoder, positives, model.threshold)
    legitimate = views.rows(~data.labels)
    is_flagged = scorer.score_views(legitimate) > model.threshold
    n_words = np.diff(legitimate.x[legitimate.row_starts[:-1]].indptr)
    bands = []
    for fewest, limit in pairwise(LENGTH_EDGES):
        assert fewest is not None
        is_within = (n_words >= fewest) & (n_words < (limit or np.inf))
        if is_within.any():
            fpr = float(is_flagged[is_within].mean())
            bands.append(LengthBand(fewest, limit, int(is_within.sum()), fpr))
    return PerMessage(
        edit_counts=list(EDIT_COUNTS),
        safe_shares=[float((edits >= count).mean()) for count in EDIT_COUNTS],
        safe_pasting=float(safe_pasting(scorer, model.encoder, positives, model.threshold).mean()),
        has_passages=scorer.details.get("handicap") is not None and views.order is not None,
        by_length=bands,
    )
