"""Makes a filter of a fit: the folds' models score held-out rows, which calibrate it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from advgame.data.dataset import evenly_spaced
from advgame.filter.calibration import (
    Calibration,
    Scores,
    calibrate,
    doubting_documents,
    highest,
    outlying_folds,
)
from advgame.filter.members.member import Member
from advgame.filter.model import Filter
from advgame.filter.operating_points import OperatingPoints
from advgame.filter.record import TrainingRecord
from advgame.methods.game import GameFit, GameMethod
from advgame.methods.method import Fit, Method
from advgame.methods.plain import PlainMethod
from advgame.methods.problem import EncodedSet, Fold, Problem, TrainingSet
from advgame.methods.trees.method import TreeMethod
from advgame.run.objective import Objective
from advgame.run.prepare import Prepared
from advgame.run.shares import Shares
from advgame.run.store import FitStore
from advgame.system.workers import Workers

PROGRESS_TITLE = "Fitting for the threshold"
MAX_SEEN_LEGITIMATE = 100_000
MAX_SEEN_POSITIVES = 10_000


@dataclass(frozen=True)
class Calibrated:
    """A filter, the members' scores of its validation rows, and what a user should be told."""

    filter: Filter
    held_out: Scores
    warnings: list[str]


def make_filter(
    method: GameMethod,
    fit: GameFit,
    shares: Shares,
    training: TrainingSet,
    objective: Objective,
    store: FitStore,
) -> Calibrated:
    """Calibrate what `method` has fitted to `training`, with any plain member beside it."""
    if objective.threshold is not None and _needs_no_folds(method, fit, shares, training, store):
        nothing = np.zeros((1, 0))
        held_out = Scores(nothing, nothing)
        calibration = Calibration(fit.members, objective.threshold, OperatingPoints(), [])
    else:
        rows = training.encoded(store.workers)
        calibration, held_out = calibrate_fit(
            method, fit, rows, objective.target_fpr, store, shares
        )
    if objective.threshold is not None:
        calibration = replace(calibration, threshold=objective.threshold, warnings=[])
    days = training.data.days
    record = TrainingRecord(
        learner=method.learner.export(),
        threat=method.threat.export(),
        settings=method.settings() | shares.settings(),
        assumed=method.describe(training.encoder),
        costs=asdict(training.costs),
        tuning={"objective": objective.name, "budgets": objective.budgets},
        target_fpr=objective.target_fpr,
        rows=training.data.describe(),
        held_out_recall=_recall(calibration, held_out),
        last_date=str(days.max()) if len(days) else None,
    )
    model = Filter(
        schema=training.data.schema,
        members=calibration.members,
        threshold=calibration.threshold,
        certificate=asdict(fit.result.certificate),
        record=record,
        operating_points=calibration.operating_points,
    )
    return Calibrated(model, held_out, calibration.warnings)


def prefetch_for_calibration(
    method: GameMethod,
    shares: Shares,
    prepared: Prepared,
    store: FitStore,
    but_for: Problem | None = None,
) -> None:
    """Begin the fits that `make_filter` will need, while the saved model itself is being fitted."""
    if prepared.objective.threshold is not None:
        return
    problems = [fold.problem for fold in prepared.final.folds(store.workers)]
    store.prefetch(method.for_folds(), [each for each in problems if each is not but_for])
    if shares.plain_share:
        store.prefetch(PlainMethod(), [*problems, prepared.final.problem])


def _recall(calibration: Calibration, held_out: Scores) -> float | None:
    if not held_out.positives.size:
        return None
    scores = highest(calibration.members, held_out.positives)
    return round(float((scores > calibration.threshold).mean()), 3)


def _needs_no_folds(
    method: GameMethod, fit: Fit, shares: Shares, training: TrainingSet, store: FitStore
) -> bool:
    """Under a given threshold, trees alone need no folds. Those of tuning are used all the same."""
    if not isinstance(method, TreeMethod) or len(fit.members) > 1 or shares.plain_share:
        return False
    folds = training.folds(store.workers)
    return not all(store.has(method.for_folds(), fold.problem) for fold in folds)


