"""Takes the pull from corrections that all other messages contradict, since users misfile mail."""

from dataclasses import replace

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import LinearSVC

from advgame.data.corrections.rows import WEIGHT
from advgame.data.dataset import Dataset

N_FOLDS = 4
# In validation, true corrections lay above this margin, and four of five wrong ones below.
DOUBTED_MARGIN = -0.4
DOUBTED_SHARE = 0.02  # of its weight


def doubted_rows(data: Dataset, n_mistakes: int) -> np.ndarray:
    """Mark those of the last `n_mistakes` rows that a model trained without them gets far wrong.

    Similar corrections fall into different folds, so they vouch for each other.
    """
    x = TfidfTransformer().fit_transform(data.records.words.presence.astype(float))
    rows = np.arange(len(data))
    mistakes = rows[len(data) - n_mistakes :]
    is_doubted = np.zeros(len(data), bool)
    for fold in range(min(N_FOLDS, n_mistakes)):
        judged = mistakes[fold::N_FOLDS]
        others = np.delete(rows, judged)
        judge = LinearSVC(random_state=0).fit(x[others], data.labels[others])
        margins = judge.decision_function(x[judged]) * np.where(data.labels[judged], 1, -1)
        is_doubted[judged] = margins < DOUBTED_MARGIN
    return is_doubted


def lightened(data: Dataset, is_doubted: np.ndarray) -> Dataset:
    weights = data.extras[WEIGHT] * np.where(is_doubted, DOUBTED_SHARE, 1)
    return replace(data, extras=data.extras | {WEIGHT: weights})
