"""Adds corrected messages to a run, and solves its game again."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import torch

from advgame.data.corrections import WEIGHT, corrected, read_corrections, with_newer
from advgame.data.dataset import Dataset
from advgame.data.encoder import Encoder
from advgame.data.options import Notes
from advgame.data.split import check_distinct_rows
from advgame.data.stored_texts import read_shares, read_texts, write_texts
from advgame.errors import InputError
from advgame.evaluation.calibration import fold_problems
from advgame.evaluation.objective import Objective
from advgame.evaluation.problem import TrainingSet
from advgame.filter.file import load, locate, save
from advgame.filter.model import Filter
from advgame.filter.scorers import LinearScorer, Scorer
from advgame.filter.text_scorer import TextScorer
from advgame.jobs.learn_history import keep_as_previous, taking_turns
from advgame.jobs.threads import few_threads
from advgame.pipeline.calibrate import for_folds, make_filter, with_steps_taken
from advgame.pipeline.choose import choose_recipe
from advgame.pipeline.recipe import Fitted, FullBatchRecipe, Recipe
from advgame.training.config_file import read_config
from advgame.training.folder import Folder
from advgame.training.schema import Config
from advgame.workers import Workers

# A correction whose verdict is wrong weighs this many times more in the next solve.
WEIGHT_FACTOR = 3.0
MAX_WEIGHT = WEIGHT_FACTOR**7
# While the weights are sought. The margin allows for the threshold, which is chosen afterwards.
ROUGH_TOL = 0.05
ROUGH_MARGIN = 0.2
FOLD_SECONDS_PER_WORD = 1e-5  # about what the folds take, for each word of each message


@dataclass(frozen=True)
class Learnt:
    """The new filter, and the number of the run's corrections.

    Attributes:
        stubborn: This call's messages that it still gets wrong.
        recalls: The old filter's and the new one's, on the spam that the run was first trained on.
        shortfall: Why the solve fell short, if it did. The filter is then the old one.
    """

    model: Filter
    n_corrections: int
    stubborn: list[str]
    recalls: tuple[float, ...] = ()
    shortfall: str | None = None


def learn(
    run: str | PathLike,
    spam: Sequence[str | PathLike] = (),
    ham: Sequence[str | PathLike] = (),
    learner: Any = None,
) -> Learnt:
    """Do what `advgame learn` does.

    Args:
        run: The folder of a run on mail or text.
        spam, ham: Lists of files or folders of messages.
        learner: As for `load`.
    """
    if isinstance(spam, str | PathLike) or isinstance(ham, str | PathLike) or not (spam or ham):
        raise InputError("give one or more paths of spam, of ham, or of both")
    folder = Folder(locate(run).parent)
    schema = load(folder.model, learner).schema
    if not schema.is_text:
        raise InputError("learn is for a run on mail or text: for a table, train again")
    if not (folder.config.is_file() and folder.messages.is_file()):
        raise InputError(
            f"{folder.path} lacks {folder.messages.name} or {folder.config.name}. A run of an "
            "earlier release gets the former from: advgame train resume=true "
            f"output_dir={folder.path}"
        )
    notes = Notes()
    corrections = read_corrections(list(map(str, spam)), list(map(str, ham)), schema, notes)
    notes.say(f"Read {corrections.describe()}")
    with taking_turns(folder), torch.random.fork_rng(devices=[]):
        n_new = len(corrections)
        if folder.corrections.exists():
            corrections = with_newer(read_texts(folder.corrections, schema), corrections)
        return _solve_again(folder, load(folder.model, learner), corrections, n_new)


def _solve_again(folder: Folder, old: Filter, corrections: Dataset, n_new: int) -> Learnt:
    """Weigh up the corrections that come out wrong. The last `n_new` are this call's."""
    config = read_config(folder.config).config
    data = corrected(read_shares(folder.messages_of, old.schema), corrections)
    game = _CorrectedGame(data, len(corrections), config, old)
    game.check()
    keep_as_previous(folder)
    write_texts(folder.corrections, corrections)  # now, so that no failure of the solve loses them
    with few_threads(game.workers):
        warming_up = game.workers.warm_up(Recipe.train)
        model = game.roughly_mended(old, ROUGH_MARGIN)
        list(warming_up)
        fitted, model = game.fit_and_calibrate(start=model)
        while fitted.result.succeeded and game.weigh_up_(model, margin=0):  # the threshold moved
            fitted = game.fit(game.recipe, start=model)
            model = game.with_scorer(model, fitted)
    if not fitted.result.succeeded:
        return Learnt(old, len(corrections), [], shortfall=fitted.result.reason)

    write_texts(
        folder.corrections, replace(corrections, extras=corrections.extras | {WEIGHT: game.weights})
    )
    save(model, folder.model)
    spam = data.records.rows(data.labels & game.training.problem.is_ordinary)
    recalls = tuple(float((each.score(spam) > each.threshold).mean()) for each in (old, model))
    stubborn = corrections.ids[-n_new:][game.is_wrong(model, margin=0)[-n_new:]].tolist()
    return Learnt(model, len(corrections), stubborn, recalls)


