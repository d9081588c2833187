"""Training rows as features, and their folds."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from advgame.attacks.attack import AttackSuite
from advgame.data.costs import Costs
from advgame.data.dataset import Dataset, Records
from advgame.data.encoder import Encoder
from advgame.data.preprocessing import Preprocessing
from advgame.data.split import Split, folds, halved
from advgame.data.tables.numbers import numbers_among
from advgame.data.views import FeatureViews
from advgame.errors import InputError
from advgame.filter.calibration import Scores
from advgame.filter.members.member import Member
from advgame.methods.threats.threat import ThreatModel
from advgame.system.process_group import EVERYTHING, Shard
from advgame.system.workers import Workers

MIN_INNER_SHARE = 0.7  # with fewer of the rows, a model is a poor stand-in for that of all
MAX_INNER_IMBALANCE = 0.1  # and so it is if the log-odds of the classes differ by more


@dataclass(frozen=True)
class Texts:
    """The likeliest view of each row, and whether it is the first of all rows with its text."""

    views: FeatureViews
    is_distinct: np.ndarray

    def rows(self, index: np.ndarray) -> "Texts":
        return Texts(self.views.rows(index), self.is_distinct[index])


@dataclass(frozen=True)
class Problem:
    """All that one fit needs. The encoder comes from these rows alone.

    Attributes:
        name: Tells these rows from all others of the run.
        has_word_order: Whether the rows that will be scored have passages.
        texts: Only if a plain member is to be trained.
        n_corrections: The last rows, which weigh whatever it takes to get them right as they are.
        shard: Where ranks share the rows, which of them these are.
    """

    name: str
    encoder: Encoder
    x: Any
    y: np.ndarray
    learner_costs: np.ndarray
    adversary_costs: np.ndarray
    attacks: AttackSuite
    has_word_order: bool = False
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    texts: Texts | None = None
    n_corrections: int = 0
    shard: Shard = EVERYTHING

    @cached_property
    def word_counts(self) -> np.ndarray:
        """The sum of the features of each of all rows."""
        return self.shard.ranks.joined(self.x.sum(axis=1))

    @property
    def is_ordinary(self) -> np.ndarray:
        return np.arange(len(self.y)) < len(self.y) - self.n_corrections

    def class_weights(self) -> np.ndarray:
        """Return the total cost of the negative and of the positive rows, less corrections."""
        totals = np.bincount(self.y, self.learner_costs * self.is_ordinary, minlength=2)
        return np.sum(self.shard.ranks.gathered(totals), axis=0)

    def weighted_to(self, class_weights: np.ndarray) -> "Problem":
        """Return the problem with other `class_weights`.

        Losses are summed, so more rows weigh more against λ+ and give larger scores. At equal
        weights a fit to some of the rows has the scale and the intercept of a fit to all.
        """
        weights = self.class_weights()
        factors = np.divide(class_weights, weights, out=np.ones(2), where=weights > 0)
        by_row = np.where(self.is_ordinary, factors[self.y.astype(int)], 1)
        return replace(self, learner_costs=self.learner_costs * by_row)

    def part(self, name: str, index: np.ndarray) -> "Problem":
        """Keep the rows that an index of all rows names, with the same features."""
        rows, shard = self.shard.part(index)
        texts = None if self.texts is None else self.texts.rows(rows)
        return replace(
            self,
            name=name,
            x=self.x[rows] if texts is None else texts.views.x,
            y=self.y[rows],
            learner_costs=self.learner_costs[rows],
            adversary_costs=self.adversary_costs[rows],
            texts=texts,
            n_corrections=int((~self.is_ordinary[rows]).sum()),
            shard=shard,
        )


@dataclass(frozen=True)
class Fold:
    """A problem, and the features of the rows that validate it.

    If those rows are a period, `halves` has two splits that each move half of them into training.
    """

    problem: Problem
    positives: FeatureViews
    negatives: FeatureViews
    has_both_classes: bool = True
    halves: tuple[Split, ...] = ()
    _scores: dict[Member, Scores] = field(default_factory=dict)

    def scores(self, member: Member) -> Scores:
        """Return a member's scores of the rows. Tuning and each calibration ask for the same."""
        if member not in self._scores:
            by_class = (
                member.scores(views) if len(views) else np.zeros(0)
                for views in (self.negatives, self.positives)
            )
            self._scores[member] = Scores(*by_class)
        return self._scores[member]

    def unordered(self) -> "Fold":
        return replace(
            self,
            problem=replace(self.problem, texts=None),
            positives=self.positives.unordered(),
            negatives=self.negatives.unordered(),
            _scores={},
        )


