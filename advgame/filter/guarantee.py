"""What a flagged row provably withstands. See docs/guarantee.md.

Both guarantees rest on literal views. A row's score is at least that of each, and in those an edit
of the raw text changes no word but its own.
"""

from typing import Any

import numpy as np

from advgame.attacks.candidates import Candidates, WordEdits, in_parts
from advgame.attacks.columns import ChangeColumns
from advgame.attacks.words import unit_prices
from advgame.data.encoder import Encoder
from advgame.data.views import FeatureViews
from advgame.errors import InputError
from advgame.filter.scorers import LinearScorer, Scorer
from advgame.filter.text_scorer import TextScorer
from advgame.filter.tree_scorer import TreeScorer

NOT_FLAGGED = -1
MAX_SAFE_EDITS = 100  # no more are tried
ROUNDING = 1e-9  # a bound must clear the threshold by this much


def safe_edits(
    scorer: Scorer, encoder: Encoder, views: FeatureViews, threshold: float
) -> np.ndarray:
    """Return for each row how many words and columns may be changed, in any mix, to no avail."""
    check_has_guarantee(encoder)
    is_flagged = scorer.score_views(views) > threshold
    is_useful = views.is_literal & (scorer(views.x) > threshold)
    safe = np.zeros(views.x.shape[0], int)
    if isinstance(scorer, LinearScorer | TreeScorer) and is_useful.any():
        count = _safe_edits_of_text if isinstance(scorer, TextScorer) else _safe_edits_of_sum
        safe[is_useful] = count(scorer, encoder, views.x[is_useful], threshold + ROUNDING)
    return np.where(is_flagged, views.best(safe), NOT_FLAGGED)


def _safe_edits_of_text(scorer: Any, encoder: Encoder, x: Any, threshold: float) -> np.ndarray:
    """The score depends on the length, so every count of additions and removals is tried."""
    edits = _any_words(encoder)
    counts = []
    for part in in_parts(x, edits):
        additions = Candidates.to_add(part, scorer.slopes, edits)
        removals = Candidates.to_remove(part, scorer.slopes, edits)
        passes = scorer.edited_scores(part, additions, removals) <= threshold
        n_edits = np.arange(passes.shape[1])[:, None] + np.arange(passes.shape[2])
        fewest_that_pass = np.where(passes, n_edits, MAX_SAFE_EDITS + 1).min(axis=(1, 2))
        counts.append((fewest_that_pass - 1).clip(0, MAX_SAFE_EDITS))
    return np.concatenate(counts)


def _safe_edits_of_sum(scorer: Scorer, encoder: Encoder, x: Any, threshold: float) -> np.ndarray:
    """Each edit takes its own part off the score, so the worst edits are the largest."""
    edits = _any_words(encoder)
    columns = ChangeColumns(encoder, encoder.moves)
    counts = []
    for part in in_parts(x, edits) if encoder.has_word_presence else [x]:
        column_gains = scorer.column_gains(part, columns)
        if column_gains is None:
            return np.zeros(x.shape[0], int)
        gains = [column_gains]
        if encoder.has_word_presence:
            gains.append(Candidates.to_add(part, scorer.slopes, edits).drops)
            gains.append(Candidates.to_remove(part, scorer.slopes, edits).drops)
        largest_first = -np.sort(-np.hstack(gains).clip(min=0), axis=1)[:, :MAX_SAFE_EDITS]
        holds = scorer(part)[:, None] - largest_first.cumsum(axis=1) > threshold
        counts.append(np.where(holds.all(axis=1), MAX_SAFE_EDITS, holds.sum(axis=1)))
    return np.concatenate(counts)


def safe_pasting(
    scorer: Scorer, encoder: Encoder, views: FeatureViews, threshold: float
) -> np.ndarray:
    """Return for each row whether it stays flagged, whatever text is put before or after it."""
    if not encoder.has_word_presence:
        raise InputError("pasting is about words, and this model has none")
    if not isinstance(scorer, LinearScorer | TreeScorer):
        return np.zeros(len(views), bool)
    return scorer.pasted_scores(views, _words(encoder), count=None) > threshold + ROUNDING


def check_has_guarantee(encoder: Encoder) -> None:
    if not (encoder.has_word_presence or encoder.moves):
        raise InputError(
            "a guarantee is about words, or columns that the attacker has rules for, and this "
            "model has none"
        )


def _any_words(encoder: Encoder) -> WordEdits:
    return WordEdits(MAX_SAFE_EDITS, MAX_SAFE_EDITS, unit_prices(_words(encoder)))


def _words(encoder: Encoder) -> np.ndarray:
    return np.arange(encoder.n_features) < len(encoder.vocabulary)
