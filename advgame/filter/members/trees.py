"""The table filter: a sum of trees over the columns, and a linear part over any words."""

from dataclasses import fields, replace
from functools import cached_property
from itertools import starmap
from typing import Any, Self

import numpy as np
from scipy import sparse

from advgame.attacks.actions import TakeActions
from advgame.attacks.attack import MAX_BUDGET, Attack
from advgame.attacks.bound_kind import BOUND, EXACT, HEURISTIC, weakest
from advgame.attacks.candidates import WordEdits
from advgame.attacks.columns import ChangeColumns
from advgame.attacks.knapsack import Menu, least_prices
from advgame.data.encoder import Encoder
from advgame.data.views import FeatureViews
from advgame.filter.members.additive import MAX_SAFE_EDITS, AdditiveScorer
from advgame.filter.members.scorer import Scorer
from advgame.filter.trees.actions import ForestResponse, is_exact
from advgame.filter.trees.attack import ForestAttack
from advgame.filter.trees.forest import Forest
from advgame.filter.trees.grid import Grid
from advgame.filter.trees.reach import moves_by_column, reaches
from advgame.filter.trees.values import column_features


class TreeScorer(AdditiveScorer):
    """Trees on unscaled features. The tensors are a `Grid`, a `Forest` and the words' "weight"."""

    kind = "trees"
    has_weights = False

    @classmethod
    def of(cls, encoder: Encoder, grid: Grid, forest: Forest, word_weights: np.ndarray) -> Self:
        tensors = {f.name: getattr(part, f.name) for part in (grid, forest) for f in fields(part)}
        return cls(encoder, tensors | {"weight": word_weights})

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
        return np.pad(weights, (0, self.encoder.n_features - len(weights)))

    def __call__(self, x: Any) -> np.ndarray:
        weights = self.tensors["weight"]
        by_words = x[:, : len(weights)] @ weights if len(weights) else 0.0
        return self.forest.scores(self.grid.cells(x)) + by_words

    def negated(self) -> Scorer:
        negated = {name: -self.tensors[name] for name in ("value", "weight")}
        return replace(self, tensors=self.tensors | negated)

    def contributions(self, views: FeatureViews) -> sparse.csr_array:
        x = self.highest_views(views)
        cells = self.grid.cells(x)
        offsets = np.arange(len(cells) + 1) * self.grid.n_columns
        entries = (self.forest.contributions(cells).ravel(), self.grid.features(cells).ravel())
        by_column = sparse.csr_array((*entries, offsets), x.shape)
        return by_column + sparse.csr_array(self._words_of(x) * self.slopes)

    def feature_name(self, feature: int, views: FeatureViews, row: int) -> str:
        """Name a level that has no feature, which `contributions` credits to the last level."""
        for name in self.encoder.categories:
            is_last_level = feature == self.encoder.column_features[name][-1]
            if is_last_level and views.x[views.row_starts[row], feature] == 0:
                return f"{name}=(unseen)"
        return super().feature_name(feature, views, row)

    def attacked(self, x: Any, attack: Attack, budget: int) -> Any:
        words, on_columns, n_changes = self._with_edited_words(x, attack, budget)
        if isinstance(on_columns, TakeActions) and n_changes:
            features = sparse.csr_array(self._response(x, on_columns).attacked(n_changes))
        elif on_columns is None or not on_columns.moves:
            return x + (words - self._words_of(x)) if sparse.issparse(x) else x
        else:
            on_forest = self._on_forest(on_columns)
            cells = on_forest.attacked(self.grid.cells(x), self.grid.numbers(x), n_changes)
            moves = moves_by_column(self.encoder, on_columns.moves)
            features = column_features(self.encoder, self.grid, moves, x, cells)
        return words + features if sparse.issparse(x) else features.toarray()

    def scores_under(self, x: Any, attack: Attack, budget: int) -> np.ndarray:
        words, on_columns, n_changes = self._with_edited_words(x, attack, budget)
        cells = self.grid.cells(x)
        if on_columns is None or n_changes == 0:
            by_trees = self.forest.scores(cells)
        elif isinstance(on_columns, TakeActions):
            by_trees = self._response(x, on_columns).lowest_scores(n_changes)
        else:
            on_forest = self._on_forest(on_columns)
            by_trees = on_forest.lowest_scores(cells, self.grid.numbers(x), n_changes)
        return by_trees + words @ self.slopes

    def bound_kind(self, x: Any, attack: Attack, budget: int) -> str:
        has_missing = bool(np.isnan(self.grid.numbers(x)).any())

        def kind_of(part: Attack, its_budget: int) -> str:
            if isinstance(part, TakeActions):
                return EXACT if is_exact(self._on_forest(part), part) else HEURISTIC
            if isinstance(part, ChangeColumns):
                return self._on_forest(part).bound_kind(its_budget, has_missing)
            return BOUND if part.is_priced else EXACT

        return weakest(starmap(kind_of, attack.parts_at(budget)))

    def edits_withstood(self, x: Any, edits: WordEdits, threshold: float) -> np.ndarray:
        """With actions, return the largest budget in their prices. A word's edit then costs 1."""
        if not self.encoder.has_actions:
            return super().edits_withstood(x, edits, threshold)
        attack = TakeActions(self.encoder, self.encoder.moves)
        if not is_exact(self._on_forest(attack), attack):
            return np.zeros(x.shape[0], int)
        on_words = Menu.of_counts(self.word_gains(x, edits), price=1)
        prices = least_prices([*self._response(x, attack).menus, on_words], self(x) - threshold)
        most = MAX_SAFE_EDITS if self.encoder.has_word_presence else MAX_BUDGET
        return (np.ceil(prices) - 1).clip(0, most).astype(int)

    def column_gains(self, x: Any, attack: ChangeColumns) -> np.ndarray | None:
        on_forest = self._on_forest(attack)
        if not on_forest.structure.is_additive:
            return None
        cells = self.grid.cells(x)
        filled = on_forest.with_harmless_missing_filled(cells)
        column_reaches = reaches(self.grid, self.grid.numbers(x), on_forest.moves)
        gains = on_forest.options(filled, column_reaches).gains
        if on_forest.harmless:  # filling in missing values is granted with the first change
            by_filling = self.forest.scores(cells) - self.forest.scores(filled)
            gains = np.pad(gains, ((0, 0), (0, 1)))
            gains[np.arange(len(gains)), gains.argmax(axis=1)] += by_filling
        return gains

    def _with_edited_words(
        self, x: Any, attack: Attack, budget: int
    ) -> tuple[sparse.csr_array, ChangeColumns | None, int]:
        """Return the rows' words after an attack, and its part on the columns with that budget."""
        words = self._words_of(x)
        on_columns, n_changes = None, 0
        for part, its_budget in attack.parts_at(budget):
            if isinstance(part, ChangeColumns):
                on_columns, n_changes = part, its_budget
            else:
                words = super().attacked(words, part, its_budget)
        return words, on_columns, n_changes

    def _words_of(self, x: Any) -> sparse.csr_array:
        """Return the features with those of the columns set to 0."""
        words = sparse.csr_array(x[:, : len(self.tensors["weight"])])
        return sparse.csr_array((words.data, words.indices, words.indptr), x.shape)

    def _on_forest(self, attack: ChangeColumns) -> ForestAttack:
        moves = moves_by_column(self.encoder, attack.moves)
        key = tuple(moves.items())
        if key not in self._forest_attacks:
            self._forest_attacks[key] = ForestAttack(self.forest, self.grid, moves)
        return self._forest_attacks[key]

    def _response(self, x: Any, attack: TakeActions) -> ForestResponse:
        """Keep the latest, since the same rows are attacked at one budget after another."""
        key = (attack.encoder.described_actions, attack.moves)
        rows, latest_key, response = vars(self).get("_latest_response", (None, None, None))
        if rows is not x or latest_key != key:
            columns = x - self._words_of(x) if sparse.issparse(x) else x
            response = ForestResponse(self._on_forest(attack), attack, columns)
            vars(self)["_latest_response"] = (x, key, response)
        return response

    @cached_property
    def _forest_attacks(self) -> dict[Any, ForestAttack]:
        return {}


class PlainTrees(TreeScorer):
    """The plain member of a table's filter: trees whose paths may test any columns."""

    kind = "plain trees"
    has_proofs = False
    is_plain = True
