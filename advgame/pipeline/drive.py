"""The fit of the saved model: under Lightning, with the run's checkpoint, log and callbacks."""

from dataclasses import asdict

import torch

from advgame.errors import InputError
from advgame.evaluation.curves import Curves
from advgame.evaluation.problem import Problem
from advgame.filter.scorers import Scorer
from advgame.game.game import Game
from advgame.pipeline.calibrate import for_folds
from advgame.pipeline.minibatch_recipe import MinibatchRecipe
from advgame.pipeline.prepare import Prepared
from advgame.pipeline.recipe import Fitted, FullBatchRecipe, Recipe
from advgame.training.module import GameModule
from advgame.training.trainer import RunTrainer
from advgame.training.validation import Validation


def drive(recipe: Recipe, prepared: Prepared, trainer: RunTrainer) -> Fitted:
    if isinstance(recipe, MinibatchRecipe):
        return _on_minibatches(recipe, prepared, trainer)
    assert isinstance(recipe, FullBatchRecipe)
    return _on_all_rows(recipe, prepared, trainer)


def _on_minibatches(recipe: MinibatchRecipe, prepared: Prepared, trainer: RunTrainer) -> Fitted:
    [fold] = prepared.final.folds
    module, data = recipe.build(fold.problem, fold)
    validation = Validation(
        Curves(fold, prepared.objective),
        lambda _: recipe.scorer(module, fold.problem),
        every_epoch=trainer.has_users_callbacks,
    )
    trainer.checkpoints.expect_(prepared.digest)
    trainer.fit(module, [validation], recipe.batching.limits, datamodule=data)
    result = module.result(trainer.checkpoints.interrupted)
    return Fitted(recipe.scorer(module, fold.problem), result)


def _on_all_rows(recipe: FullBatchRecipe, prepared: Prepared, trainer: RunTrainer) -> Fitted:
    problem = prepared.final.problem
    game = recipe.build(problem)
    callbacks = []
    folds = [fold for fold in prepared.training.folds if fold.has_both_classes]
    if folds:
        is_certified = isinstance(game, Game) and game.is_exact and not game.kind.has_leader
        stand_in = _StandIn(
            for_folds(recipe, is_certified), folds[-1].problem.weighted_like(problem)
        )
        curves = Curves(folds[-1], prepared.objective)
        callbacks.append(Validation(curves, stand_in.model_after, trainer.has_users_callbacks))
    module = GameModule(game, **asdict(recipe.options))
    trainer.fit(module, callbacks)
    if module.result is None:
        raise InputError("trainer: its limits leave no step to take")
    return Fitted(recipe.scorer(module.course, problem), module.course.result)


class _StandIn:
    """A fold's fit that keeps step with the saved model's, which leaves no rows unseen."""

    def __init__(self, recipe: FullBatchRecipe, problem: Problem) -> None:
        self.recipe = recipe
        self.problem = problem
        self.course = recipe.course(problem)
        self.n_steps = 0

    def model_after(self, n_steps: int) -> Scorer:
        if self.n_steps == 0:
            self.course.start(rank=0, n_ranks=1, device=torch.device("cpu"))
        for _ in range(self.n_steps, n_steps):
            if not self.course.ended:
                self.course.step()
        self.n_steps = n_steps
        return self.recipe.scorer(self.course, self.problem)
