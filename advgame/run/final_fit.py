"""The fit of the saved model: under Lightning, with the run's checkpoint, log and callbacks."""

from advgame.methods.game import GameFit, GameMethod
from advgame.methods.problem import Fold
from advgame.methods.trees.method import TreeMethod
from advgame.run.calibrate import prefetch_for_calibration
from advgame.run.prepare import Prepared
from advgame.run.shares import Shares
from advgame.run.store import FitStore
from advgame.run.validation import Validation
from advgame.training.trainer import RunTrainer


def fit_with_trainer(
    method: GameMethod, shares: Shares, prepared: Prepared, trainer: RunTrainer, store: FitStore
) -> GameFit:
    """Fit to the final rows. The fit that validates it along the way goes to the `store`."""
    every_epoch = trainer.has_users_callbacks
    fold = _fold_for_curves(method, prepared, store, are_watched=every_epoch)
    prefetch_for_calibration(method, shares, prepared, store, but_for=fold.problem)
    fitting = method.for_trainer(prepared.final.problem, fold)
    callbacks = []
    # The curves would cost a second fit, which calibration has no use for.
    is_spared = isinstance(method, TreeMethod) and prepared.objective.threshold is not None
    if fold.has_both_classes and (every_epoch or not is_spared):
        callbacks.append(Validation(fold, prepared.objective, fitting.validation_fit, every_epoch))
    if method.uses_minibatches:  # a solver knows its own rows again
        trainer.checkpoints.expect(prepared.digest)
    trainer.fit(fitting.module, callbacks, fitting.limits, datamodule=fitting.datamodule)

    fit = fitting.finish(trainer.checkpoints.interrupted)
    if not fit.result.succeeded:
        return fit
    for_folds = method.limited_like(fit.result).for_folds()
    is_reusable = for_folds.identity() == method.for_folds().identity()
    if fold.problem is prepared.final.problem:  # the model itself has not seen the fold's rows
        store.keep(for_folds, fold.problem, fit)
    elif callbacks and is_reusable and not store.has(for_folds, fold.problem):
        store.keep(for_folds, fold.problem, fitting.validation_fit(None))
    return fit


def _fold_for_curves(
    method: GameMethod, prepared: Prepared, store: FitStore, are_watched: bool
) -> Fold:
    """Take a small fold if its fit would serve the curves alone, and no callback watches them."""
    is_thrifty = not (are_watched or method.uses_minibatches or prepared.ranks.size > 1)
    folds = (prepared.sample if is_thrifty else prepared.training).folds(store.workers)
    usable = [fold for fold in folds if fold.has_both_classes] or folds[:1]
    smallest, largest = usable[0], usable[-1]
    # Unless tuning has fitted the largest, calibration needs that fit anyway.
    is_tuned = store.has(method.for_folds(), largest.problem)
    return smallest if is_thrifty and is_tuned else largest
