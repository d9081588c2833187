"""The fits beside that of the saved model: the tested one, and the folds' for both thresholds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch

from advgame.evaluation.calibration import fold_problems
from advgame.evaluation.problem import Fold, Problem
from advgame.filter.scorers import Scorer
from advgame.pipeline.calibrate import for_folds, with_steps_taken
from advgame.pipeline.prepare import Prepared
from advgame.pipeline.recipe import Fitted, FullBatchRecipe
from advgame.solvers.result import Result
from advgame.workers import Workers

PROGRESS_TITLE = "Fitting for the threshold and the test"


@dataclass(frozen=True)
class Tested:
    """The fit without the test rows, and the models of its folds."""

    fitted: Fitted
    folds: list[Scorer]


@dataclass(frozen=True)
class SideModels:
    """`wait_for_tested` gives None if the saved model is the tested one."""

    saved_folds: list[Scorer]
    wait_for_tested: Callable[[], Tested | None] = lambda: None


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
        training = prepared.training
        fold_recipe = for_folds(recipe, is_certified)
        self.is_refitted = prepared.final is not training
        training.encode_folds_(workers)
        prepared.final.encode_folds_(workers)
        usable = [place for place, fold in enumerate(training.folds) if fold.has_both_classes]
        self._stand_ins_place = max(usable, default=0)

        # The saved model's folds come first, so that it can be saved while the others go on.
        if self.is_refitted:
            self._final_fits = self._begun(fold_recipe, fold_problems(prepared.final))
            self._tested_fit = self._begun(recipe, [training.problem])
        problems = fold_problems(training)
        watched = problems.pop(self._stand_ins_place)
        self._training_fits = self._begun(fold_recipe, problems)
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

    def _begun(self, recipe: FullBatchRecipe, problems: list[Problem]) -> Iterator[Fitted]:
        tasks = [(problem,) for problem in problems]
        return self.workers.last_first(recipe.fit_without_strategy, tasks, PROGRESS_TITLE)

    def _collected(self) -> SideModels:
        if not self.is_refitted:
            return SideModels(self._training_folds())
        return SideModels([fit.scorer for fit in self._final_fits], self._tested)

    def _tested(self) -> Tested:
        [fitted] = self._tested_fit
        return Tested(fitted, self._training_folds())

    def _training_folds(self) -> list[Scorer]:
        watched = self.stand_in.model_after(None)
        models = [fit.scorer for fit in self._training_fits]
        models.insert(self._stand_ins_place, watched)
        return models
