"""What trees are grown from, and within which limits."""

from dataclasses import dataclass, replace

import numpy as np

MIN_DRAWN_COLUMNS = 8


@dataclass(frozen=True, kw_only=True)
class Growth:
    """How trees are grown. docs/reference/trees.md explains the keys."""

    depth: int = 5
    rate: float = 0.15
    reg: float = 1.0
    bins: int = 64
    column_share: float = 0.55
    additive: bool = False


@dataclass(frozen=True)
class Constraints:
    """What a path may test. Columns go by their places in the `Grid`.

    Attributes:
        columns: Those that the trees may use.
        groups: A number for each column that can be attacked. A path tests only one such group.
        isolated: Those of them that share a path with no other column at all.
        directions: 1 for a column in which the score may only rise, and −1 for the opposite.
    """

    columns: list[int]
    groups: dict[int, int]
    isolated: set[int]
    directions: dict[int, int]

    def drawn(self, share: float, rng: np.random.Generator) -> "Constraints":
        """Keep a share of the columns, at random. That makes stages faster, and more varied."""
        count = max(MIN_DRAWN_COLUMNS, round(share * len(self.columns)))
        kept = set(rng.permutation(self.columns)[:count].tolist())
        return replace(self, columns=[column for column in self.columns if column in kept])

    def stands_alone(self, column: int) -> bool:
        """Whether a path that tests this column tests no other."""
        return column in self.isolated or len(self.groups) == len(self.columns)


@dataclass(frozen=True)
class Sample:
    """Rows' `cells` in some columns, with the first and second derivatives of their losses."""

    cells: np.ndarray
    gradients: np.ndarray
    hessians: np.ndarray
