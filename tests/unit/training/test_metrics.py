import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from advgame import InputError
from advgame.training.metrics import auc, measure


@pytest.mark.parametrize("offset", [20, 1000, -1000])
def test_large_scores_do_not_tie(offset):
    assert auc(offset + np.arange(4), [0, 0, 1, 1]) == 1


def test_metrics_match_scikit_learn_with_ties():
    rng = np.random.default_rng(0)
    labels = rng.random(500) < 0.3
    scores = np.round(30 * (labels + rng.normal(size=500)), -1)
    metrics = measure(scores, labels, threshold=10)
    assert metrics.auc == pytest.approx(roc_auc_score(labels, scores))
    assert metrics.average_precision == pytest.approx(average_precision_score(labels, scores))
    assert metrics.fpr == (scores[~labels] > 10).mean()
    assert metrics.recall == (scores[labels] > 10).mean()


@pytest.mark.parametrize(("scores", "labels"), [([0, np.nan], [0, 1]), ([0, 1], [1, 1])])
def test_nan_and_a_single_class_are_refused(scores, labels):
    with pytest.raises(InputError):
        auc(scores, labels)
