"""Metrics of scores, from torchmetrics."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from advgame.errors import InputError
from advgame.game.linalg.convert import as_tensor


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """The first two rank the scores. The others count the rows above a threshold."""

    auc: float
    average_precision: float
    recall: float
    fpr: float
    accuracy: float


def auc(scores: Any, labels: Any) -> float:
    """Return the area under the ROC curve. Labels above 0 are positive."""
    from torchmetrics.functional import classification  # workers need not wait for it

    return classification.binary_auroc(*_ranked(scores, labels)).item()


def measure(scores: Any, labels: Any, threshold: float = 0.0) -> Metrics:
    """Return the AUC and average precision, and the rates if scores above `threshold` flag."""
    from torchmetrics.functional import classification

    ranks, target = _ranked(scores, labels)
    flagged = (as_tensor(scores, "the scores") > threshold).long()
    counts = classification.binary_stat_scores(flagged, target).tolist()
    true_positives, false_positives, true_negatives, _, positives = counts
    return Metrics(
        auc=classification.binary_auroc(ranks, target).item(),
        average_precision=classification.binary_average_precision(ranks, target).item(),
        recall=true_positives / positives,
        fpr=false_positives / (false_positives + true_negatives),
        accuracy=(true_positives + true_negatives) / len(target),
    )


def _ranked(scores: Any, labels: Any) -> tuple[Tensor, Tensor]:
    """Return ranks in [0, 1]. On raw scores torchmetrics takes a sigmoid, and large ones tie."""
    scores = as_tensor(scores, "the scores")
    target = (as_tensor(labels, "the labels", scores.device) > 0).long()
    if not scores.isfinite().all():
        raise InputError("the scores contain NaN or infinity")
    if len(target.unique()) < 2:
        raise InputError("the rows to measure on hold only one class")
    levels, ranks = scores.unique(return_inverse=True)
    return ranks.to(torch.float64) / len(levels), target
