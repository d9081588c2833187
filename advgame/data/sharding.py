"""Who reads what: the ranks that share the files, and each one's workers."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from advgame.data.options import RunLog
from advgame.system.process_group import ALONE, ProcessGroup, Shard
from advgame.system.workers import Workers

MAX_IMBALANCE = 0.15  # of a rank's mean share of the bytes
ROW_BITS = 36  # in a row's key, below those of its file


@dataclass(frozen=True)
class Portion:
    """A rank's part of a file: of its rows, or blocks of them, every `step`-th from `start` on."""

    file_number: int
    start: int = 0
    step: int = 1

    def has(self, number: Any) -> Any:
        return number % self.step == self.start

    def key(self, row_number: Any) -> Any:
        """Return what orders a row among those of all files."""
        return (self.file_number << ROW_BITS) + row_number


WHOLE_FILE = Portion(file_number=0)


@dataclass(frozen=True)
class Readers:
    ranks: ProcessGroup = ALONE
    workers: Workers = field(default_factory=Workers)

    def portions(self, files: Sequence[Path]) -> dict[int, Portion]:
        """Return this rank's portions, by the files' places in `files`.

        Files are dealt whole. Only those that are too large for an even deal are read by all.
        """
        ranks = self.ranks
        if ranks.size == 1:
            return {number: Portion(number) for number in range(len(files))}
        sizes = [1 + file_size(file) for file in files]
        largest_first = sorted(range(len(files)), key=lambda number: -sizes[number])
        allowed_difference = MAX_IMBALANCE * sum(sizes) / ranks.size
        for n_shared in range(len(files) + 1):
            owners, difference = _dealt(largest_first[n_shared:], sizes, ranks.size)
            if difference <= allowed_difference:
                break
        return {
            number: Portion(number) if number in owners else Portion(number, ranks.rank, ranks.size)
            for number in range(len(files))
            if owners.get(number, ranks.rank) == ranks.rank
        }

    def shard(self, keys: Sequence[int] | np.ndarray) -> Shard:
        return Shard.by_keys(self.ranks, np.asarray(keys, np.int64))

    def pool(self, log: RunLog) -> None:
        """Let every rank know what any has noted so far."""
        if self.ranks.size == 1:
            return
        pooled: dict[str, dict[str, None]] = {}
        for lines, left_out in self.ranks.gathered((log.lines, log.left_out)):
            for line in lines:
                log.say(line)
            for reason, names in left_out.items():
                pooled.setdefault(reason, {}).update(dict.fromkeys(names))
        log.left_out.update({reason: list(names) for reason, names in pooled.items()})


def file_size(file: Path) -> int:
    """A file that is gone counts as empty. Its reader will say so."""
    try:
        return file.stat().st_size
    except OSError:
        return 0


def _dealt(numbers: list[int], sizes: list[int], n_ranks: int) -> tuple[dict[int, int], int]:
    """Give each file to the rank with the least. Return the owners, and the loads' range."""
    loads = [(0, rank) for rank in range(n_ranks)]
    owners = {}
    for number in numbers:
        load, rank = loads[0]
        owners[number] = rank
        heapq.heapreplace(loads, (load + sizes[number], rank))
    return owners, max(loads)[0] - min(loads)[0]
