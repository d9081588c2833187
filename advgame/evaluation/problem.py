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
from advgame.threats.threat import ThreatModel


@dataclass(frozen=True)
class Problem:
    """All that one fit needs. The encoder comes from these rows alone.

    The last `n_corrections` rows weigh whatever it takes to get them right as they are.
    """

    encoder: Encoder
    x: Any
    y: np.ndarray
    learner_costs: np.ndarray
    adversary_costs: np.ndarray
    attacks: AttackSuite
    n_corrections: int = 0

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
            own_rows, other_rows = (each.is_ordinary & (each.y == label) for each in (self, other))
            if costs[own_rows].sum() > 0:
                costs[own_rows] *= other.learner_costs[other_rows].sum() / costs[own_rows].sum()
        return replace(self, learner_costs=costs)


@dataclass(frozen=True)
class Fold:
    """A problem, and the features of the rows that validate it."""

    problem: Problem
    positives: FeatureViews
    negatives: FeatureViews

    @property
    def has_both_classes(self) -> bool:
        return len(self.positives) > 0 and len(self.negatives) > 0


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
        if self.validation is not None:
            views = self.encoder.transform_views(self.validation.records)
            y = self.validation.labels
            return [Fold(self.problem, positives=views.rows(y), negatives=views.rows(~y))]
        ordinary, corrections = np.split(
            np.arange(len(self.data)), [len(self.data) - self.n_corrections]
        )
        splits = folds(self.data.rows(ordinary) if self.n_corrections else self.data, self.seed)
        groups = self.data.records.groups
        made = []
        for split in splits:
            is_validated = np.isin(groups[corrections], groups[split.test])  # as a training row
            made.append(self._fold(np.append(split.train, corrections[~is_validated]), split.test))
        if not any(len(fold.negatives) for fold in made):
            raise InputError("there are too few distinct training rows to choose a threshold")
        return made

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
        training_rows = self.data.rows(train)
        try:
            encoder = self._encoder(training_rows.records)
        except InputError:  # so few rows that no word occurs twice
            encoder = self.encoder
        views = encoder.transform_views(self.data.records.rows(test))
        y = self.data.labels[test]
        problem = self._problem(
            training_rows, encoder, (train >= len(self.data) - self.n_corrections).sum()
        )
        return Fold(problem, positives=views.rows(y), negatives=views.rows(~y))

    def _problem(self, data: Dataset, encoder: Encoder, n_corrections: int) -> Problem:
        return Problem(
            encoder=encoder,
            x=encoder.transform(data.records),
            y=data.labels,
            learner_costs=self.costs.learner_factors(data),
            adversary_costs=self.costs.adversary_factors(data),
            attacks=self.threat.attacks(encoder),
            n_corrections=n_corrections,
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
