"""Training rows as features, and their folds."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from advgame.attacks.attack import AttackSuite
from advgame.data.costs import Costs
from advgame.data.dataset import Dataset, Records
from advgame.data.encoder import Encoder
from advgame.data.split import folds
from advgame.data.views import FeatureViews
from advgame.errors import InputError
from advgame.filter.scorers import Scorer
from advgame.player_spec import Ladders
from advgame.team import EVERYTHING, Share
from advgame.threats.threat import ThreatModel
from advgame.workers import Workers


@dataclass(frozen=True)
class Problem:
    """All that one fit needs. The encoder comes from these rows alone.

    The last `n_corrections` rows weigh whatever it takes to get them right as they are. Where ranks
    share the rows, these are one rank's `share`.
    """

    encoder: Encoder
    x: Any
    y: np.ndarray
    learner_costs: np.ndarray
    adversary_costs: np.ndarray
    attacks: AttackSuite
    n_corrections: int = 0
    share: Share = EVERYTHING

    @cached_property
    def word_counts(self) -> np.ndarray:
        """The sum of the features of each of all rows."""
        return self.share.team.joined(self.x.sum(axis=1))

    @property
    def is_ordinary(self) -> np.ndarray:
        return np.arange(len(self.y)) < len(self.y) - self.n_corrections

    def weighted_like(self, other: "Problem") -> "Problem":
        """Return the problem with each class weighing as much in all as it does in `other`.

        Losses are summed, so more rows weigh more against λ+ and give larger scores. At equal
        weights a fit to some of the rows has the scale and the intercept of a fit to all.
        """
        costs = self.learner_costs.copy()
        for label in (True, False):
            own_weight = self._weight(label)
            if own_weight > 0:
                costs[self.is_ordinary & (self.y == label)] *= other._weight(label) / own_weight
        return replace(self, learner_costs=costs)

    def _weight(self, label: bool) -> float:
        costs = self.learner_costs[self.is_ordinary & (self.y == label)]
        return sum(self.share.team.gathered(costs.sum()))


@dataclass(frozen=True)
class Fold:
    """A problem, and the features of the rows that validate it."""

    problem: Problem
    positives: FeatureViews
    negatives: FeatureViews
    has_both_classes: bool = True

    def unordered(self) -> "Fold":
        return replace(
            self, positives=self.positives.unordered(), negatives=self.negatives.unordered()
        )


@dataclass(frozen=True)
class Encoded:
    """A `TrainingSet` as features alone, which is all that a worker needs of it."""

    problem: Problem
    folds: list[Fold]
    views: FeatureViews


class Scaling(Enum):
    """How a table's numbers become features."""

    ROBUST = auto()
    FORMAT_1 = auto()  # which compressed no tails, and clipped no values
    NONE = auto()  # for trees


@dataclass(frozen=True)
class TrainingSet:
    """Rows to train on, as one `problem` and as `folds`. Each is encoded when first needed.

    Attributes:
        n_corrections: The last rows. They were picked for being wrong, so they never validate.
        validation: Rows that are kept from training. They then make the only fold.
    """

    data: Dataset
    costs: Costs
    threat: ThreatModel
    seed: int = 0
    scaling: Scaling = Scaling.ROBUST
    n_corrections: int = 0
    validation: Dataset | None = None

    def holding_out(self) -> "TrainingSet":
        """Return the set without the rows of its last fold, which then validate it."""
        labels = self.data.labels
        splits = [s for s in folds(self.data, self.seed) if len(np.unique(labels[s.test])) == 2]
        if not splits:
            raise InputError("there are too few distinct training rows to validate a network on")
        train, test = splits[-1]
        return replace(self, data=self.data.rows(train), validation=self.data.rows(test))

    @cached_property
    def encoder(self) -> Encoder:
        return self._encoder(self.data.records)

    @cached_property
    def problem(self) -> Problem:
        return self._problem(self.data, self.encoder, self.n_corrections)

    @cached_property
    def views(self) -> FeatureViews:
        """The rows as a filter scores them."""
        return self.encoder.transform_views(self.data.records)

    @cached_property
    def folds(self) -> list[Fold]:
        return self._folds(Workers())

    @cached_property
    def encoded(self) -> Encoded:
        return Encoded(self.problem, self.folds, self.views)

    def encode_folds_(self, workers: Workers) -> None:
        """Have `folds` made side by side, unless they are there."""
        if "folds" not in vars(self):
            vars(self)["folds"] = self._folds(workers)

    def _folds(self, workers: Workers) -> list[Fold]:
        if self.validation is not None:
            return [self._validated(self.problem, self.validation)]
        labels = self.data.whole_labels
        ordinary, corrections = np.split(np.arange(len(labels)), [len(labels) - self.n_corrections])
        splits = folds(self.data.rows(ordinary) if self.n_corrections else self.data, self.seed)
        if all(labels[split.test].all() for split in splits):
            raise InputError("there are too few distinct training rows to choose a threshold")
        groups = self.data.records.groups
        tasks = []
        for train, test in splits:
            is_validated = np.isin(groups[corrections], groups[test])  # as a training row
            tasks.append((np.append(train, corrections[~is_validated]), test))
        without_caches = replace(self)
        return list(workers.last_first(without_caches._fold, tasks))

    def _encoder(self, records: Records) -> Encoder:
        if self.scaling is Scaling.FORMAT_1:
            return Encoder.fit(records, may_compress=False)
        encoder = replace(Encoder.fit(records), is_scaled=self.scaling is Scaling.ROBUST)
        return self.threat.guarding(encoder)

    @cached_property
    def scaled(self) -> "TrainingSet":
        """The same rows as a linear model needs them."""
        return replace(self, scaling=Scaling.ROBUST) if self.scaling is Scaling.NONE else self

    def _fold(self, train: np.ndarray, test: np.ndarray) -> Fold:
        training_rows = self.data.part(train)
        try:
            encoder = self._encoder(training_rows.records)
        except InputError:  # so few rows that no word occurs twice
            encoder = self.encoder
        n_corrections = (train >= len(self.data.whole_labels) - self.n_corrections).sum()
        problem = self._problem(training_rows, encoder, n_corrections)
        return self._validated(problem, self.data.part(test))

    def _validated(self, problem: Problem, rows: Dataset) -> Fold:
        views = problem.encoder.transform_views(rows.records)
        has_both_classes = len(np.unique(rows.whole_labels)) == 2
        return Fold(problem, views.rows(rows.labels), views.rows(~rows.labels), has_both_classes)

    def _problem(self, data: Dataset, encoder: Encoder, n_corrections: int) -> Problem:
        return Problem(
            encoder=encoder,
            x=encoder.transform(data.records),
            y=data.labels,
            learner_costs=self.costs.learner_factors(data),
            adversary_costs=self.costs.adversary_factors(data),
            attacks=self.threat.attacks(encoder),
            n_corrections=n_corrections,
            share=data.share,
        )


class Method(Protocol):
    """A way to train, with settings to tune: the game, or one of its baselines."""

    def settings(self) -> dict[str, Any]:
        """Return the present value of each setting."""

    def ladders(self) -> Ladders:
        """Return the ladders of the open settings."""

    def with_settings(self, settings: dict[str, Any]) -> Self:
        """Return the method with other values for some settings."""

    def train(self, problem: Problem, start: Scorer | None = None) -> Scorer:
        """Fit a model. `start` is an earlier one on the same features, which may save time."""
