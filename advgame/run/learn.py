"""Adds corrected messages to a run, and solves its game again."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import torch

from advgame.data.corrections import WEIGHT, corrected, read_corrections, with_newer
from advgame.data.dataset import Dataset
from advgame.data.encoder import EncodedRows, Encoder
from advgame.data.options import RunLog
from advgame.data.split import check_distinct_rows
from advgame.data.stored_texts import read_shards, read_texts, texts_bytes
from advgame.errors import InputError
from advgame.filter.file import load, locate, model_bytes
from advgame.filter.members.linear import LinearScorer
from advgame.filter.members.scorer import Scorer
from advgame.filter.model import Filter
from advgame.methods.game import GameFit, GameMethod
from advgame.methods.method import Fit
from advgame.methods.plain import PlainMethod
from advgame.methods.problem import TrainingSet
from advgame.run.calibrate import make_filter
from advgame.run.choose import choose_method, choose_shares
from advgame.run.config import Config
from advgame.run.config_file import read_config
from advgame.run.folder import Folder
from advgame.run.learn_history import replace_model, taking_turns
from advgame.run.objective import Objective
from advgame.run.store import FitStore
from advgame.run.threads import few_threads
from advgame.system.workers import Workers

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
        shortfall: Why the solve fell short, if it did. The run is then as it was.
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
    """Add corrected messages to a run, as `advgame learn` does. A call that fails changes nothing.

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
    log = RunLog()
    corrections = read_corrections(list(map(str, spam)), list(map(str, ham)), schema, log)
    log.say(f"Read {corrections.describe()}")
    with taking_turns(folder), torch.random.fork_rng(devices=[]):
        n_new = len(corrections)
        if folder.corrections.exists():
            corrections = with_newer(read_texts(folder.corrections, schema), corrections)
        return _solve_again(folder, load(folder.model, learner), corrections, n_new)


def _solve_again(folder: Folder, old: Filter, corrections: Dataset, n_new: int) -> Learnt:
    """Weigh up the corrections that come out wrong. The last `n_new` are this call's."""
    config = read_config(folder.config).config
    data = corrected(read_shards(folder.messages_of, old.schema), corrections)
    game = _CorrectedGame(data, len(corrections), config, old)
    with few_threads(game.workers):
        game.workers.warm_up(GameMethod.fit)
        model = game.roughly_mended(old)
        fit = game.fit(game.method, start=model)
        if fit.result.succeeded:
            model = game.calibrated(fit)
        while fit.result.succeeded and game.raise_weights(model, margin=0):  # the threshold moved
            fit = game.fit(game.method, start=model)
            model = _with_fit(model, fit)
    game.workers.stop()
    if not fit.result.succeeded:
        return Learnt(old, len(corrections) - n_new, [], shortfall=fit.result.reason)

    trained_kinds = {member.kind for member in fit.members}
    users_members = [member for member in old.members if member.kind not in trained_kinds]
    trained = [member for member in model.members if member.kind in trained_kinds]
    model = replace(model, members=[*trained, *users_members])
    weighted = replace(corrections, extras=corrections.extras | {WEIGHT: game.weights})
    replace_model(folder, model_bytes(model), texts_bytes(weighted))
    spam = EncodedRows(data.records.rows(data.labels & game.training.problem.is_ordinary))
    recalls = tuple(float((each.score(spam) > each.threshold).mean()) for each in (old, model))
    stubborn = corrections.ids[-n_new:][game.is_wrong(model, margin=0)[-n_new:]].tolist()
    return Learnt(model, len(corrections), stubborn, recalls)


