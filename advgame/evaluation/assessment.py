"""The figures of one filter on labelled rows, clean and under attack."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from advgame.data.dataset import Dataset
from advgame.evaluation.metrics import auc, measure
from advgame.evaluation.threshold import matched_threshold
from advgame.filter.model import Filter

RESAMPLES = 200
PERIODS = 8
ROC_GRID = np.geomspace(1e-4, 1, 121)


@dataclass
class Series:
    """An attack at several strengths. `scores(model, x, budget)` attacks the rows `x`."""

    title: str
    budgets: list[Any]
    scores: Callable[[Filter, Any, Any], np.ndarray]


def assess(
    model: Filter, data: Dataset, series: dict[str, Series], target_fpr: float
) -> dict[str, Any]:
    """Measure `model` at its saved threshold, and at the one that meets the target on these rows.

    Intervals are central 95% ones, from resampling each class.
    """
    x, y = model.encoder.transform(data.records), data.labels
    scores = model.scorer(x)
    attacked = {
        name: np.stack([one.scores(model, x[y], k) if k else scores[y] for k in one.budgets])
        for name, one in series.items()
    }

    def figures(negative: Any, positive: Any) -> dict[str, Any]:
        legitimate = np.sort(scores[~y][negative])
        levels = {"saved": model.threshold, "matched": matched_threshold(legitimate, target_fpr)}
        below = sum(
            legitimate.searchsorted(scores[y][positive], side) for side in ("left", "right")
        )
        found = {
            "auc": np.mean(below) / 2 / len(legitimate),
            "fpr": (legitimate > model.threshold).mean(),
        }
        for name, table in attacked.items():
            found |= {
                f"{name}/{at}": (table[:, positive] > level).mean(1) for at, level in levels.items()
            }
        return found

    rng, sizes = np.random.default_rng(0), ((~y).sum(), y.sum())
    own = figures(slice(None), slice(None))
    draws = [figures(*(rng.integers(n, size=n) for n in sizes)) for _ in range(RESAMPLES)]
    spans = {
        key: np.quantile([d[key] for d in draws], [0.025, 0.975], axis=0).tolist() for key in own
    }
    fpr, recall, _ = roc_curve(y, scores, drop_intermediate=False)
    return {
        **measure(scores, y, model.threshold),
        "auc_interval": spans["auc"],
        "fpr_interval": spans["fpr"],
        "threshold": model.threshold,
        "attacks": {
            name: {
                at: {"recall": own[f"{name}/{at}"].tolist(), "interval": spans[f"{name}/{at}"]}
                for at in ("saved", "matched")
            }
            for name in series
        },
        "roc": {
            "fpr": ROC_GRID.tolist(),
            "recall": recall[fpr.searchsorted(ROC_GRID, "right") - 1].tolist(),
        },
        "over_time": _over_time(data, scores, model.threshold),
    }


def _over_time(data: Dataset, scores: np.ndarray, threshold: float) -> list[dict[str, Any]]:
    """Cut the dated rows into periods with about the same number of rows."""
    rows = np.flatnonzero(~np.isnat(data.dates))
    days, periods = data.dates[rows].astype("datetime64[D]"), []
    if len(np.unique(days)) < 2:
        return []
    bins = pd.qcut(days.astype(int), min(PERIODS, 2 + len(rows) // 100), False, duplicates="drop")
    for period in np.unique(bins):
        y, own = data.labels[rows[bins == period]], scores[rows[bins == period]]
        periods.append(
            {
                "from": str(days[bins == period].min()),
                "to": str(days[bins == period].max()),
                "positives": int(y.sum()),
                "negatives": int((~y).sum()),
                "auc": auc(own, y) if 0 < y.sum() < len(y) else None,
                "recall": float((own[y] > threshold).mean()) if y.any() else None,
                "fpr": None if y.all() else float((own[~y] > threshold).mean()),
            }
        )
    return periods
