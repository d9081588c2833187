"""Means over the draws, with their standard errors."""

from typing import Any, Literal

import numpy as np

from advgame.study.methods import REFERENCE
from advgame.study.trials import TrialOutcome

Outcomes = dict[str, list[list[TrialOutcome]]]
"""Indexed by method, then by draw, then by the method's setting."""


def compare_methods(
    outcomes: Outcomes, measure: Literal["auc", "future", "storage"]
) -> dict[str, dict[str, Any]]:
    """Sum up a measure of methods that have one setting each."""
    samples = {}
    for method, draws in outcomes.items():
        samples[method] = np.array([outcome[measure] for [outcome] in draws])
    return _summarise(samples)


def compare_settings(outcomes: Outcomes) -> dict[str, dict[str, Any]]:
    """Sum up the AUC of every setting of each method."""
    samples = {}
    for method, draws in outcomes.items():
        samples[method] = np.array([[outcome["auc"] for outcome in draw] for draw in draws])
    return _summarise(samples)


def _summarise(samples: dict[str, np.ndarray]) -> dict[str, dict[str, Any]]:
    """Average over the first axis, the draws. Differences from `REFERENCE` are paired by draw."""
    summaries = {}
    for method, values in samples.items():
        differences = values - samples[REFERENCE]
        summaries[method] = {
            "mean": values.mean(0).tolist(),
            "error": _standard_error(values).tolist(),
            "difference": differences.mean(0).tolist(),
            "difference_error": _standard_error(differences).tolist(),
        }
    return summaries


def _standard_error(values: np.ndarray) -> np.ndarray:
    return values.std(0, ddof=1) / len(values) ** 0.5
