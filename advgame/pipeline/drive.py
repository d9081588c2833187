"""The fit of the saved model: under Lightning, with the run's checkpoint, log and callbacks."""

from dataclasses import asdict

from advgame.errors import InputError
from advgame.evaluation.curves import Curves
from advgame.game.game import Game
from advgame.pipeline.minibatch_recipe import MinibatchRecipe
from advgame.pipeline.prepare import Prepared
from advgame.pipeline.recipe import Fitted, FullBatchRecipe, Recipe
from advgame.pipeline.side_fits import SideFits, SideModels, StandIn
from advgame.training.module import GameModule
from advgame.training.trainer import RunTrainer
from advgame.training.validation import Validation
from advgame.tree_game.game import TreeGame
from advgame.workers import Workers


def drive(
    recipe: Recipe, prepared: Prepared, trainer: RunTrainer, workers: Workers
) -> tuple[Fitted, SideModels]:
    """Return the fit, and if it has succeeded, the models for its threshold and its test."""
    if isinstance(recipe, MinibatchRecipe):
        return _on_minibatches(recipe, prepared, trainer), SideModels([])
    assert isinstance(recipe, FullBatchRecipe)
    problem = prepared.final.problem
    game = recipe.build(problem)
    is_certified = isinstance(game, Game) and game.is_exact and not game.kind.has_leader
    side_fits = SideFits(recipe, prepared, workers, is_certified)
    fitted = _on_all_rows(recipe, game, prepared, trainer, side_fits.stand_in)
    return fitted, side_fits.models(fitted.result) if fitted.result.succeeded else SideModels([])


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


def _on_all_rows(
    recipe: FullBatchRecipe,
    game: Game | TreeGame,
    prepared: Prepared,
    trainer: RunTrainer,
    stand_in: StandIn,
) -> Fitted:
    callbacks = []
    if stand_in.fold.has_both_classes:
        curves = Curves(stand_in.fold, prepared.objective)
        callbacks.append(Validation(curves, stand_in.model_after, trainer.has_users_callbacks))
    module = GameModule(game, **asdict(recipe.options))
    trainer.fit(module, callbacks)
    if module.result is None:
        raise InputError("trainer: its limits leave no step to take")
    return Fitted(recipe.scorer(module.course, prepared.final.problem), module.course.result)
