"""A coordinate search: one setting after another goes along its grid of values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from advgame.filter.members.scorer import Scorer
from advgame.methods.method import Method
from advgame.methods.problem import Fold
from advgame.run.objective import Objective
from advgame.run.store import FitStore

# For each round, the values without a gain after which a direction is given up. The first round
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
    models: Sequence[Scorer]  # one for each fold
    score: float


def tune(
    method: Method,
    folds: Sequence[Fold],
    objective: Objective,
    store: FitStore,
    on_trial: Callable[[], Any] = lambda: None,
    most_setbacks: int | None = None,
) -> Tuned:
    """From the method's present settings, move each open one to its best value, in turns.

    With `most_setbacks`, a direction is also given up once so many values score below the best.
    """
    if not method.search_space():
        return Tuned(method.settings(), score=None, trials=[])
    search = _Search(method.for_trials(), folds, objective, store, on_trial, most_setbacks)
    for patience in PATIENCE:
        for name, grid in method.search_space().items():
            search.climb(name, grid, patience)
            search.climb(name, grid[::-1], patience)
    trials = [trial.settings | {"score": trial.score} for trial in search.trials]
    return Tuned(search.best.settings, search.best.score, trials)


def expected_trials(method: Method) -> int:
    """Return the number of trials in the first round, which has most of them."""
    return 1 + sum(len(grid) - 1 for grid in method.search_space().values())


@dataclass
class _Search:
    """The best settings so far, and all that have been tried."""

    method: Method
    folds: Sequence[Fold]
    objective: Objective
    store: FitStore
    on_trial: Callable[[], Any]
    most_setbacks: int | None

    def __post_init__(self) -> None:
        self.trials: list[_Trial] = []
        self.best = self._trial(self.method.settings(), starts=None)

    def climb(self, name: str, grid: Sequence[Any], patience: int | None) -> None:
        """Try the values after the best one so far. Each fit starts from the one before it."""
        latest = self.best
        least_gain = self.objective.least_gain
        scores_since_best: list[float] = []
        for value in grid[grid.index(self.best.settings[name]) + 1 :]:
            latest = self._trial(self.best.settings | {name: value}, latest.models)
            if latest.score > self.best.score + least_gain:
                self.best = latest
                scores_since_best.clear()
                continue
            scores_since_best.append(latest.score)
            n_setbacks = sum(each < self.best.score - least_gain for each in scores_since_best)
            if len(scores_since_best) == patience or n_setbacks == self.most_setbacks:
                return

    def _trial(self, settings: dict[str, Any], starts: Sequence[Scorer] | None) -> _Trial:
        for trial in self.trials:
            if trial.settings == settings:
                return trial
        problems = [fold.problem for fold in self.folds]
        fits = self.store.get(self.method.with_settings(settings), problems, starts)
        models = [fit.scorer for fit in fits]
        by_fold = map(self.objective.score, self.folds, models)
        scores = [score for score in by_fold if score is not None]
        self.trials.append(_Trial(settings, models, fmean(scores or [0.0])))
        self.on_trial()
        return self.trials[-1]
