"""The fits beside that of the saved model: the tested one, and the folds' for both thresholds."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from advgame.evaluation.calibration import fold_problems
from advgame.evaluation.problem import Fold, Problem
from advgame.filter.scorers import Scorer
from advgame.pipeline.calibrate import for_folds, with_steps_taken
from advgame.pipeline.prepare import Prepared
from advgame.pipeline.recipe import Fitted, FullBatchRecipe
from advgame.progress import progress
from advgame.solvers.result import Result
from advgame.workers import Workers


@dataclass(frozen=True)
class SideModels:
    """`tested` is None, and has no folds, if the saved model is the tested one."""

    saved_folds: list[Scorer]
    tested: Fitted | None
    tested_folds: list[Scorer]


NO_SIDE_MODELS = SideModels([], None, [])


class StandIn:
    """A fold's fit that keeps step with the saved model's, which leaves no rows unseen."""

    def __init__(self, recipe: FullBatchRecipe, fold: Fold, problem: Problem) -> None:
        self.recipe = recipe
        self.fold = fold
        self.problem = problem
        self.course = recipe.course(problem)
        self.course.start(rank=0, n_ranks=1, device=torch.device("cpu"))
        self.n_steps = 0

    def model_after(self, n_steps: int | None) -> Scorer:
        """Take up to so many steps in all, or go to the end."""
        while not self.course.ended and (n_steps is None or self.n_steps < n_steps):
            self.course.step()
            self.n_steps += 1
        return self.recipe.scorer(self.course, self.problem)


class SideFits:
    """They begin before the saved model's fit has ended, on the guess that it ends as usual."""

    def __init__(
        self, recipe: FullBatchRecipe, prepared: Prepared, workers: Workers, is_certified: bool
    ) -> None:
        self.recipe = recipe
        self.prepared = prepared
        self.workers = workers
        self.is_certified = is_certified
        self.is_refitted = prepared.final is not prepared.training
        prepared.training.encode_folds_(workers)
        prepared.final.encode_folds_(workers)
        training = prepared.training.encoded
        fold_recipe = for_folds(recipe, is_certified)
        problems = fold_problems(training)
        usable = [place for place, fold in enumerate(training.folds) if fold.has_both_classes]
        self._stand_ins_place = max(usable, default=0)

        tasks = [(recipe, training.problem)] if self.is_refitted else []
        if self.is_refitted:
            tasks += [(fold_recipe, each) for each in fold_problems(prepared.final.encoded)[::-1]]
        watched = problems.pop(self._stand_ins_place)
        tasks += [(fold_recipe, each) for each in problems[::-1]]  # the largest first
        self._n_tasks = len(tasks)
        self._results: Iterator[Fitted] = workers.map(FullBatchRecipe.fit_without_strategy, tasks)
        self.stand_in = StandIn(fold_recipe, training.folds[self._stand_ins_place], watched)

    def models(self, result: Result) -> SideModels:
        """Wait for the models that are trained as the saved one was, which had that `result`."""
        recipe = with_steps_taken(self.recipe, result)
        is_certified = result.certificate.converged
        usual_limit = self.stand_in.course.max_steps
        has_usual_limit = recipe.options.max_steps in (self.recipe.options.max_steps, usual_limit)
        if is_certified != self.is_certified or not has_usual_limit:
            self.workers.stop_()
            return SideFits(recipe, self.prepared, self.workers, is_certified)._collected()
        return self._collected()

    def _collected(self) -> SideModels:
        watched = self.stand_in.model_after(None)
        fits = list(progress(self._results, "Fitting for the threshold", "fits", self._n_tasks))
        n_others = len(self.prepared.training.folds) - 1
        smallest_first = [fit.scorer for fit in reversed(fits)]
        training_folds = smallest_first[:n_others]
        training_folds.insert(self._stand_ins_place, watched)
        if not self.is_refitted:
            return SideModels(training_folds, None, [])
        return SideModels(smallest_first[n_others:-1], fits[0], training_folds)
