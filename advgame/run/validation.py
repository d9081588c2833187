"""What TensorBoard shows of a model's quality while it is trained."""

import time
from collections.abc import Callable

import numpy as np
from lightning import Callback, LightningModule, Trainer

from advgame.attacks.attack import size_of
from advgame.data.dataset import evenly_spaced
from advgame.data.views import FeatureViews
from advgame.filter.members.scorer import Scorer
from advgame.filter.threshold import matched_threshold
from advgame.methods.method import Fit
from advgame.methods.problem import Fold
from advgame.run.objective import Objective
from advgame.training.metrics import measure

MAX_POSITIVES = 300  # each is attacked at every size
MAX_NEGATIVES = 5000
MAX_TIME_SHARE = 0.15  # of the fit
ALWAYS_AFFORDABLE = 0.02  # seconds


class Validation(Callback):
    """Measures `fit_after(n_steps)` on a fold's validation rows, at the end of an epoch.

    Where that is slow, it skips some epochs, unless `every_epoch` is set. A callback such as
    `EarlyStopping` needs them all.
    """

    def __init__(
        self, fold: Fold, objective: Objective, fit_after: Callable[[int], Fit], every_epoch: bool
    ) -> None:
        self.ranks = fold.problem.shard.ranks
        self.positives = _spread(fold.positives, MAX_POSITIVES // self.ranks.size)
        self.negatives = _spread(fold.negatives, MAX_NEGATIVES // self.ranks.size)
        self.attacks = fold.problem.attacks
        self.objective = objective
        self.fit_after = fit_after
        self.every_epoch = every_epoch
        self._next_time = 0.0

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        is_last = (
            trainer.should_stop
            or trainer.current_epoch + 1 == trainer.max_epochs
            or trainer.global_step == trainer.max_steps
        )
        is_due = self.every_epoch or is_last or time.monotonic() >= self._next_time
        if not trainer.strategy.reduce_boolean_decision(is_due, all=False):
            return
        model = self.fit_after(trainer.global_step).scorer
        start = time.monotonic()
        module.log_dict(self.figures(model))
        seconds = time.monotonic() - start
        self._next_time = start + seconds / MAX_TIME_SHARE if seconds > ALWAYS_AFFORDABLE else 0

    def figures(self, model: Scorer) -> dict[str, float]:
        """Return by their tags the figures at the target. A model that has diverged has none."""
        joined = self.ranks.joined
        legitimate = joined(model.scores(self.negatives))
        scores = np.concatenate([legitimate, joined(model.scores(self.positives))])
        if not np.isfinite(scores).all():
            return {}
        threshold = matched_threshold(legitimate, self.objective.target_fpr)
        clean = measure(scores, np.arange(len(scores)) >= len(legitimate), threshold)
        figures = {name: getattr(clean, name) for name in ("auc", "average_precision", "recall")}
        attack = self.attacks.assumed
        x = model.highest_views(self.positives)
        for budget in filter(None, self.attacks.budgets(attack, self.objective.budgets)):
            is_caught = joined(model.scores_under(x, attack, budget)) > threshold
            figures[f"recall_{attack.name}_{size_of(budget)}"] = float(is_caught.mean())
        return {f"validation/{name}": value for name, value in figures.items()}


def _spread(rows: FeatureViews, count: int) -> FeatureViews:
    return rows.rows(evenly_spaced(np.arange(len(rows)), count))
