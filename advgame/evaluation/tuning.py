"""A coordinate search: one setting after another goes along its ladder, or list of values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tqdm import tqdm

from advgame.evaluation.objective import Objective
from advgame.evaluation.problem import Fold, Method
from advgame.filter.scorers import Scorer
from advgame.progress import progress

# For each round, the rungs without a gain after which a direction is given up. The first round
# never gives up, because the score can be flat or dip on the way to the best value.
PATIENCE = (None, 2)


@dataclass(frozen=True)
class Tuned:
    """The best settings and their validation score. Each of `trials` has settings and a "score".

    A method with nothing to choose has no trial, and no score.
    """

    settings: dict[str, Any]
    score: float | None
    trials: list[dict[str, Any]]


@dataclass(frozen=True)
class _Trial:
    settings: dict[str, Any]
    models: Sequence[Scorer | None]  # one for each fold
    score: float


def tune(method: Method, folds: Sequence[Fold], objective: Objective, title: str) -> Tuned:
    """From the method's present settings, move each open one to its best rung, in turns."""
    if not method.ladders():
        return Tuned(method.settings(), score=None, trials=[])
    with progress(None, f"Tuning {title}", "settings", leave=False) as bar:
        search = _Search(method, folds, objective, bar)
        for patience in PATIENCE:
            for name, ladder in method.ladders().items():
                search.climb(name, ladder, patience)
                search.climb(name, ladder[::-1], patience)
    return Tuned(search.best.settings, search.best.score, search.trials)


class _Search:
    """The best settings so far, and all that have been tried."""

    def __init__(
        self, method: Method, folds: Sequence[Fold], objective: Objective, bar: tqdm
    ) -> None:
        self.method = method
        self.folds = folds
        self.objective = objective
        self.bar = bar
        self.trials: list[dict[str, Any]] = []
        self.best = self._try(method.settings(), starts=[None] * len(folds))

    def climb(self, name: str, ladder: Sequence[Any], patience: int | None) -> None:
        """Try the rungs after the best one so far. Each fit starts from the one before it."""
        latest = self.best
        rungs_without_gain = 0
        for value in ladder[ladder.index(self.best.settings[name]) + 1 :]:
            settings = self.best.settings | {name: value}
            rungs_without_gain += 1
            if not self._was_tried(settings):
                latest = self._try(settings, latest.models)
                if latest.score > self.best.score + self.objective.least_gain:
                    self.best = latest
                    rungs_without_gain = 0
            if rungs_without_gain == patience:
                return

    def _was_tried(self, settings: dict[str, Any]) -> bool:
        return any(trial == settings | {"score": trial["score"]} for trial in self.trials)

    def _try(self, settings: dict[str, Any], starts: Sequence[Scorer | None]) -> _Trial:
        method = self.method.with_settings(settings)
        models = [
            method.train(fold.problem, start)
            for fold, start in zip(self.folds, starts, strict=True)
        ]
        score = self.objective.score(self.folds, models)
        self.trials.append(settings | {"score": score})
        self.bar.update()
        return _Trial(settings, models, score)
