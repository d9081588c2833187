"""One thing that an attacker can do."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from advgame.data.actions.expression import Expression, Scalar, as_column

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Action:
    """Each combination of `choices` is one way to take it.

    Attributes:
        sets: The columns' new values, from the row as it was before.
        derived: The columns that follow from those, to be computed in this order.
    """

    name: str
    choices: dict[str, list[Scalar]]
    when: Expression
    price: Expression
    sets: dict[str, Expression]
    derived: dict[str, Expression]

    @property
    def changes(self) -> set[str]:
        """The columns that it can change."""
        return {*self.sets, *self.derived}

    @property
    def reads(self) -> set[str]:
        """The columns that its expressions use."""
        expressions = (self.when, self.price, *self.sets.values(), *self.derived.values())
        return {column for expression in expressions for column in expression.reads}

    @property
    def n_ways(self) -> int:
        return math.prod(map(len, self.choices.values()))

    @cached_property
    def ways(self) -> Columns:
        """The value of each choice in each way."""
        grids = np.meshgrid(*map(as_column, self.choices.values()), indexing="ij")
        return {name: grid.ravel() for name, grid in zip(self.choices, grids, strict=True)}

    def describe(self, way: int) -> str:
        """Return a phrase such as "split(parts=3)"."""
        places = np.unravel_index(way, list(map(len, self.choices.values())))
        pairs = zip(self.choices.items(), places, strict=True)
        chosen = ", ".join(f"{name}={values[place]}" for (name, values), place in pairs)
        return f"{self.name}({chosen})" if chosen else self.name