def calibrate_fit(
    method: Method,
    fit: Fit,
    rows: EncodedSet,
    target_fpr: float,
    store: FitStore,
    shares: Shares | None = None,
) -> tuple[Calibration, Scores]:
    """Return the calibration of a method's `fit` to `rows`, and the held-out scores behind it.

    Dated rows are validated forward in time. A kind of legitimate row that first arrives in one
    period is new to that fold's model, but `fit` has learnt it. Such a period is scored again, by
    models that have seen half of it.
    """
    shares = shares or Shares()
    ranks = rows.problem.shard.ranks
    # The folds' are needed next, and are fitted side by side with it.
    *_, plain = plain_members(shares, [*(fold.problem for fold in rows.folds), rows.problem], store)
    members = shares.given_to([*fit.members, *plain])

    def held_out_scores(folds: Sequence[Fold]) -> list[Scores]:
        problems = [fold.problem for fold in folds]
        fits = store.get(method.for_folds(), problems, title=PROGRESS_TITLE)
        plain = plain_members(shares, problems, store)
        by_fold = [[*each.members, *others] for each, others in zip(fits, plain, strict=True)]
        tasks = [(members, *each) for each in zip(by_fold, folds, strict=True)]
        own_scores = store.workers.map_here(_stand_in_scores, tasks)
        return [Scores.joined(ranks.gathered(each)) for each in own_scores]

    by_fold = held_out_scores(rows.folds)
    periods = {place for place, fold in enumerate(rows.folds) if fold.halves}
    while outlying := [
        place for place in outlying_folds(members, by_fold, target_fpr) if place in periods
    ]:
        worst = outlying[0]
        periods.remove(worst)
        by_fold[worst] = Scores.joined(held_out_scores(rows.halves_of(rows.folds[worst])))

    held_out = Scores.joined(by_fold)
    labels = ranks.joined(rows.problem.y)
    seen = Scores.joined(ranks.gathered(_seen_scores(members, rows, store.workers)))
    encoder = rows.problem.encoder.with_suspicious_missing(fit.scorer.slopes)
    members = [replace(member, encoder=encoder) for member in members]
    n_documents = ranks.joined(rows.views.rows_with_documents())[~labels].sum()
    members = doubting_documents(members, held_out.legitimate, int(n_documents))
    return calibrate(members, held_out, seen, target_fpr), held_out


def _seen_scores(members: list[Member], rows: EncodedSet, workers: Workers) -> Scores:
    """Score the training rows, and no correction, since it may be wrong.

    Of the positive rows, calibration needs only the first member's scores.
    """
    problem = rows.problem
    legitimate, positives = (
        rows.views.rows(evenly_spaced(np.flatnonzero(problem.is_ordinary & (problem.y == y)), most))
        for y, most in ((False, MAX_SEEN_LEGITIMATE), (True, MAX_SEEN_POSITIVES))
    )
    by_member = workers.map_here(lambda member: member.scores(legitimate), zip(members))
    of_positives = members[0].scores(positives)
    return Scores(np.array(list(by_member)), of_positives[None])


def plain_members(
    shares: Shares, problems: Sequence[Problem], store: FitStore
) -> list[list[Member]]:
    """Return for each problem its plain members, if there are to be any."""
    if not shares.plain_share:
        return [[] for _ in problems]
    return [fit.members for fit in store.get(PlainMethod(), problems, title=PROGRESS_TITLE)]


def _stand_in_scores(members: list[Member], stand_ins: list[Member], fold: Fold) -> Scores:
    """Return `members` × a fold's rows, each scored by the stand-in of its kind.

    A small fold of a table may have no words, and so no member for them.
    """
    by_kind = {each.kind: fold.scores(each) for each in stand_ins}
    nothing = Scores(np.full(len(fold.negatives), -np.inf), np.full(len(fold.positives), -np.inf))
    scores = [by_kind.get(member.kind, nothing) for member in members]
    legitimate = np.array([each.legitimate for each in scores])
    return Scores(legitimate, np.array([each.positives for each in scores]))