@dataclass(frozen=True)
class EncodedSet:
    """A `TrainingSet` as features alone, which is all that a worker needs of it."""

    problem: Problem
    folds: list[Fold]
    views: FeatureViews

    def halves_of(self, fold: Fold) -> list[Fold]:
        """Return the folds that validate on a period with models that have seen half of it.

        That half counts twice, so that what is new in the period weighs as much as in all rows.
        """
        whole = self.problem
        halves = []
        for number, split in enumerate(fold.halves):
            period = np.union1d(*(half.test for half in fold.halves))
            costs = whole.learner_costs.copy()
            costs[whole.shard.part(period)[0]] *= 2
            name = f"half {number} of {fold.problem.name}, within {whole.name}"
            problem = replace(whole, learner_costs=costs).part(name, split.train)
            rows, _ = whole.shard.part(split.test)
            positives = self.views.rows(rows[whole.y[rows]])
            negatives = self.views.rows(rows[~whole.y[rows]])
            halves.append(Fold(problem.weighted_to(whole.class_weights()), positives, negatives))
        return halves


@dataclass(frozen=True)
class TrainingSet:
    """Rows to train on, as one `problem` and as `folds`. Each is encoded when first needed.

    Attributes:
        name: Tells these rows from all others of the run.
        listed: The categories that the user has named, which may hold identifiers.
        keeps_texts: Whether its problems have `texts`.
        n_corrections: The last rows. They were picked for being wrong, so they never validate.
        n_to_validate: The legitimate rows that the folds should validate at least.
        validation: Rows that are kept from training. They then make the only fold.
        weight: A factor on the learner's cost of every row.
        inner: The set of most of these rows, and where its rows and the others are among these.
    """

    data: Dataset
    costs: Costs
    threat: ThreatModel
    seed: int = 0
    name: str = "training"
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    listed: frozenset[str] = frozenset()
    is_scaled: bool = True
    keeps_texts: bool = False
    n_corrections: int = 0
    n_to_validate: int = 0
    validation: Dataset | None = None
    weight: float = 1.0
    inner: "tuple[TrainingSet, Split] | None" = None

    def within(self, data: Dataset, split: Split) -> tuple["TrainingSet", "TrainingSet"]:
        """Return this set, which has the rows `split.train` of `data`, and the set of all.

        If this one has most rows, they weigh as much as all. If it also has the same mix of
        classes, its fits validate that one too. No other row's label may change this set.
        """
        whole = replace(self, data=data, name="final")
        share = len(split.train) / len(data.whole_labels)
        if share < MIN_INNER_SHARE:
            return self, whole
        inner = replace(self, weight=1 / share)
        if abs(inner._log_odds() - whole._log_odds()) > MAX_INNER_IMBALANCE:
            return inner, whole
        return inner, replace(whole, inner=(inner, split))

    def _log_odds(self) -> float:
        totals = np.bincount(self.data.labels, self.costs.learner_factors(self.data), minlength=2)
        negative, positive = np.sum(self.data.shard.ranks.gathered(totals), axis=0)
        return float(np.log(positive / negative))

    def with_sample(self, sample: Dataset) -> "TrainingSet":
        """Return the set of what `sampled` has kept of these rows, which may be all of them."""
        if sample is self.data:
            return self
        is_whole = len(sample) == len(self.data.whole_labels)
        return replace(self, data=sample, name=self.name if is_whole else "sample")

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
        problem = self._problem(self.name, self.data, self.encoder, self.n_corrections)
        return replace(problem, learner_costs=problem.learner_costs * self.weight)

    @cached_property
    def views(self) -> FeatureViews:
        """The rows as a filter scores them."""
        return self.encoder.transform_views(self.data.records)

    @cached_property
    def scaled(self) -> "TrainingSet":
        """The same rows as a linear model needs them."""
        if self.is_scaled:
            return self
        inner = None if self.inner is None else (self.inner[0].scaled, self.inner[1])
        return replace(self, is_scaled=True, inner=inner)

    def folds(self, workers: Workers) -> list[Fold]:
        """Return the folds, each weighted like all rows. The first call has them encoded."""
        if "_folds" not in vars(self):
            vars(self)["_folds"] = self._encoded_folds(workers)
        return vars(self)["_folds"]

    def encoded(self, workers: Workers) -> EncodedSet:
        return EncodedSet(self.problem, self.folds(workers), self.views)

    def _encoded_folds(self, workers: Workers) -> list[Fold]:
        if self.validation is not None:
            return [self._validated(self.problem, self.validation)]
        if self.inner is not None:
            return self._folds_of(*self.inner, workers)
        labels = self.data.whole_labels
        ordinary, corrections = np.split(np.arange(len(labels)), [len(labels) - self.n_corrections])
        rows = self.data.rows(ordinary) if self.n_corrections else self.data
        splits = folds(rows, self.seed, self.n_to_validate)
        if all(labels[split.test].all() for split in splits):
            raise InputError("there are too few distinct training rows to choose a threshold")
        groups = self.data.records.groups
        tasks = []
        for number, (train, test) in enumerate(splits):
            is_validated = np.isin(groups[corrections], groups[test])  # as a training row
            split = Split(np.append(train, corrections[~is_validated]), test)
            tasks.append((f"{self.name}, fold {number}", split, halved(rows, split, self.seed)))
        without_caches = replace(self)
        return [
            replace(fold, problem=fold.problem.weighted_to(self.problem.class_weights()))
            for fold in workers.map_reversed(without_caches._fold, tasks)
        ]

    def _folds_of(self, inner: "TrainingSet", held_out: Split, workers: Workers) -> list[Fold]:
        """Return the inner set's folds, and as one more that set with the rows that it lacks."""
        splits = [
            Split(held_out.train[train], held_out.train[test])
            for train, test in folds(inner.data, self.seed)
        ]
        last = self._validated(inner.problem, self.data.part(held_out.test))
        pairs = zip([*inner.folds(workers), last], [*splits, held_out], strict=True)
        return [replace(fold, halves=halved(self.data, split, self.seed)) for fold, split in pairs]

    def _encoder(self, records: Records) -> Encoder:
        encoder = Encoder.fit(records, self.preprocessing, self.listed)
        if not self.preprocessing.bounds_numbers:
            return encoder
        schema = self.data.schema
        missing_numbers = numbers_among(schema.missing_values, schema.decimal)
        encoder = replace(encoder, is_scaled=self.is_scaled, missing_numbers=missing_numbers)
        return self.threat.with_column_rules(encoder)

    def _fold(self, name: str, split: Split, halves: tuple[Split, ...]) -> Fold:
        training_rows = self.data.part(split.train)
        try:
            encoder = self._encoder(training_rows.records)
        except InputError:  # so few rows that no word occurs twice
            encoder = self.encoder
        n_corrections = (split.train >= len(self.data.whole_labels) - self.n_corrections).sum()
        problem = self._problem(name, training_rows, encoder, n_corrections)
        return replace(self._validated(problem, self.data.part(split.test)), halves=halves)

    def _validated(self, problem: Problem, rows: Dataset) -> Fold:
        views = problem.encoder.transform_views(rows.records)
        has_both_classes = len(np.unique(rows.whole_labels)) == 2
        return Fold(problem, views.rows(rows.labels), views.rows(~rows.labels), has_both_classes)

    def _texts(self, data: Dataset, encoder: Encoder) -> Texts:
        views = self.views if data is self.data else encoder.transform_views(data.records)
        groups = data.records.text_groups
        is_distinct = data.shard.own(groups == np.arange(len(groups)))
        return Texts(views.only(views.row_starts[:-1]), is_distinct)

    def _problem(self, name: str, data: Dataset, encoder: Encoder, n_corrections: int) -> Problem:
        texts = self._texts(data, encoder) if self.keeps_texts and encoder.vocabulary else None
        return Problem(
            name=name,
            encoder=encoder,
            x=encoder.transform(data.records) if texts is None else texts.views.x,
            y=data.labels,
            learner_costs=self.costs.learner_factors(data),
            adversary_costs=self.costs.adversary_factors(data),
            attacks=self.threat.attacks(encoder),
            has_word_order=data.records.words.views is not None,
            preprocessing=self.preprocessing,
            texts=texts,
            n_corrections=n_corrections,
            shard=data.shard,
        )
