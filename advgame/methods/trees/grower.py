"""Grows a stage's few trees, as one Newton step."""

from dataclasses import replace

import numpy as np

from advgame.filter.trees.forest import NEVER_RIGHT, Forest
from advgame.methods.trees.growth import Constraints, Growth, Sample
from advgame.methods.trees.histogram_tree import NO_NODE, SHARED, Rules, binned, grown

TREES_PER_STAGE = 3
MAX_MIN_LEAF_ROWS = 10
MIN_LEAVES_PER_TABLE = 30  # in a small table, a leaf needs no more than one row in this many


def grow(
    sample: Sample,
    orders: list[np.ndarray],
    constraints: Constraints,
    growth: Growth,
    n_table_rows: int,
    rng: np.random.Generator,
) -> Forest:
    """Fit trees to a sample of the constraints' columns.

    `orders` has for each column a rank for each cell, or NaN to go either way.
    """
    columns = constraints.columns
    rules = Rules(
        groups=np.array([constraints.groups.get(column, SHARED) for column in columns]),
        is_isolated=np.array([column in constraints.isolated for column in columns]),
        directions=np.array([constraints.directions.get(column, 0) for column in columns]),
        column_share=float(growth.column_share),
        depth=growth.depth,
        min_rows=min(MAX_MIN_LEAF_ROWS, max(2, n_table_rows // MIN_LEAVES_PER_TABLE)),
        reg=float(growth.reg),
    )
    n_cells = list(map(len, orders))
    first_cells = np.cumsum([0, *n_cells[:-1]])
    rank_of = np.concatenate(orders)
    missing = np.fmax.reduceat(rank_of, first_cells).astype(np.int64) + 1
    rank_of = np.where(np.isnan(rank_of), missing.repeat(n_cells), rank_of).astype(np.uint8)
    bins = binned(sample.cells, rank_of, first_cells, np.append(0, (missing + 1).cumsum()))

    constant = -sample.gradients.sum() / sample.hessians.sum()
    gradients = sample.gradients + constant * sample.hessians
    trees = []
    for _ in range(TREES_PER_STAGE):
        nodes, steps = grown(bins, gradients, sample.hessians, rules, rng)
        gradients += growth.rate * steps * sample.hessians
        trees.append(nodes)
    forest = _as_forest(trees, orders, columns)
    value = growth.rate * forest.value
    value[: len(trees[0])] += constant
    return replace(forest, value=value)


def _as_forest(trees: list[np.ndarray], orders: list[np.ndarray], columns: list[int]) -> Forest:
    sizes = list(map(len, trees))
    roots = np.cumsum([0, *sizes[:-1]])
    nodes = np.concatenate(trees)
    is_leaf = nodes["left"] == NO_NODE
    children = (nodes["left"] + roots.repeat(sizes))[:, None] + [0, 1]
    children[is_leaf] = np.flatnonzero(is_leaf)[:, None]

    value = nodes["value"]
    counts = (nodes["end"] - nodes["start"]).astype(float)
    for _ in range(nodes["depth"].max()):
        value = np.where(is_leaf, value, (value * counts)[children].sum(axis=1) / counts)

    # Nodes share a table of ranks if they test one column, and send its missing values one way.
    keys, places = np.unique(
        (2 * nodes["column"] + nodes["missing_goes_left"])[~is_leaf], return_inverse=True
    )
    tables = [np.zeros(1)]
    for column, goes_left in zip(*np.divmod(keys, 2), strict=True):
        order = orders[column]
        tables.append(np.where(np.isnan(order), 0 if goes_left else NEVER_RIGHT, order))
    table = np.zeros(len(nodes), np.int32)
    table[~is_leaf] = np.cumsum(list(map(len, tables)))[places]
    return Forest(
        roots=roots.astype(np.int32),
        column=np.where(is_leaf, 0, np.take(columns, nodes["column"])).astype(np.int32),
        table=table,
        threshold=np.where(is_leaf, NEVER_RIGHT, nodes["threshold"]).astype(np.uint8),
        children=children.astype(np.int32),
        value=np.ascontiguousarray(value),
        ranks=np.concatenate(tables).astype(np.uint8),
    )
