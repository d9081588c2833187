"""Grows one tree from histograms of the rows' gradients, compiled by Numba."""

from typing import NamedTuple

import numpy as np

from advgame.system.compiled import compiled

MAX_LEAVES = 31
MIN_HESSIAN = 1e-3  # of a leaf
SHARED = -1  # the group of the columns that any path may test
NO_NODE = -1
GRADIENT, HESSIAN, COUNT = range(3)  # the sums in a histogram's bin


class Bins(NamedTuple):
    """Rows × columns as `ranks`. A column's last rank is "missing", which may go either way.

    Attributes:
        starts: Where each column's ranks start in a histogram.
        common: The bin of each column that most rows have. `entries` leaves it out, so a table of
            flags takes as long as its ones do.
        entries, offsets: The other bins of each row, as in a CSR matrix.
    """

    ranks: np.ndarray
    starts: np.ndarray
    common: np.ndarray
    entries: np.ndarray
    offsets: np.ndarray


class Rules(NamedTuple):
    """What a tree may do.

    Attributes:
        groups: For each column. A path tests `SHARED` columns, and those of one other group.
        is_isolated: For each column, whether its paths may test no shared column either.
        directions: 1 for a column in which the score may only rise, and −1 for the opposite.
        column_share: The chance that a node may try a column.
    """

    groups: np.ndarray
    is_isolated: np.ndarray
    directions: np.ndarray
    column_share: float
    depth: int
    min_rows: int
    reg: float


# A row goes right if its rank is above `threshold`. The node's rows are `order[start:end]`. Its
# value must stay between `lowest` and `highest`, and its path has tested the `group`.
NODE = np.dtype(
    [
        *((name, np.int64) for name in ("column", "threshold", "left", "start", "end", "depth")),
        ("group", np.int64),
        *((name, np.float64) for name in ("value", "gain", "lowest", "highest")),
        *((name, np.float64) for name in ("left_value", "right_value")),
        *((name, np.bool_) for name in ("missing_goes_left", "has_shared", "is_isolated")),
    ]
)


@compiled
def binned(cells: np.ndarray, rank_of: np.ndarray, first: np.ndarray, starts: np.ndarray) -> Bins:
    """Rank the `cells`. Cell k of column c has the rank `rank_of[first[c] + k]`."""
    n_rows, n_columns = cells.shape
    ranks = np.empty((n_rows, n_columns), np.uint8)
    counts = np.zeros(starts[-1], np.int64)
    for row in range(n_rows):
        for column in range(n_columns):
            ranks[row, column] = rank_of[first[column] + cells[row, column]]
            counts[starts[column] + ranks[row, column]] += 1
    common = np.empty(n_columns, np.int64)
    for column in range(n_columns):
        common[column] = starts[column] + counts[starts[column] : starts[column + 1]].argmax()

    entries = np.empty(ranks.size - counts[common].sum() + 1, np.uint32)
    offsets = np.zeros(n_rows + 1, np.int64)
    n_entries = 0
    for row in range(n_rows):
        for column in range(n_columns):
            entries[n_entries] = starts[column] + ranks[row, column]
            n_entries += entries[n_entries] != common[column]
        offsets[row + 1] = n_entries
    return Bins(ranks, starts, common, entries, offsets)


