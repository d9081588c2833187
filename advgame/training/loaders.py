"""Minibatches of a matrix. Sparse rows stay sparse, also on their way from a loader's workers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from torch.utils.data import DataLoader, Dataset, DistributedSampler


@dataclass
class MatrixRows(Dataset):
    """The rows of a NumPy or SciPy matrix, with their labels and cost factors."""

    x: Any
    y: np.ndarray
    learner_costs: np.ndarray
    adversary_costs: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    def __getitems__(self, rows: list[int]) -> tuple[Any, ...]:
        """A loader asks for a whole batch at once, which slices the matrix once."""
        return self.x[rows], self.y[rows], self.learner_costs[rows], self.adversary_costs[rows]


def shuffled_loader(
    rows: MatrixRows, batch_size: int, num_workers: int, seed: int, rank: int, n_ranks: int
) -> DataLoader:
    """Return a rank's batches. Their order depends on the seed and the epoch alone."""
    # A last batch of one row would stop BatchNorm. Another row is left out in each epoch.
    rows_of_rank = -(-len(rows) // n_ranks)
    has_lone_row = rows_of_rank > batch_size and rows_of_rank % batch_size == 1
    return DataLoader(
        rows,
        batch_size,
        sampler=DistributedSampler(rows, n_ranks, rank, seed=seed),
        num_workers=num_workers,
        collate_fn=tuple,
        drop_last=has_lone_row,
        persistent_workers=num_workers > 0,
    )


def ordered_loader(rows: MatrixRows, batch_size: int) -> DataLoader:
    """Return the batches in their order, for validation."""
    return DataLoader(rows, batch_size, collate_fn=tuple)
