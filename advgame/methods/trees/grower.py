"""Grows a few trees with scikit-learn. This is the only place that reads its private arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from advgame.filter.trees.forest import NEVER_RIGHT, Forest

TREES_PER_STAGE = 3
MAX_LEAVES = 31
MIN_DRAWN_COLUMNS = 8
MAX_MIN_LEAF_ROWS = 10
MIN_LEAVES_PER_TABLE = 30  # in a small table, a leaf needs no more than one row in this many


@dataclass(frozen=True, kw_only=True)
class Growth:
    """How trees are grown. docs/trees.md explains the keys."""

    depth: int = 5
    rate: float = 0.15
    reg: float = 1.0
    bins: int = 32
    column_share: float = 0.55
    additive: bool = False


@dataclass(frozen=True)
class Constraints:
    """What a path may test. Columns go by their places in the `Grid`.

    Attributes:
        columns: Those that the trees may use.
        groups: A path stays within one of these sets. None allows any path.
        directions: 1 for a column in which the score may only rise, and −1 for the opposite.
    """

    columns: list[int]
    groups: list[set[int]] | None
    directions: dict[int, int]

    def drawn(self, share: float, rng: np.random.Generator) -> "Constraints":
        """Keep a share of the columns, at random. That makes stages faster, and more varied."""
        count = max(MIN_DRAWN_COLUMNS, round(share * len(self.columns)))
        kept = set(rng.permutation(self.columns)[:count].tolist())
        groups = self.groups and [group & kept for group in self.groups if group & kept]
        return Constraints([c for c in self.columns if c in kept], groups, self.directions)


@dataclass(frozen=True)
class Sample:
    """Rows' `cells`, with the first and second derivatives of their losses by their scores."""

    cells: np.ndarray
    gradients: np.ndarray
    hessians: np.ndarray


def fit_grower(
    sample: Sample,
    orders: dict[int, np.ndarray],
    constraints: Constraints,
    growth: Growth,
    n_table_rows: int,
    seed: int,
) -> Any:
    """Fit a Newton step. `orders` has a rank for each cell of a column, or NaN to go either way."""
    from sklearn.ensemble import HistGradientBoostingRegressor  # other workers need not wait for it

    places = {column: place for place, column in enumerate(constraints.columns)}
    groups = constraints.groups
    grower = HistGradientBoostingRegressor(
        learning_rate=growth.rate,
        max_iter=TREES_PER_STAGE,
        max_depth=growth.depth,
        max_leaf_nodes=MAX_LEAVES,
        min_samples_leaf=min(MAX_MIN_LEAF_ROWS, max(2, n_table_rows // MIN_LEAVES_PER_TABLE)),
        l2_regularization=growth.reg,
        max_features=float(growth.column_share),
        categorical_features=None,
        monotonic_cst=[constraints.directions.get(column, 0) for column in places],
        interaction_cst=None
        if groups is None
        else [sorted(places[c] for c in group) for group in groups],
        early_stopping=False,
        random_state=seed,
    )
    x = ranked(sample.cells, orders, constraints.columns)
    x[:, np.isnan(x).all(axis=0)] = 0  # which it cannot bin
    return grower.fit(x, -sample.gradients / sample.hessians, sample_weight=sample.hessians)


def ranked(cells: np.ndarray, orders: dict[int, np.ndarray], columns: list[int]) -> np.ndarray:
    """Return the matrix that the grower sees."""
    return np.array([orders[column].take(cells[:, column]) for column in columns]).T


def as_forest(grower: Any, orders: dict[int, np.ndarray], columns: list[int]) -> Forest:
    """Copy a grower's trees. The first one takes in its constant."""
    trees = [predictor.nodes for [predictor] in grower._predictors]
    roots = np.cumsum([0, *map(len, trees[:-1])])
    nodes = np.concatenate(trees)
    is_leaf = nodes["is_leaf"].astype(bool)
    children = np.column_stack([nodes["left"], nodes["right"]]).astype(np.int64)
    children += np.repeat(roots, list(map(len, trees)))[:, None]
    children[is_leaf] = np.flatnonzero(is_leaf)[:, None]

    value = nodes["value"].astype(float)
    value[: len(trees[0])] += grower._baseline_prediction.item()
    counts = nodes["count"].astype(float)
    for _ in range(nodes["depth"].max()):
        means = (value * counts)[children].sum(axis=1) / counts[children].sum(axis=1)
        value = np.where(is_leaf, value, means)

    # A split that parts only the missing values from the rest has an infinite threshold.
    threshold = np.floor(nodes["num_threshold"]).clip(0, NEVER_RIGHT - 1)
    column = np.where(is_leaf, 0, np.array(columns)[nodes["feature_idx"]])
    missing_goes_left = nodes["missing_go_to_left"].astype(bool)
    table = np.zeros(len(nodes), np.int32)
    tables = [np.zeros(1)]
    for tested in np.unique(column[~is_leaf]):
        order = orders[tested]
        for goes_left in (True, False) if np.isnan(order).any() else (None,):
            shares_table = (column == tested) & (
                goes_left is None or missing_goes_left == goes_left
            )
            table[shares_table] = sum(map(len, tables))
            tables.append(np.nan_to_num(order, nan=0 if goes_left else NEVER_RIGHT))
    return Forest(
        roots=roots.astype(np.int32),
        column=column.astype(np.int32),
        table=table,
        threshold=np.where(is_leaf, NEVER_RIGHT, threshold).astype(np.uint8),
        children=children.astype(np.int32),
        value=value,
        ranks=np.concatenate(tables).astype(np.uint8),
    )
