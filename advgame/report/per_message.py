"""What a report says of a text filter's single messages."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from advgame.filter.guarantee import safe_edits, safe_pasting
from advgame.filter.members.passage import BestPassage
from advgame.filter.model import Filter
from advgame.report.assessment import RowsByClass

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


def per_message(model: Filter, rows: RowsByClass) -> PerMessage | None:
    """Return the spread of the guarantees, and false positives by length, if there are words."""
    if not (model.encoder.has_word_presence and model.scorer.has_proofs):
        return None
    members = model.members
    scores = model.score(rows.positives)
    edits = safe_edits(members, rows.positives, scores, model.threshold)
    is_flagged = model.score(rows.legitimate) > model.threshold
    legitimate = rows.legitimate.views(model.encoder)
    likeliest = legitimate.x[legitimate.row_starts[:-1]]
    n_words = np.diff(likeliest[:, model.encoder.is_word].indptr)
    bands = []
    for fewest, limit in pairwise(LENGTH_EDGES):
        assert fewest is not None
        is_within = (n_words >= fewest) & (n_words < (limit or np.inf))
        if is_within.any():
            fpr = float(is_flagged[is_within].mean())
            bands.append(LengthBand(fewest, limit, int(is_within.sum()), fpr))
    has_passage_member = any(member.kind == BestPassage.kind for member in members)
    return PerMessage(
        edit_counts=list(EDIT_COUNTS),
        safe_shares=[float((edits >= count).mean()) for count in EDIT_COUNTS],
        safe_pasting=float(safe_pasting(members, rows.positives, scores, model.threshold).mean()),
        has_passages=has_passage_member and legitimate.order is not None,
        by_length=bands,
    )