class _CorrectedGame:
    """A run's game on `data`, whose last rows are the corrections."""

    def __init__(self, data: Dataset, n_corrections: int, config: Config, old: Filter) -> None:
        self.corrections = data.rows(np.arange(len(data) - n_corrections, len(data)))
        self.weights = data.extras[WEIGHT][-n_corrections:]  # a view, so that changes reach `data`
        method = choose_method(config, old.encoder, len(data))
        if method.uses_minibatches:
            raise InputError("learn solves a game again: for a run on minibatches, train again")
        threshold = old.threshold if old.has_own_threshold else config.threshold
        self.objective = Objective(
            config.tuning.objective, old.record.target_fpr, config.tuning.budgets, threshold
        )
        self.shares = choose_shares(config, method, old.encoder).with_settings(old.record.settings)
        self.training = TrainingSet(
            data,
            config.costs,
            method.threat,
            config.seed,
            keeps_texts=self.shares.plain_share > 0,
            n_corrections=n_corrections,
        )
        self.has_known_words = self.training.problem.x[-n_corrections:].sum(axis=1) > 0
        # Otherwise the run could learn from no later corrections.
        check_distinct_rows(data.rows(self.training.problem.is_ordinary))
        self.method = method.with_settings(old.record.settings).checked(self.training.problem)
        self.workers = Workers.for_jobs(config.jobs if method.is_portable else 1)
        self.workers.expect(FOLD_SECONDS_PER_WORD * data.records.words.presence.nnz)

    def is_wrong(self, model: Filter, margin: float) -> np.ndarray:
        lead = model.score(EncodedRows(self.corrections.records)) - model.threshold
        return np.where(self.corrections.labels, lead <= margin, lead > -margin)

    def raise_weights(self, model: Filter, margin: float) -> bool:
        """Raise the weights that might still put a correction right, and say if there are any."""
        is_raised = (
            self.is_wrong(model, margin) & (self.weights < MAX_WEIGHT) & self.has_known_words
        )
        self.weights[is_raised] = WEIGHT_FACTOR * self.weights[is_raised].clip(min=1)
        return bool(is_raised.any())

    def fit(self, method: GameMethod, start: Filter) -> GameFit:
        training = self.training
        costs = training.costs.learner_factors(training.data)
        correction_costs = costs[-len(self.corrections) :]
        correction_costs[~self.has_known_words] = 0  # they would move only the bias
        problem = replace(training.problem, learner_costs=costs)
        fit = method.fit(problem, _carried_over(start, training.encoder))
        plain = PlainMethod().fit(problem).members if self.shares.plain_share else []
        return replace(fit, members=[*fit.members, *plain])

    def roughly_mended(self, model: Filter) -> Filter:
        """Find the weights by rough solves, at the model's threshold."""
        options = replace(self.method.options, solver="auto", tol=ROUGH_TOL)
        while self.raise_weights(model, ROUGH_MARGIN):
            model = _with_fit(model, self.fit(replace(self.method, options=options), start=model))
        return model

    def calibrated(self, fit: GameFit) -> Filter:
        method = self.method.limited_like(fit.result)
        store = FitStore(self.workers)
        if self.shares.plain_share:  # it has been fitted with the corrections' latest weights
            *robust, plain = fit.members
            store.keep(PlainMethod(), self.training.problem, Fit([plain]))
            fit = replace(fit, members=robust)
        return make_filter(method, fit, self.shares, self.training, self.objective, store).filter


def _with_fit(model: Filter, fit: GameFit) -> Filter:
    """Keep a model's threshold and the alignment of its members, for a fit that is close to it."""
    trained = {member.kind: member for member in fit.members}
    members = [
        replace(
            trained[old.kind],
            share=old.share,
            scale=old.scale,
            offset=old.offset,
            document_doubt=old.document_doubt,
        )
        for old in model.members
        if old.kind in trained
    ]
    return replace(model, members=members, certificate=asdict(fit.result.certificate))


def _carried_over(model: Filter, encoder: Encoder) -> Scorer | None:
    """Return a linear model's weights for another vocabulary, in which new words start at 0."""
    if not model.scorer.is_linear:
        return None
    weight_of = dict(zip(model.encoder.vocabulary, model.scorer.slopes, strict=True))
    weights = [weight_of.get(word, 0.0) for word in encoder.vocabulary]
    return LinearScorer.of(encoder, np.append(weights, model.scorer.tensors["bias"]))