class _CorrectedGame:
    """A run's game on `data`, whose last rows are the corrections."""

    def __init__(self, data: Dataset, n_corrections: int, config: Config, old: Filter) -> None:
        self.corrections = data.rows(np.arange(len(data) - n_corrections, len(data)))
        self.weights = data.extras[WEIGHT][-n_corrections:]  # a view, so that changes reach `data`
        recipe = choose_recipe(config, old.encoder, len(data))
        if not isinstance(recipe, FullBatchRecipe):
            raise InputError("learn solves a game again: for a run on minibatches, train again")
        self.recipe = recipe.with_settings(old.record.settings)
        self.objective = Objective(
            config.tuning.objective, old.record.target_fpr, config.tuning.budgets, config.threshold
        )
        self.training = TrainingSet(
            data, config.costs, recipe.threat, config.seed, n_corrections=n_corrections
        )
        self.workers = Workers.for_jobs(config.jobs if recipe.is_portable else 1)
        self.workers.expect_(FOLD_SECONDS_PER_WORD * data.records.words.presence.nnz)

    def check(self) -> None:
        """Refuse corrections that would leave the run unable to learn from any later ones."""
        check_distinct_rows(self.training.data.rows(self.training.problem.is_ordinary))

    def is_wrong(self, model: Filter, margin: float) -> np.ndarray:
        lead = model.score(self.corrections.records) - model.threshold
        return np.where(self.corrections.labels, lead <= margin, lead > -margin)

    def weigh_up_(self, model: Filter, margin: float) -> bool:
        """Raise the weights that might still put a correction right, and say if there are any."""
        has_known_words = self.training.encoder.transform(self.corrections.records).sum(axis=1) > 0
        is_raised = self.is_wrong(model, margin) & (self.weights < MAX_WEIGHT) & has_known_words
        self.weights[is_raised] = WEIGHT_FACTOR * self.weights[is_raised].clip(min=1)
        return bool(is_raised.any())

    def fit(self, recipe: Recipe, start: Filter) -> Fitted:
        training = self.training
        problem = replace(
            training.problem, learner_costs=training.costs.learner_factors(training.data)
        )
        return recipe.fit(problem, _carried_over(start, training.encoder))

    def roughly_mended(self, model: Filter, margin: float) -> Filter:
        """Find the weights by rough solves, at the model's threshold."""
        rough = replace(
            self.recipe, options=replace(self.recipe.options, solver="auto", tol=ROUGH_TOL)
        )
        while self.weigh_up_(model, margin):
            model = self.with_scorer(model, self.fit(rough, start=model))
        return model

    def with_scorer(self, model: Filter, fitted: Fitted) -> Filter:
        """Keep a model's threshold and its passages' handicap, for a fit that is close to it."""
        scorer = fitted.scorer
        if isinstance(scorer, TextScorer):
            scorer = scorer.with_handicap(model.scorer.details["handicap"])
        certificate = asdict(fitted.result.certificate)
        return replace(model, encoder=self.training.encoder, scorer=scorer, certificate=certificate)

    def fit_and_calibrate(self, start: Filter) -> tuple[Fitted, Filter]:
        """The folds begin at once, on the guess that the fit is certified if `start` was."""
        guess = for_folds(self.recipe, bool(start.certificate.get("converged")))
        fold_models = self._fold_models(guess)
        fitted = self.fit(self.recipe, start)
        if not fitted.result.succeeded:
            self.workers.stop_()
            return fitted, start
        recipe = with_steps_taken(self.recipe, fitted.result)
        fold_recipe = for_folds(recipe, fitted.result.certificate.converged)
        if fold_recipe.options != guess.options:
            self.workers.stop_()
            fold_models = self._fold_models(fold_recipe)
        calibrated = make_filter(fitted, list(fold_models), recipe, self.training, self.objective)
        return fitted, calibrated.filter

    def _fold_models(self, recipe: Recipe) -> Iterator[Scorer]:
        """Begin the folds' fits."""
        self.training.encode_folds_(self.workers)
        problems = fold_problems(self.training)
        return self.workers.last_first(recipe.train, [(problem,) for problem in problems])


def _carried_over(model: Filter, encoder: Encoder) -> Scorer | None:
    """Return a linear model's weights for another vocabulary, in which new words start at 0."""
    if not isinstance(model.scorer, LinearScorer):
        return None
    weight_of = dict(zip(model.encoder.vocabulary, model.scorer.slopes, strict=True))
    weights = [weight_of.get(word, 0.0) for word in encoder.vocabulary]
    return LinearScorer.of(np.append(weights, model.scorer.tensors["bias"]))
