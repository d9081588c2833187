"""A coordinate search: one setting after another goes along its ladder, or list of values."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from advgame.evaluation.objective import Objective
from advgame.evaluation.problem import Fold, Method
from advgame.files import write_json
from advgame.filter.scorers import Scorer
from advgame.workers import Workers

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


@dataclass(frozen=True)
class TrialLog:
    """A file of one method's finished trials, for the data and settings with that `digest`."""

    path: Path
    digest: str

    def read(self) -> list[dict[str, Any]]:
        """It only saves time, so a file that does not fit counts as empty."""
        try:
            content = json.loads(self.path.read_bytes())
            return content["trials"] if content["digest"] == self.digest else []
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return []

    def write(self, trials: list[dict[str, Any]]) -> None:
        write_json(self.path, {"digest": self.digest, "trials": trials})


def tune(
    method: Method,
    folds: Sequence[Fold],
    objective: Objective,
    workers: Workers,
    log: TrialLog | None = None,
    on_trial: Callable[[], Any] = lambda: None,
    most_setbacks: int | None = None,
) -> Tuned:
    """From the method's present settings, move each open one to its best rung, in turns.

    With `most_setbacks`, a direction is also given up once so many rungs score below the best one.
    """
    if not method.ladders():
        return Tuned(method.settings(), score=None, trials=[])
    search = _Search(method, folds, objective, workers, log, on_trial, most_setbacks)
    for patience in PATIENCE:
        for name, ladder in method.ladders().items():
            search.climb(name, ladder, patience)
            search.climb(name, ladder[::-1], patience)
    return Tuned(search.best.settings, search.best.score, search.trials)


def expected_trials(method: Method) -> int:
    """Return the number of trials in the first round, which has most of them."""
    return 1 + sum(len(ladder) - 1 for ladder in method.ladders().values())


def _fit_and_score(
    method: Method, objective: Objective, fold: Fold, start: Scorer | None
) -> tuple[Scorer, float | None]:
    model = method.train(fold.problem, start)
    return model, objective.score(fold, model)


@dataclass
class _Search:
    """The best settings so far, and all that have been tried."""

    method: Method
    folds: Sequence[Fold]
    objective: Objective
    workers: Workers
    log: TrialLog | None
    on_trial: Callable[[], Any]
    most_setbacks: int | None

    def __post_init__(self) -> None:
        self.trials: list[dict[str, Any]] = []
        self.logged = [] if self.log is None else self.log.read()
        self.best = self._try(self.method.settings(), starts=[None] * len(self.folds))

    def climb(self, name: str, ladder: Sequence[Any], patience: int | None) -> None:
        """Try the rungs after the best one so far. Each fit starts from the one before it."""
        latest = self.best
        least_gain = self.objective.least_gain
        scores_since_best: list[float] = []
        for value in ladder[ladder.index(self.best.settings[name]) + 1 :]:
            settings = self.best.settings | {name: value}
            score = _score_in(self.trials, settings)
            if score is None:
                latest = self._try(settings, latest.models)
                score = latest.score
                if score > self.best.score + least_gain:
                    self.best = latest
                    scores_since_best.clear()
                    continue
            scores_since_best.append(score)
            n_setbacks = sum(each < self.best.score - least_gain for each in scores_since_best)
            if len(scores_since_best) == patience or n_setbacks == self.most_setbacks:
                return

    def _try(self, settings: dict[str, Any], starts: Sequence[Scorer | None]) -> _Trial:
        score = _score_in(self.logged, settings)
        trial = self._run(settings, starts) if score is None else _Trial(settings, starts, score)
        self.trials.append(settings | {"score": trial.score})
        if self.log is not None and score is None:
            self.log.write(self.trials)
        self.on_trial()
        return trial

    def _run(self, settings: dict[str, Any], starts: Sequence[Scorer | None]) -> _Trial:
        method = self.method.with_settings(settings)
        fit = partial(_fit_and_score, method, self.objective)
        results = list(self.workers.last_first(fit, list(zip(self.folds, starts, strict=True))))
        scores = [score for _, score in results if score is not None]
        return _Trial(settings, [model for model, _ in results], fmean(scores or [0.0]))


def _score_in(trials: list[dict[str, Any]], settings: dict[str, Any]) -> float | None:
    return next((t["score"] for t in trials if t == settings | {"score": t["score"]}), None)
