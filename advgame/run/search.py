"""A coordinate search: one setting after another goes along its grid of values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

from advgame.filter.members.scorer import Scorer
from advgame.methods.method import Fit, Method
from advgame.methods.player_spec import SearchSpace
from advgame.methods.problem import Fold
from advgame.run.filter_score import FilterScore
from advgame.run.objective import Objective
from advgame.run.store import FitStore

# For each round, the values without a gain after which a direction is given up. The first round
# never gives up, because the score can be flat or dip on the way to the best value.
PATIENCE = (None, 2)
SMOOTH_PATIENCE = (1,)  # for a score with one peak, where each trial is a costly solve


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
    filter_score: FilterScore | None = None,
) -> Tuned:
    """From the method's present settings, move each open one to its best value, in turns.

    With `most_setbacks`, a direction is also given up once so many values score below the best.
    With a `filter_score`, that judges the fits, and its shares are among the settings.
    """
    settings = method.settings()
    grids = method.search_space()
    score: Callable[..., float] = partial(_mean_over_folds, folds, objective)
    least_gain = objective.least_gain
    if filter_score is not None:
        settings |= filter_score.shares.settings()
        grids = grids | filter_score.shares.grids
        score = filter_score
        least_gain = filter_score.least_gain
    if not grids:
        return Tuned(settings, score=None, trials=[])
    search = _Search(
        method.for_trials(),
        settings,
        folds,
        score,
        least_gain,
        store,
        on_trial,
        most_setbacks,
    )
    for patience in SMOOTH_PATIENCE if method.has_smooth_score else PATIENCE:
        for name, grid in grids.items():
            search.climb(name, grid, patience)
            search.climb(name, grid[::-1], patience)
    trials = [trial.settings | {"score": trial.score} for trial in search.trials]
    return Tuned(search.best.settings, search.best.score, trials)


def _mean_over_folds(
    folds: Sequence[Fold], objective: Objective, settings: dict[str, Any], fits: Sequence[Fit]
) -> float:
    by_fold = map(objective.score, folds, [fit.scorer for fit in fits])
    return fmean([score for score in by_fold if score is not None] or [0.0])


def expected_trials(grids: SearchSpace) -> int:
    """Return the number of trials in the first round, which has most of them."""
    return 1 + sum(len(grid) - 1 for grid in grids.values())


@dataclass
class _Search:
    """The best settings so far, and all that have been tried."""

    method: Method
    first_settings: dict[str, Any]
    folds: Sequence[Fold]
    score: Callable[[dict[str, Any], Sequence[Fit]], float]
    least_gain: float
    store: FitStore
    on_trial: Callable[[], Any]
    most_setbacks: int | None

    def __post_init__(self) -> None:
        self.trials: list[_Trial] = []
        self.best = self._trial(self.first_settings, starts=None)

    def climb(self, name: str, grid: Sequence[Any], patience: int | None) -> None:
        """Try the values after the best one so far. Each fit starts from the one before it."""
        latest = self.best
        least_gain = self.least_gain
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
        self.trials.append(_Trial(settings, models, self.score(settings, fits)))
        self.on_trial()
        return self.trials[-1]
