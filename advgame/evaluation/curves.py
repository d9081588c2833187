"""What TensorBoard shows of a model's quality while it is trained."""

import numpy as np

from advgame.attacks.attack import size_of
from advgame.data.views import FeatureViews
from advgame.evaluation.metrics import measure
from advgame.evaluation.objective import Objective
from advgame.evaluation.problem import Fold
from advgame.evaluation.threshold import matched_threshold
from advgame.filter.scorers import Scorer

MAX_POSITIVES = 300  # each is attacked at every size
MAX_NEGATIVES = 5000


class Curves:
    """Measures models on a fold's validation rows, at the threshold that meets the target there."""

    def __init__(self, fold: Fold, objective: Objective) -> None:
        self.team = fold.problem.share.team
        self.positives = _spread(fold.positives, MAX_POSITIVES // self.team.size)
        self.negatives = _spread(fold.negatives, MAX_NEGATIVES // self.team.size)
        self.attacks = fold.problem.attacks
        self.objective = objective

    def figures(self, model: Scorer) -> dict[str, float]:
        """Return the figures by their tags. A model that has diverged has none."""
        joined = self.team.joined
        legitimate = joined(model.score_views(self.negatives))
        scores = np.concatenate([legitimate, joined(model.score_views(self.positives))])
        if not np.isfinite(scores).all():
            return {}
        threshold = matched_threshold(legitimate, self.objective.target_fpr)
        clean = measure(scores, np.arange(len(scores)) >= len(legitimate), threshold)
        figures = {
            "auc": clean.auc,
            "average_precision": clean.average_precision,
            "recall": clean.recall,
        }
        attack = self.attacks.assumed
        x = model.highest_views(self.positives)
        for budget in filter(None, self.attacks.budgets(attack, self.objective.budgets)):
            is_caught = joined(model.scores_under(x, attack, budget)) > threshold
            figures[f"recall_{attack.name}_{size_of(budget)}"] = float(is_caught.mean())
        return {f"validation/{name}": value for name, value in figures.items()}


def _spread(rows: FeatureViews, count: int) -> FeatureViews:
    return rows.rows(np.unique(np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int)))
