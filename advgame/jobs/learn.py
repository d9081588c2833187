"""Adds corrected messages to a run, and solves its game again."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import torch
from filelock import FileLock

from advgame.data.corrections import WEIGHT, overridden, read_corrections
from advgame.data.dataset import Dataset
from advgame.data.encoder import Encoder
from advgame.data.options import Notes
from advgame.data.stored_texts import read_texts, write_texts
from advgame.errors import InputError
from advgame.evaluation.objective import Objective
from advgame.evaluation.problem import TrainingSet
from advgame.files import PRIVATE_MODE, write_bytes
from advgame.filter.file import load, locate, save
from advgame.filter.model import Filter
from advgame.filter.scorers import LinearScorer, Scorer
from advgame.pipeline.calibrate import make_filter, with_steps_taken
from advgame.pipeline.choose import choose_recipe
from advgame.pipeline.recipe import Fitted, Recipe
from advgame.training.config_file import read_config
from advgame.training.folder import Folder
from advgame.training.schema import Config

# A correction whose verdict is wrong weighs this many times more in the next solve.
WEIGHT_FACTOR = 3.0
MAX_WEIGHT = WEIGHT_FACTOR**7
ROUGH_TOL = 0.02  # while the weights are sought


@dataclass(frozen=True)
class Learnt:
    """The new filter, and the number of the run's corrections.

    `stubborn` names those that it still gets wrong. If the solve fell short, `shortfall` says why,
    and the filter is the old one. `recalls` are the old filter's and the new one's, on the spam
    that the run was first trained on.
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
    with FileLock(folder.lock, mode=PRIVATE_MODE), torch.random.fork_rng(devices=[]):
        if folder.corrections.exists():
            corrections = overridden(read_texts(folder.corrections, schema), corrections)
        write_texts(folder.corrections, corrections)  # now, so that no failure loses them
        return _solve_again(folder, load(folder.model, learner), corrections)


def _solve_again(folder: Folder, old: Filter, corrections: Dataset) -> Learnt:
    """Raise the weights of the corrections that come out wrong, until none does."""
    config = read_config(folder.config).config
    data = overridden(read_texts(folder.messages, old.schema), corrections)
    game = _CorrectedGame(data, len(corrections), config, old)
    model = old
    while True:
        while game.weigh_up_(model):
            model = game.rough_filter(model)
        fitted = game.fit(game.recipe, model)
        if not fitted.result.succeeded:
            return Learnt(old, len(corrections), [], shortfall=fitted.result.reason)
        recipe = with_steps_taken(game.recipe, fitted.result)
        model = make_filter(fitted, recipe, game.training, game.objective).filter
        if not game.could_mend(model).any():
            break

    write_texts(
        folder.corrections, replace(corrections, extras=corrections.extras | {WEIGHT: game.weights})
    )
    write_bytes(folder.previous_model, folder.model.read_bytes(), private=True)
    shutil.copymode(folder.model, folder.previous_model)
    save(model, folder.model)
    spam = data.records.rows(data.labels & game.training.problem.is_ordinary)
    recalls = tuple(float((each.score(spam) > each.threshold).mean()) for each in (old, model))
    stubborn = game.corrections.ids[game.is_wrong(model)].tolist()
    return Learnt(model, len(corrections), stubborn, recalls)


class _CorrectedGame:
    """A run's game on `data`, whose last rows are the corrections."""

    def __init__(self, data: Dataset, n_corrections: int, config: Config, old: Filter) -> None:
        self.corrections = data.rows(np.arange(len(data) - n_corrections, len(data)))
        self.weights = data.extras[WEIGHT][-n_corrections:]  # a view, so that changes reach `data`
        recipe = choose_recipe(config, old.encoder)
        self.recipe = recipe.with_settings(old.record.settings)
        self.objective = Objective(
            config.tuning.objective, old.record.target_fpr, config.tuning.budgets, config.threshold
        )
        self.training = TrainingSet(
            data, config.costs, recipe.threat, config.seed, n_corrections=n_corrections
        )

    def is_wrong(self, model: Filter) -> np.ndarray:
        return (model.score(self.corrections.records) > model.threshold) != self.corrections.labels

    def could_mend(self, model: Filter) -> np.ndarray:
        """Return the corrections that are wrong, and that more weight might still put right."""
        has_known_words = self.training.encoder.transform(self.corrections.records).sum(axis=1) > 0
        return self.is_wrong(model) & (self.weights < MAX_WEIGHT) & has_known_words

    def weigh_up_(self, model: Filter) -> bool:
        """Give more weight to those corrections, and return whether there are any."""
        is_raised = self.could_mend(model)
        self.weights[is_raised] *= WEIGHT_FACTOR
        if is_raised.any():
            self.training = replace(self.training)  # which forgets the old costs
        return bool(is_raised.any())

    def fit(self, recipe: Recipe, earlier: Filter) -> Fitted:
        return recipe.fit(self.training.problem, _carried_over(earlier, self.training.encoder))

    def rough_filter(self, earlier: Filter) -> Filter:
        """Solve roughly, and keep the threshold and the passages' handicap as they are."""
        options = replace(self.recipe.options, solver="auto", tol=ROUGH_TOL)
        scorer = self.fit(replace(self.recipe, options=options), earlier).scorer
        if "handicap" in scorer.details:
            scorer.details["handicap"] = earlier.scorer.details["handicap"]
        return replace(earlier, encoder=self.training.encoder, scorer=scorer)


def _carried_over(model: Filter, encoder: Encoder) -> Scorer | None:
    """Return a linear model's weights for another vocabulary, in which new words start at 0."""
    if not isinstance(model.scorer, LinearScorer):
        return None
    weight_of = dict(zip(model.encoder.vocabulary, model.scorer.slopes, strict=True))
    weights = [weight_of.get(word, 0.0) for word in encoder.vocabulary]
    return LinearScorer.of(np.append(weights, model.scorer.tensors["bias"]))
