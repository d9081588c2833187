"""The table filter: a sum of trees over the columns, and a linear part over any words."""

from dataclasses import fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from advgame.attacks.attack import Attack
from advgame.attacks.columns import ChangeColumns
from advgame.data.views import FeatureViews
from advgame.filter.scorers import LinearScorer, Scorer
from advgame.rigour import BOUND, EXACT, weakest
from advgame.trees.attack import ForestAttack
from advgame.trees.forest import Forest
from advgame.trees.grid import Grid
from advgame.trees.reach import moves_by_column, reaches
from advgame.trees.values import column_features


class TreeScorer(Scorer):
    """It takes unscaled features. Its tensors are a `Grid`, a `Forest` and the words' "weight"."""

    kind = "trees"

    @classmethod
    def of(cls, grid: Grid, forest: Forest, word_weights: np.ndarray) -> Self:
        tensors = {f.name: getattr(part, f.name) for part in (grid, forest) for f in fields(part)}
        return cls(tensors | {"weight": word_weights}, n_features=int(grid.first_features[-1]))

    @cached_property
    def grid(self) -> Grid:
        return Grid(**{f.name: self.tensors[f.name] for f in fields(Grid)})

    @cached_property
    def forest(self) -> Forest:
        return Forest(**{f.name: self.tensors[f.name] for f in fields(Forest)})

    @cached_property
    def slopes(self) -> np.ndarray:
        """The words' weights. A column has no single slope, and gets 0."""
        weights = self.tensors["weight"]
        return np.pad(weights, (0, self.n_features - len(weights)))

    def __call__(self, x: Any) -> np.ndarray:
        return self.forest.scores(self.grid.cells(x)) + self._word_scores(x)

    def negated(self) -> Scorer:
        return self._negated

    @cached_property
    def _negated(self) -> Scorer:
        negated = {name: -self.tensors[name] for name in ("value", "weight")}
        return type(self)(self.tensors | negated, self.n_features)

    def contributions(self, x: Any) -> sparse.csr_array:
        cells = self.grid.cells(x)
        offsets = np.arange(len(cells) + 1) * self.grid.n_columns
        entries = (self.forest.contributions(cells).ravel(), self.grid.features(cells).ravel())
        by_column = sparse.csr_array((*entries, offsets), x.shape)
        return by_column + sparse.csr_array(self._words_of(x) * self.slopes)

    def attacked(self, x: Any, attack: Attack, budget: int) -> Any:
        cells = self.grid.cells(x)
        moves = {}
        words = self._words_of(x)
        for part, own_budget in attack.parts_at(budget):
            if isinstance(part, ChangeColumns):
                encoder = part.encoder
                moves = moves_by_column(encoder, part.moves)
                cells = self._on_forest(part).attacked(cells, self.grid.numbers(x), own_budget)
            else:
                words = self._linear_part.attacked(words, part, own_budget)
        if not moves:
            return x + (words - self._words_of(x)) if sparse.issparse(x) else x
        features = words + column_features(encoder, self.grid, moves, x, cells)
        return features if sparse.issparse(x) else features.toarray()

    def scores_under(self, x: Any, attack: Attack, budget: int) -> np.ndarray:
        cells = self.grid.cells(x)
        by_trees = None
        words = self._words_of(x)
        for part, own_budget in attack.parts_at(budget):
            if not isinstance(part, ChangeColumns):
                words = self._linear_part.attacked(words, part, own_budget)
            elif own_budget > 0:
                values = self.grid.numbers(x)
                by_trees = self._on_forest(part).lowest_scores(cells, values, own_budget)
        return (self.forest.scores(cells) if by_trees is None else by_trees) + words @ self.slopes

    def rigour(self, attack: Attack, budget: int, x: Any) -> str:
        has_gaps = bool(np.isnan(self.grid.numbers(x)).any())
        return weakest(
            self._on_forest(part).rigour(own_budget, has_gaps)
            if isinstance(part, ChangeColumns)
            else (BOUND if part.is_priced else EXACT)
            for part, own_budget in attack.parts_at(budget)
        )

    def column_gains(self, x: Any, attack: ChangeColumns) -> np.ndarray | None:
        on_forest = self._on_forest(attack)
        if not on_forest.structure.is_additive:
            return None
        cells = self.grid.cells(x)
        filled = on_forest.with_harmless_gaps_filled(cells)
        column_reaches = reaches(self.grid, self.grid.numbers(x), on_forest.moves)
        gains = on_forest.options(filled, column_reaches).gains
        if on_forest.harmless:  # filling gaps is granted with the first change
            by_filling = self.forest.scores(cells) - self.forest.scores(filled)
            gains = np.pad(gains, ((0, 0), (0, 1)))
            gains[np.arange(len(gains)), gains.argmax(axis=1)] += by_filling
        return gains

    def pasted_scores(self, views: FeatureViews, editable: np.ndarray, count: int | None) -> Any:
        by_words = self._linear_part.pasted_view_scores(
            FeatureViews.one_each(self._words_of(views.x)), editable, count
        )
        return views.best_literal(by_words + self.forest.scores(self.grid.cells(views.x)))

    @cached_property
    def _linear_part(self) -> LinearScorer:
        return LinearScorer.of(np.append(self.slopes, 0))

    def _word_scores(self, x: Any) -> Any:
        weights = self.tensors["weight"]
        return x[:, : len(weights)] @ weights if len(weights) else 0.0

    def _words_of(self, x: Any) -> sparse.csr_array:
        """Return the features with those of the columns set to 0."""
        words = sparse.csr_array(x[:, : len(self.tensors["weight"])])
        return sparse.csr_array((words.data, words.indices, words.indptr), x.shape)

    def _on_forest(self, attack: ChangeColumns) -> ForestAttack:
        moves = moves_by_column(attack.encoder, attack.moves)
        key = tuple(moves.items())
        if key not in self._forest_attacks:
            self._forest_attacks[key] = ForestAttack(self.forest, self.grid, moves)
        return self._forest_attacks[key]

    @cached_property
    def _forest_attacks(self) -> dict[Any, ForestAttack]:
        return {}
