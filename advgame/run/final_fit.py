"""The fit of the saved model: under Lightning, with the run's checkpoint, log and callbacks."""

from advgame.methods.game import GameFit, GameMethod
from advgame.methods.trees.method import TreeMethod
from advgame.run.prepare import Prepared
from advgame.run.store import FitStore
from advgame.run.validation import Validation
from advgame.training.trainer import RunTrainer


def fit_with_trainer(
    method: GameMethod, prepared: Prepared, trainer: RunTrainer, store: FitStore
) -> GameFit:
    """Fit to the final rows. The fit that validates it along the way goes to the `store`."""
    folds = prepared.training.folds(store.workers)
    usable = [fold for fold in folds if fold.has_both_classes]
    fold = usable[-1] if usable else folds[0]
    every_epoch = trainer.has_users_callbacks
    if usable and not every_epoch and store.has(method.for_folds(), fold.problem):
        fold = usable[0]  # its fit then serves the curves alone, and this one has the fewest rows
    fitting = method.for_trainer(prepared.final.problem, fold)
    callbacks = []
    # The curves would cost a second fit, which calibration has no use for.
    is_spared = isinstance(method, TreeMethod) and prepared.objective.threshold is not None
    if usable and (every_epoch or not is_spared):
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