@compiled
def grown(
    bins: Bins, gradients: np.ndarray, hessians: np.ndarray, rules: Rules, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return a tree's nodes, and each row's Newton step. The best split is always made next.

    A node's right child follows its `left` one.
    """
    order = np.arange(len(gradients))
    nodes = np.zeros(2 * MAX_LEAVES - 1, NODE)
    root = nodes[0]
    root.end = len(order)
    root.group = SHARED
    root.lowest, root.highest = -np.inf, np.inf
    root.value = -gradients.sum() / (hessians.sum() + rules.reg)
    histograms = [_histogram(bins, gradients, hessians, order)]
    _find_split(root, histograms[0], bins, rules, rng)

    while len(histograms) < len(nodes):
        place = nodes["gain"].argmax()
        parent = nodes[place]
        if parent.gain <= 0:
            break
        parent.left = len(histograms)
        left, right = nodes[parent.left], nodes[parent.left + 1]
        _split(parent, left, right, order, bins, rules)
        # The larger child's histogram is what the smaller one leaves of their parent's.
        is_left_smaller = left.end - left.start <= right.end - right.start
        smaller = left if is_left_smaller else right
        small = large = histograms[place]
        if left.depth < rules.depth:
            small = _histogram(bins, gradients, hessians, order[smaller.start : smaller.end])
            large -= small
        histograms.append(small if is_left_smaller else large)
        histograms.append(large if is_left_smaller else small)
        _find_split(left, histograms[-2], bins, rules, rng)
        _find_split(right, histograms[-1], bins, rules, rng)

    steps = np.empty(len(order))
    for node in nodes[: len(histograms)]:
        if node.left == NO_NODE:
            for row in order[node.start : node.end]:
                steps[row] = node.value
    return nodes[: len(histograms)], steps


@compiled
def _histogram(
    bins: Bins, gradients: np.ndarray, hessians: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    histogram = np.zeros((bins.starts[-1], 3))
    totals = np.zeros(3)
    for row in rows:
        gradient, hessian = gradients[row], hessians[row]
        totals[GRADIENT] += gradient
        totals[HESSIAN] += hessian
        for entry in range(bins.offsets[row], bins.offsets[row + 1]):
            place = bins.entries[entry]
            histogram[place, GRADIENT] += gradient
            histogram[place, HESSIAN] += hessian
            histogram[place, COUNT] += 1
    totals[COUNT] = len(rows)
    for column, common in enumerate(bins.common):
        for kind in range(3):
            others = histogram[bins.starts[column] : bins.starts[column + 1], kind].sum()
            histogram[common, kind] = totals[kind] - others
    return histogram


@compiled
def _find_split(
    node: np.record, histogram: np.ndarray, bins: Bins, rules: Rules, rng: np.random.Generator
) -> None:
    """Note in a new leaf its best split among the columns that it draws, one at least."""
    node.left = NO_NODE
    if node.depth >= rules.depth or node.end - node.start < 2 * rules.min_rows:
        return
    allowed = [column for column in range(len(bins.common)) if _may_test(node, column, rules)]
    n_wanted = np.ceil(rules.column_share * len(allowed))
    for n_seen, column in enumerate(allowed):
        if rng.random() * (len(allowed) - n_seen) < n_wanted:
            n_wanted -= 1
            _try_column(
                node, column, histogram[bins.starts[column] : bins.starts[column + 1]], rules
            )


@compiled
def _may_test(node: np.record, column: int, rules: Rules) -> bool:
    if rules.groups[column] == SHARED:
        return not node.is_isolated
    if node.group == SHARED:
        return not (rules.is_isolated[column] and node.has_shared)
    return node.group == rules.groups[column]


@compiled
def _try_column(node: np.record, column: int, histogram: np.ndarray, rules: Rules) -> None:
    """Try each cut between two ranks that rows have, with the missing values on either side."""
    gradient = histogram[:, GRADIENT].sum()
    hessian = histogram[:, HESSIAN].sum()
    count = node.end - node.start
    unsplit_loss = _loss(node.value, gradient, hessian, rules.reg)
    missing = len(histogram) - 1
    has_missing = histogram[missing, COUNT] > 0
    for missing_share in range(1 + has_missing):
        left_gradient = missing_share * histogram[missing, GRADIENT]
        left_hessian = missing_share * histogram[missing, HESSIAN]
        left_count = missing_share * histogram[missing, COUNT]
        previous = -1
        for rank in range(missing + 1 - missing_share):
            if histogram[rank, COUNT] == 0:
                continue
            right_gradient, right_hessian = gradient - left_gradient, hessian - left_hessian
            has_rows = min(left_count, count - left_count) >= rules.min_rows and previous >= 0
            if has_rows and min(left_hessian, right_hessian) >= MIN_HESSIAN:
                left = _step(node, left_gradient, left_hessian, rules.reg)
                right = _step(node, right_gradient, right_hessian, rules.reg)
                gain = unsplit_loss - _loss(left, left_gradient, left_hessian, rules.reg)
                gain -= _loss(right, right_gradient, right_hessian, rules.reg)
                if gain > node.gain and (right - left) * rules.directions[column] >= 0:
                    node.gain = gain
                    node.column = column
                    node.left_value, node.right_value = left, right
                    node.threshold = missing - 1 if rank == missing else (previous + rank - 1) // 2
                    # A missing value that training has not seen goes with most rows.
                    node.missing_goes_left = (
                        missing_share if has_missing else 2 * left_count > count
                    )
            left_gradient += histogram[rank, GRADIENT]
            left_hessian += histogram[rank, HESSIAN]
            left_count += histogram[rank, COUNT]
            previous = rank


@compiled
def _step(node: np.record, gradient: float, hessian: float, reg: float) -> float:
    return min(max(-gradient / (hessian + reg), node.lowest), node.highest)


@compiled
def _loss(step: float, gradient: float, hessian: float, reg: float) -> float:
    return step * (gradient + (hessian + reg) * step / 2)


@compiled
def _split(
    parent: np.record,
    left: np.record,
    right: np.record,
    order: np.ndarray,
    bins: Bins,
    rules: Rules,
) -> None:
    """Divide a node's rows between its children, and hand its path's limits down."""
    column = parent.column
    missing = bins.starts[column + 1] - bins.starts[column] - 1
    middle = parent.start
    for place in range(parent.start, parent.end):
        rank = bins.ranks[order[place], column]
        goes_left = parent.missing_goes_left if rank == missing else rank <= parent.threshold
        if goes_left:
            order[place], order[middle] = order[middle], order[place]
            middle += 1
    parent.gain = 0
    left.start, left.end, left.value = parent.start, middle, parent.left_value
    right.start, right.end, right.value = middle, parent.end, parent.right_value
    for child in (left, right):
        child.depth = parent.depth + 1
        child.group = max(parent.group, rules.groups[column])
        child.has_shared = parent.has_shared or rules.groups[column] == SHARED
        child.is_isolated = rules.is_isolated[column]
        child.lowest, child.highest = parent.lowest, parent.highest
    between = (left.value + right.value) / 2
    if rules.directions[column] > 0:
        left.highest = right.lowest = between
    elif rules.directions[column] < 0:
        left.lowest = right.highest = between
