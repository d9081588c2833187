"""Several files as one table."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from advgame.data.dataset import Schema
from advgame.data.options import DataOptions, RunLog
from advgame.data.sharding import Readers
from advgame.data.tables.chunks import Chunk, table_chunks
from advgame.data.tables.frames import joined_cells
from advgame.errors import InputError
from advgame.system.progress import progress

MAX_DAMAGED_SHARE = 0.1  # with more damaged rows than this, the file has been misread


def joined_table(
    paths: Sequence[Path],
    options: DataOptions,
    log: RunLog,
    model: Schema | None,
    readers: Readers,
) -> Chunk:
    """Return this rank's undamaged rows of every file, with the columns spelt as in the first."""
    ranks = readers.ranks
    chunks_by_file: dict[int, list[Chunk]] = {}
    with ranks.sync_errors(), progress(None, "Reading", "rows") as bar:
        for number, portion in readers.portions(paths).items():
            for chunk in table_chunks(paths[number], options, log, model, portion):
                bar.update(len(chunk.cells))
                chunks_by_file.setdefault(number, []).append(chunk)
    readers.pool(log)

    # Without their rows, the first chunks of all files say what the table is like.
    own_heads = {number: _without_rows(chunks[0]) for number, chunks in chunks_by_file.items()}
    heads = dict(sorted(ChainMap(*ranks.gathered(own_heads)).items()))
    with ranks.sync_errors():
        chunks = [
            _renamed_like(chunk, heads[0], paths[number], paths[0])
            for number, chunks in chunks_by_file.items()
            for chunk in chunks
            if len(chunk.cells)
        ]
    if not any(ranks.gathered(len(chunks))):
        raise InputError(f"{paths[0]} has a header, but no rows")
    chunks = chunks or [heads[0]]
    table = replace(
        heads[0],
        cells=joined_cells([chunk.cells for chunk in chunks]),
        problems=pd.concat([chunk.problems for chunk in chunks]),
        has_semicolons=any(head.has_semicolons for head in heads.values()),
        encoding=next(filter(None, (head.encoding for head in heads.values())), None),
        keys=None,
        shard=readers.shard(np.concatenate([chunk.keys for chunk in chunks])),
    )
    return _without_damaged_rows(table, log)


def _without_rows(chunk: Chunk) -> Chunk:
    no_keys = np.zeros(0, np.int64)
    return replace(chunk, cells=chunk.cells[:0].copy(), problems=chunk.problems[:0], keys=no_keys)


def _renamed_like(chunk: Chunk, first: Chunk, path: Path, first_path: Path) -> Chunk:
    first_names = list(first.cells.columns)
    match = chunk.names.match(first_names)
    unshared = {*first_names} - match.keys() | {*chunk.cells.columns} - {*match.values()}
    if unshared:
        raise InputError(f"only one of {first_path} and {path} has the column {min(unshared)!r}")
    return replace(chunk, cells=chunk.cells.rename(columns={v: k for k, v in match.items()}))


def _without_damaged_rows(table: Chunk, log: RunLog) -> Chunk:
    """Leave out the rows with the wrong number of cells, as long as they are few."""
    is_damaged = (table.problems != "").to_numpy()
    every_problem = table.whole(table.problems)
    problems = every_problem[every_problem != ""]
    tolerated = max(1, MAX_DAMAGED_SHARE * len(every_problem))
    if len(problems) > tolerated or len(problems) == len(every_problem):
        raise InputError(
            f"{problems.index[0]} and {len(problems) - 1:,} more rows have {problems.iloc[0]}"
        )
    for location, problem in problems.items():
        log.leave_out(problem, str(location))
    return table.keep(~is_damaged)
