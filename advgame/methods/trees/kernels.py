"""The loops over rows in a stage of boosting, compiled by Numba."""

import numpy as np

from advgame.filter.trees.compiled import Trees, add_scores
from advgame.system.compiled import compiled

OPTIONS_AT_ONCE = 1024


@compiled
def add_option_gains(
    trees: Trees,
    cells: np.ndarray,
    signs: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    option_cells: np.ndarray,
    gains: np.ndarray,
) -> None:
    """Add what each option takes off sign × score. It gives its row other cells in `columns`."""
    own_scores = np.zeros(len(cells))
    add_scores(trees, cells, own_scores)
    for start in range(0, len(rows), OPTIONS_AT_ONCE):
        options = slice(start, start + OPTIONS_AT_ONCE)
        own_rows, new_cells = rows[options], option_cells[options]
        changed = np.empty((len(own_rows), cells.shape[1]), cells.dtype)
        for k, row in enumerate(own_rows):
            for column in range(cells.shape[1]):
                changed[k, column] = cells[row, column]
            for place, column in enumerate(columns):
                changed[k, column] = new_cells[k, place]
        scores = np.zeros(len(own_rows))
        add_scores(trees, changed, scores)
        for k, row in enumerate(own_rows):
            gains[start + k] += signs[row] * (own_scores[row] - scores[k])


@compiled
def add_profiles(trees: Trees, column: int, cells: np.ndarray, profiles: np.ndarray) -> None:
    """Add what each row would score in each cell of a column, up to a constant for the row."""
    roots, columns, table, threshold, children, value, ranks = trees
    n_nodes, n_cells = len(value), profiles.shape[1]
    admits = np.ones((n_nodes, n_cells), np.float32)
    is_below_column = np.zeros(n_nodes, np.bool_)
    for node in range(n_nodes):
        left, right = children[node]
        if left == node:
            continue
        tests_column = columns[node] == column
        is_below_column[left] = is_below_column[right] = is_below_column[node] or tests_column
        for cell in range(n_cells):
            goes_right = tests_column and ranks[table[node] + cell] > threshold[node]
            admits[left, cell] = 0 if goes_right else admits[node, cell]
            admits[right, cell] = admits[node, cell] if goes_right or not tests_column else 0

    pending = np.empty(n_nodes, np.int32)  # a row goes both ways where the column is tested
    for row in range(len(profiles)):
        for root in roots:
            pending[0] = root
            n_pending = 1
            while n_pending:
                n_pending -= 1
                node = pending[n_pending]
                while children[node, 0] != node:
                    rank = ranks[table[node] + cells[row, columns[node]]]
                    side = int(rank > threshold[node])
                    if columns[node] == column:
                        pending[n_pending] = children[node, 1 - side]
                        n_pending += 1
                    node = children[node, side]
                if is_below_column[node]:
                    leaf_value = np.float32(value[node])
                    for cell in range(n_cells):
                        profiles[row, cell] += leaf_value * admits[node, cell]


@compiled
def best_cells(
    profiles: np.ndarray,
    signs: np.ndarray,
    allowed: np.ndarray,
    kinds: np.ndarray,
    noise: np.ndarray,
) -> np.ndarray:
    """Return each row's allowed cell with the least sign × profile + noise.

    Rows take the lines of `noise` in turn. Those that share one profile, their line, their kind of
    reach and their sign have one answer.
    """
    best = np.empty(len(signs), np.int32)
    is_shared = len(profiles) == 1
    answers = np.full((len(allowed) if is_shared else 0, len(noise), 2), -1, np.int32)
    for row in range(len(signs)):
        kind, draw, side = kinds[row], row % len(noise), int(signs[row] > 0)
        if is_shared and answers[kind, draw, side] >= 0:
            best[row] = answers[kind, draw, side]
            continue
        profile = 0 if is_shared else row
        lowest = np.inf
        for cell in range(profiles.shape[1]):
            if allowed[kind, cell]:
                score = signs[row] * profiles[profile, cell] + noise[draw, cell]
                if score < lowest:
                    lowest, best[row] = score, cell
        if is_shared:
            answers[kind, draw, side] = best[row]
    return best


