"""What a flagged row provably withstands. See docs/guarantee.md.

Both guarantees rest on literal views. A row's score is at least that of each, and in those an edit
of the raw text changes no word but its own.
"""

import numpy as np

from advgame.attacks.candidates import Candidates, WordEdits, in_parts
from advgame.attacks.words import unit_prices
from advgame.data.encoder import Encoder
from advgame.data.views import FeatureViews
from advgame.errors import InputError
from advgame.filter.scorers import LinearScorer, Scorer

NOT_FLAGGED = -1
MAX_SAFE_EDITS = 100  # no more are tried
ROUNDING = 1e-9  # a bound must clear the threshold by this much


def safe_edits(
    scorer: Scorer, encoder: Encoder, views: FeatureViews, threshold: float
) -> np.ndarray:
    """Return for each row how many words may be added or removed, in any mix, to no avail."""
    edits = WordEdits(MAX_SAFE_EDITS, MAX_SAFE_EDITS, unit_prices(_words(encoder)))
    is_flagged = scorer.score_views(views) > threshold
    safe = np.zeros(views.x.shape[0], int)
    if isinstance(scorer, LinearScorer):
        is_useful = views.is_literal & (scorer(views.x) > threshold)
        counts = []
        for part in in_parts(views.x[is_useful], edits):
            additions = Candidates.to_add(part, scorer.slopes, edits)
            removals = Candidates.to_remove(part, scorer.slopes, edits)
            passes = scorer.edited_scores(part, additions, removals) <= threshold + ROUNDING
            n_edits = np.arange(passes.shape[1])[:, None] + np.arange(passes.shape[2])
            fewest_that_pass = np.where(passes, n_edits, MAX_SAFE_EDITS + 1).min(axis=(1, 2))
            counts.append((fewest_that_pass - 1).clip(0, MAX_SAFE_EDITS))
        safe[is_useful] = np.concatenate(counts)
    return np.where(is_flagged, views.best(safe), NOT_FLAGGED)


def safe_pasting(
    scorer: Scorer, encoder: Encoder, views: FeatureViews, threshold: float
) -> np.ndarray:
    """Return for each row whether it stays flagged, whatever text is put before or after it."""
    words = _words(encoder)
    if not isinstance(scorer, LinearScorer):
        return np.zeros(len(views), bool)
    return scorer.pasted_scores(views, words, count=None) > threshold + ROUNDING


def check_has_guarantee(encoder: Encoder) -> None:
    if not encoder.has_word_presence:
        raise InputError("a guarantee is about words, and this model has none")


def _words(encoder: Encoder) -> np.ndarray:
    check_has_guarantee(encoder)
    return np.arange(encoder.n_features) < len(encoder.vocabulary)
