"""The multiple-choice knapsack problem, solved exactly.

Each row picks one offer from each of several menus. Menus are merged one by one, and only the
combinations that gain more than every cheaper one are kept (Nemhauser and Ullmann, 1969).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from advgame.attacks.attack import MAX_BUDGET
from advgame.attacks.selection import entry_ranks
from advgame.data.views import entry_rows
from advgame.errors import InputError

PRICE_DECIMALS = 9  # so that thirty times 0.1 is within a budget of 3
MAX_COMBINATIONS = 5000  # of one row, that each gain more than all cheaper ones
ROWS_AT_ONCE = 200


@dataclass(frozen=True)
class Menu:
    """Offers to some rows, in the order of the rows. Each row has one for nothing.

    `picks` is offers × the menus that this one was merged from: what each stands for there.
    """

    rows: np.ndarray
    prices: np.ndarray
    gains: np.ndarray
    picks: np.ndarray

    def __getitem__(self, index: np.ndarray | slice) -> "Menu":
        return Menu(self.rows[index], self.prices[index], self.gains[index], self.picks[index])

    @classmethod
    def of_counts(cls, gains: np.ndarray, price: float) -> "Menu":
        """Offer each row its best k of some changes, which all have one price. It picks k."""
        best_first = -np.sort(-gains, axis=1)
        totals = np.pad(best_first, ((0, 0), (1, 0))).cumsum(axis=1)
        rows, counts = np.nonzero(np.pad(best_first > 0, ((0, 0), (1, 0)), constant_values=True))
        return cls(rows, counts * price, totals[rows, counts], counts[:, None])


def best_within(menus: Sequence[Menu], budget: int) -> Menu:
    """Return each row's best combination within a budget."""
    if budget == MAX_BUDGET:
        menus = [replace(menu, prices=np.zeros(len(menu.rows))) for menu in menus]
    rows = np.unique(menus[0].rows)
    combinations = _combinations(menus, rows, budget, np.full(len(rows), np.inf))
    return combinations[np.diff(combinations.rows, append=-1) != 0]


def least_prices(menus: Sequence[Menu], needed_gains: np.ndarray) -> np.ndarray:
    """Return what each row must pay to gain so much, or infinity."""
    most = np.zeros((len(menus), len(needed_gains)))
    for own_most, menu in zip(most, menus, strict=True):
        np.maximum.at(own_most, menu.rows, menu.gains)
    rows = np.flatnonzero(most.cumsum(axis=0)[-1] >= needed_gains)
    combinations = _combinations(menus, rows, np.inf, needed_gains)
    enough = combinations[combinations.gains >= needed_gains[combinations.rows]]
    prices = np.full(len(needed_gains), np.inf)
    prices[enough.rows] = enough.prices
    return prices


def worth_their_price(rows: np.ndarray, prices: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Return the offers that gain more than all of their row's cheaper ones, by row and price."""
    order = np.lexsort((-gains, prices, rows))
    gain_ranks = np.unique(gains, return_inverse=True)[1]
    keys = (rows * len(gains) + gain_ranks)[order]
    return order[np.diff(np.maximum.accumulate(keys), prepend=-1) > 0]


def _combinations(
    menus: Sequence[Menu], rows: np.ndarray, budget: float, enough: np.ndarray
) -> Menu:
    """Return those that are worth their price. A gain counts up to what is `enough` for its row."""
    parts = []
    for some_rows in np.array_split(rows, 1 + len(rows) // ROWS_AT_ONCE):
        nothing = np.zeros(len(some_rows))
        merged = Menu(some_rows, nothing, nothing, np.zeros((len(some_rows), 0), int))
        for menu in menus:
            merged = _merged(merged, menu, budget, enough)
        parts.append(vars(merged).values())
    return Menu(*map(np.concatenate, zip(*parts, strict=True)))


def _merged(first: Menu, second: Menu, budget: float, enough: np.ndarray) -> Menu:
    starts = second.rows.searchsorted(first.rows)
    offsets = np.append(0, (second.rows.searchsorted(first.rows, "right") - starts).cumsum())
    in_first = entry_rows(offsets)
    in_second = starts[in_first] + entry_ranks(offsets)
    rows = first.rows[in_first]
    prices = first.prices[in_first] + second.prices[in_second]
    # Downwards, since errors would add up against the attacker.
    prices = np.minimum(prices, prices.round(PRICE_DECIMALS))
    gains = np.minimum(first.gains[in_first] + second.gains[in_second], enough[rows])
    kept = np.flatnonzero(prices <= budget)
    kept = kept[worth_their_price(rows[kept], prices[kept], gains[kept])]
    if np.bincount(rows[kept], minlength=1).max() > MAX_COMBINATIONS:
        raise InputError(
            f"a row has more than {MAX_COMBINATIONS:,} useful combinations of actions at different "
            "prices: use round() in the prices"
        )
    picks = np.hstack([first.picks[in_first[kept]], second.picks[in_second[kept]]])
    return Menu(rows[kept], prices[kept], gains[kept], picks)