@compiled
def chosen_changes(
    gains: np.ndarray,
    places: np.ndarray,
    prices: np.ndarray,
    budgets: np.ndarray,
    noise: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Let each row buy the changes at `places`, the best for their price first.

    Return for rows × `places` the least budget that buys each, and for budgets × rows the gains.
    """
    total = prices[places].sum()
    largest_budget = budgets.max()
    largest_partial = max([0.0] + [budget for budget in budgets if budget < total])
    needed = np.empty((len(gains), len(places)), np.float32)
    bought = np.zeros((len(budgets), len(gains)))
    rates = np.empty(len(places))
    for row in range(len(gains)):
        for k, place in enumerate(places):
            rates[k] = (gains[row, place] + noise * rng.random()) / prices[place]
            needed[row, k] = total if rates[k] > 0 else np.inf
        spent = 0.0
        while spent < largest_partial:
            best = rates.argmax()
            if rates[best] <= 0:
                break
            spent += prices[places[best]]
            needed[row, best] = spent
            rates[best] = 0
        for k, place in enumerate(places):
            if needed[row, k] <= largest_budget:
                for size, budget in enumerate(budgets):
                    if needed[row, k] <= budget:
                        bought[size, row] += gains[row, place]
    return needed, bought


@compiled
def chosen_options(
    gains: np.ndarray, costs: np.ndarray, starts: np.ndarray, budget: int
) -> np.ndarray:
    """Return each row's best option of each group, or −1, by dynamic programming over the budget.

    A row's options in a group run from `starts[group, row]` to the next row's.
    """
    n_groups, n_rows = starts.shape[0], starts.shape[1] - 1
    picks = np.empty((n_rows, n_groups), np.int64)
    best_gains = np.zeros((n_groups + 1, budget + 1))  # of the first groups, within each budget
    best_options = np.empty((n_groups, budget + 1), np.int64)
    at_cost = np.empty(budget + 1, np.int64)
    for row in range(n_rows):
        for group in range(n_groups):
            for left in range(budget + 1):
                best_gains[group + 1, left] = best_gains[group, left]
                best_options[group, left] = at_cost[left] = -1
            for option in range(starts[group, row], starts[group, row + 1]):
                cost = costs[option]
                if cost <= budget and (at_cost[cost] < 0 or gains[option] > gains[at_cost[cost]]):
                    at_cost[cost] = option
            for cost in range(budget + 1):
                option = at_cost[cost]
                for left in range(cost, budget + 1 if option >= 0 else 0):
                    gain = best_gains[group, left - cost] + gains[option]
                    if gain > best_gains[group + 1, left]:
                        best_gains[group + 1, left] = gain
                        best_options[group, left] = option
        left = budget
        for group in range(n_groups - 1, -1, -1):
            option = picks[row, group] = best_options[group, left]
            if option >= 0:
                left -= costs[option]
    return picks


@compiled
def taken(cells: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return some rows' cells in some columns, several times faster than indexing does."""
    result = np.empty((len(rows), len(columns)), cells.dtype)
    for i in range(len(rows)):
        row = cells[rows[i]]
        for j in range(len(columns)):
            result[i, j] = row[columns[j]]
    return result


@compiled
def make_changes(
    cells: np.ndarray,
    rows: np.ndarray,
    budgets: np.ndarray,
    changes: np.ndarray,
    needed: np.ndarray,
    best: np.ndarray,
) -> None:
    """Make in `cells` the changes that each row's budget buys. `rows` are the attacker's.

    Each of `changes` has a column's places in `cells`, in `needed` and in `best`.
    """
    for i in np.flatnonzero(budgets):
        for k in range(len(changes)):
            if needed[rows[i], changes[k, 1]] <= budgets[i]:
                cells[i, changes[k, 0]] = best[rows[i], changes[k, 2]]
