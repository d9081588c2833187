"""Solves a run's game again, with its corrections, and judges the result."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress

import numpy as np

from advgame.data.corrections.correction import Correction
from advgame.data.corrections.rows import with_corrections
from advgame.data.dataset import Dataset
from advgame.data.encoder import EncodedRows, Encoder
from advgame.data.split import check_distinct_rows
from advgame.errors import InputError
from advgame.filter.members.linear import LinearScorer
from advgame.filter.members.scorer import Scorer
from advgame.filter.model import Filter
from advgame.methods.game import GameFit
from advgame.methods.plain import PlainMethod
from advgame.methods.problem import TrainingSet
from advgame.run.calibrate import make_filter, plain_members
from advgame.run.choose import choose_method, choose_shares
from advgame.run.config import Config
from advgame.run.doubt import doubted_rows, lightened
from advgame.run.objective import Objective
from advgame.run.store import FitStore
from advgame.run.threads import few_threads, workers_for
from advgame.system.workers import Workers

JUDGED_SPAM = 500  # of the run's own, on which the two models are compared
# A new model is clearly worse if it loses so much recall, beyond two standard errors.
MAX_LOSS = 0.03


@dataclass(frozen=True)
class Refit:
    """A new `model`, or else the `objection` to it.

    `recalls` are the old model's and the new one's, on the spam that the run was sure of.
    `doubted_keys` are those of the corrections that all other messages contradict.
    """

    model: Filter | None
    objection: str | None = None
    recalls: tuple[float, ...] = ()
    doubted_keys: tuple[str, ...] = ()


def refit(
    training: Dataset,
    corrections: Sequence[Correction],
    config: Config,
    old: Filter | None,
    recalibrates: bool,
) -> Refit:
    """Start from the `old` weights and settings. Its threshold stays, unless it `recalibrates`."""
    data, n_mistakes = with_corrections(training, corrections)
    ordinary = data.rows(np.arange(len(data) - n_mistakes))
    check_distinct_rows(ordinary)  # or the run could learn from no later corrections
    is_doubted = doubted_rows(data, n_mistakes)
    data = lightened(data, is_doubted)
    encoder = Encoder.fit(data.records) if old is None else old.encoder
    settings = {} if old is None else old.record.settings
    method = choose_method(config, encoder, len(data))
    if method.uses_minibatches:
        raise InputError("learn solves a game again: for a run on minibatches, train again")
    shares = choose_shares(config, method, encoder).with_settings(settings)
    rows = TrainingSet(
        data,
        config.costs,
        method.threat,
        config.seed,
        preprocessing=config.preprocessing,
        keeps_texts=shares.plain_share > 0,
        n_corrections=n_mistakes,
        # With fewer, a server's --fpr might no longer be supported.
        n_to_validate=0 if old is None else old.operating_points.n_validated,
    )
    method = method.with_settings(settings)
    with workers_for(method, Workers.for_jobs(config.jobs)) as workers, few_threads(workers):
        store = FitStore(workers)
        if shares.plain_share:
            store.prefetch(PlainMethod(), [rows.problem])
        method = method.checked(rows.problem)
        fit = method.fit(rows.problem, None if old is None else _start(old, rows.encoder))
        if not fit.result.succeeded:
            return Refit(None, f"the solve fell short: {fit.result.reason}")
        if old is None or recalibrates:
            method = method.limited_like(fit.result)
            objective = _objective(config, old)
            model = make_filter(method, fit, shares, rows, objective, store).filter
        else:
            [plain] = plain_members(shares, [rows.problem], store)
            model = _with_fit(old, replace(fit, members=[*fit.members, *plain]), data)
    if old is None:
        return Refit(model)
    mistakes = [each.key for each in corrections if each.was_mistake]
    doubted_keys = tuple(compress(mistakes, is_doubted[len(ordinary) :]))
    judged = _judged(old, _with_users_members(model, old), ordinary)
    return replace(judged, doubted_keys=doubted_keys)


def _objective(config: Config, old: Filter | None) -> Objective:
    threshold = old.threshold if old is not None and old.has_own_threshold else config.threshold
    target_fpr = config.target_fpr if old is None else old.record.target_fpr
    return Objective(config.tuning.objective, target_fpr, config.tuning.budgets, threshold)


def _judged(old: Filter, new: Filter, ordinary: Dataset) -> Refit:
    """Compare the recalls on held-out spam, and on the spam that both have been trained on."""
    spam = EncodedRows(ordinary.records.rows(ordinary.spread_positives(JUDGED_SPAM)))
    recalls = tuple(float(each.flagged_by_members(spam).mean()) for each in (old, new))
    held_out = (old.record.held_out_recall, new.record.held_out_recall)
    for title, (before, after) in (("held-out", held_out), ("the run's own", recalls)):
        if before is None or after is None:
            continue
        mean = (before + after) / 2
        noise = 2 * math.sqrt(2 * mean * (1 - mean) / ordinary.labels.sum())
        if after < before - MAX_LOSS - noise:
            objection = (
                f"the new model would catch {after:.1%} of {title} spam, where the present one "
                f"catches {before:.1%}. Some corrections may be wrong"
            )
            return Refit(None, objection, recalls)
    return Refit(new, recalls=recalls)


def _with_users_members(new: Filter, old: Filter) -> Filter:
    trained_kinds = {member.kind for member in new.members}
    own = [member for member in old.members if member.kind not in trained_kinds]
    return replace(new, members=[*new.members, *own])


def _with_fit(model: Filter, fit: GameFit, data: Dataset) -> Filter:
    """Keep a model's thresholds and the alignment of its members, for a fit that is close to it."""
    trained = {member.kind: member for member in fit.members}
    kept = ("share", "scale", "offset", "document_doubt")
    members = [
        replace(trained[old.kind], **{name: getattr(old, name) for name in kept})
        for old in model.members
        if old.kind in trained
    ]
    record = replace(model.record, rows=data.describe())
    return replace(
        model, members=members, certificate=asdict(fit.result.certificate), record=record
    )


def _start(model: Filter, encoder: Encoder) -> Scorer | None:
    """Return a linear model's weights for another vocabulary, in which new words start at 0."""
    if not model.scorer.is_linear:
        return None
    weight_of = dict(zip(model.encoder.vocabulary, model.scorer.slopes, strict=True))
    weights = [weight_of.get(word, 0.0) for word in encoder.vocabulary]
    return LinearScorer.of(encoder, np.append(weights, model.scorer.tensors["bias"]))
