"""A forest's scores of many rows, compiled by Numba."""

from dataclasses import fields
from typing import Any

import numpy as np
from numpy import uint32

from advgame.system.compiled import compiled

ROWS_AT_ONCE = 256  # they descend side by side, so that none waits for the memory alone

Trees = tuple[np.ndarray, ...]


def arrays_of(forest: Any) -> Trees:
    """Return a `Forest`'s fields, as Numba takes them. A node comes before its children."""
    return tuple(getattr(forest, field.name) for field in fields(forest))


@compiled
def add_scores(trees: Trees, cells: np.ndarray, scores: np.ndarray) -> None:
    """Unsigned indices spare Numba its test for negative ones."""
    roots, columns, table, threshold, children, value, ranks = trees
    nodes = np.empty(ROWS_AT_ONCE, uint32)
    last_rank = uint32(len(ranks) - 1)  # a leaf's table may be shorter than its column
    for start in range(0, len(cells), ROWS_AT_ONCE):
        block = cells[start : start + ROWS_AT_ONCE]
        block_scores = scores[start : start + ROWS_AT_ONCE]
        for root in roots:
            nodes[:] = root
            has_moved = True
            while has_moved:
                has_moved = False
                for row in range(len(block)):
                    node = nodes[row]
                    place = uint32(table[node] + block[row, uint32(columns[node])])
                    goes_right = ranks[min(place, last_rank)] > threshold[node]
                    nodes[row] = children[node, uint32(goes_right)]
                    has_moved |= nodes[row] != node
            for row in range(len(block)):
                block_scores[row] += value[nodes[row]]
