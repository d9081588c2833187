"""The ranks that share a run's rows, and each one's share of them.

Every rank must make the same calls in the same order, because each call waits for all of them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from advgame.errors import InputError

T = TypeVar("T")


class ProcessGroup:
    """A team of one. `training.ranks` has that of several processes."""

    rank = 0
    size = 1

    def gathered(self, item: T) -> list[T]:
        """Return every rank's item, in the order of the ranks."""
        return [item]

    def sum(self, tensor: Any) -> Any:
        """Add up a torch tensor over the ranks."""
        return tensor

    def have_all_failed(self) -> bool:
        """After a failure on this rank, wait a little for the same call from the others."""
        return True

    def joined(self, values: np.ndarray) -> np.ndarray:
        """Return every rank's values, one rank after another."""
        return np.concatenate(self.gathered(values))

    @contextmanager
    def sync_errors(self) -> Iterator[None]:
        """Raise on every rank what a `with` block raises on any. It must exchange nothing."""
        failure = None
        try:
            yield
        except (InputError, OSError) as error:
            if self.size == 1:
                raise
            failure = error
        for each in filter(None, self.gathered(failure)):
            raise each


@dataclass(frozen=True)
class Shard:
    """This rank's rows among `n_rows`: their `positions`, in rising order.

    A process that has all the rows needs neither. An index "of all rows" is in rising order too.
    """

    ranks: ProcessGroup
    positions: np.ndarray | None = None
    n_rows: int = 0

    @classmethod
    def by_keys(cls, ranks: ProcessGroup, keys: np.ndarray) -> "Shard":
        """Order the rows of all ranks by their keys, which rise within each rank."""
        if ranks.size == 1:
            return EVERYTHING
        every_key = np.sort(ranks.joined(keys))
        return cls(ranks, every_key.searchsorted(keys), len(every_key))

    def whole(self, values: np.ndarray) -> np.ndarray:
        """Return a value for each of all rows, from one for each of this rank's."""
        if self.positions is None:
            return values
        return self.ranks.joined(values)[np.argsort(self.ranks.joined(self.positions))]

    def own(self, values: np.ndarray) -> np.ndarray:
        """Undo `whole`."""
        return values if self.positions is None else values[self.positions]

    def part(self, index: np.ndarray) -> tuple[np.ndarray, "Shard"]:
        """For an index of all rows, return that of this rank's among them, and its share."""
        if self.positions is None:
            return index, self
        own_index = np.flatnonzero(np.isin(self.positions, index))
        return own_index, Shard(
            self.ranks, index.searchsorted(self.positions[own_index]), len(index)
        )


ALONE = ProcessGroup()
EVERYTHING = Shard(ALONE)
