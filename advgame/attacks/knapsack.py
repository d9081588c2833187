"""The multiple-choice knapsack problem, solved exactly for all budgets at once.

Each row picks one offer from each of several menus. Menus are merged one by one, and only the
combinations that gain more than every cheaper one are kept (Nemhauser and Ullmann, 1969).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from advgame.attacks.selection import entry_ranks
from advgame.data.views import entry_rows
from advgame.errors import InputError

PRICE_DECIMALS = 9  # so that thirty times 0.1 is within a budget of 3
MAX_COMBINATIONS = 5000  # of one row, that each gain more than all cheaper ones
ROWS_AT_ONCE = 500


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

    def best_within(self, budget: int) -> "Menu":
        """Return each row's best offer, of a menu that `best_combinations` has made."""
        affordable = self[self.prices <= budget]
        return affordable[np.diff(affordable.rows, append=-1) != 0]

    def least_prices(self, needed_gains: np.ndarray) -> np.ndarray:
        """Return what each row must pay to gain so much, or infinity."""
        enough = self[self.gains >= needed_gains[self.rows]]
        prices = np.full(len(needed_gains), np.inf)
        np.minimum.at(prices, enough.rows, enough.prices)
        return prices


def worth_their_price(rows: np.ndarray, prices: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Return the offers that gain more than all of their row's cheaper ones, by row and price."""
    order = np.lexsort((-gains, prices, rows))
    gain_ranks = np.unique(gains, return_inverse=True)[1]
    keys = (rows * len(gains) + gain_ranks)[order]
    return order[np.diff(np.maximum.accumulate(keys), prepend=-1) > 0]


def best_combinations(menus: Sequence[Menu], n_rows: int) -> Menu:
    """Return the combinations that are the best at some budget."""
    parts = []
    for start in range(0, max(1, n_rows), ROWS_AT_ONCE):
        end = min(start + ROWS_AT_ONCE, n_rows)
        nothing = np.zeros(end - start)
        merged = Menu(np.arange(start, end), nothing, nothing, np.zeros((end - start, 0), int))
        for menu in menus:
            merged = _merged(merged, menu)
        parts.append(vars(merged).values())
    return Menu(*map(np.concatenate, zip(*parts, strict=True)))


def _merged(first: Menu, second: Menu) -> Menu:
    starts = second.rows.searchsorted(first.rows)
    offsets = np.append(0, (second.rows.searchsorted(first.rows, "right") - starts).cumsum())
    in_first = entry_rows(offsets)
    in_second = starts[in_first] + entry_ranks(offsets)
    rows = first.rows[in_first]
    prices = first.prices[in_first] + second.prices[in_second]
    # Downwards, since errors would add up against the attacker.
    prices = np.minimum(prices, prices.round(PRICE_DECIMALS))
    gains = first.gains[in_first] + second.gains[in_second]
    kept = worth_their_price(rows, prices, gains)
    if np.bincount(rows[kept], minlength=1).max() > MAX_COMBINATIONS:
        raise InputError(
            f"a row has more than {MAX_COMBINATIONS:,} useful combinations of actions at different "
            "prices: use round() in the prices"
        )
    picks = np.hstack([first.picks[in_first[kept]], second.picks[in_second[kept]]])
    return Menu(rows[kept], prices[kept], gains[kept], picks)
