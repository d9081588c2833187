"""Files in the svmlight format."""

import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.datasets import load_svmlight_file

from advgame.data.batch import RowBatch
from advgame.data.dataset import Dataset, Records, Schema, undated
from advgame.data.options import DataOptions, RunLog
from advgame.data.sharding import WHOLE_FILE, Portion, Readers
from advgame.data.sources import lines, opened
from advgame.data.tables.labels import choose_classes
from advgame.data.words import Words
from advgame.errors import InputError
from advgame.system.process_group import ProcessGroup
from advgame.system.progress import progress

CHUNK_ROWS = 5000
# scikit-learn's comment, which it writes only when asked to.
_STATED_BASES = {b"# Column indices are zero-based": 0, b"# Column indices are one-based": 1}
_COLUMN_ZERO = re.compile(rb"[^#]*\s0:")


@dataclass(frozen=True)
class SvmlightChunk:
    """Some rows of a file. `ids` are "file:line", and `targets` the numbers that start the rows."""

    ids: list[str]
    lines: list[int]
    features: Words
    targets: np.ndarray


def svmlight_batches(
    path: Path, model: Schema, options: DataOptions, log: RunLog
) -> Iterator[RowBatch]:
    """Yield a file's rows for scoring."""
    for chunk in _chunks(path, _shift(path, model, options, log)):
        yield RowBatch(chunk.ids, Records(chunk.features), problems=[""] * len(chunk.ids))


def _first_index(path: Path, options: DataOptions) -> int | None:
    """Return where a file starts to count its columns, if it or the user says so."""
    shown = None
    with opened(path) as file:
        for line in lines(file, path):
            shown = 0 if _COLUMN_ZERO.match(line) else _STATED_BASES.get(line.strip())
            if shown is not None:
                break
    if shown == 0 and options.first_index == 1:
        raise InputError(f"data.first_index is 1, but {path} counts its columns from 0")
    return shown if options.first_index is None else options.first_index


def _shift(path: Path, model: Schema, options: DataOptions, log: RunLog) -> int:
    """Return what turns a file's numbering into the model's, where both are known."""
    first_index = _first_index(path, options)
    is_models_a_guess = model.last_index is not None
    if first_index in (None, model.first_index) or is_models_a_guess:
        return 0
    log.say(f"{path} counts its columns from {first_index}, unlike the training file")
    return -1 if first_index == 1 else 1


def _chunks(path: Path, shift: int, portion: Portion = WHOLE_FILE) -> Iterator[SvmlightChunk]:
    """Yield a file's rows, some at a time, with `shift` added to the columns' numbers."""
    rows_by_line: dict[int, bytes] = {}
    with opened(path) as file:
        for number, line in enumerate(lines(file, path), 1):
            without_comment = line.removeprefix(BOM_UTF8).partition(b"#")[0]
            if portion.has(number) and (row := without_comment.strip()):
                rows_by_line[number] = row
            if len(rows_by_line) == CHUNK_ROWS:
                yield _parse_rows(rows_by_line, path, shift)
                rows_by_line = {}
    if rows_by_line:
        yield _parse_rows(rows_by_line, path, shift)


def _parse_rows(rows_by_line: dict[int, bytes], path: Path, shift: int) -> SvmlightChunk:
    location = f"{path}, lines {min(rows_by_line)} to {max(rows_by_line)}"
    content = io.BytesIO(b"\n".join(rows_by_line.values()))
    try:
        matrix, targets = load_svmlight_file(content, zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{location}: not in the svmlight format: {error}") from error
    if not np.isfinite(matrix.data).all():
        raise InputError(f"{location}: a value is NaN or infinite")
    ids = [f"{path}:{number}" for number in rows_by_line]
    return SvmlightChunk(ids, list(rows_by_line), Words.numbered(matrix, shift), targets)


def read_svmlight(
    paths: Sequence[Path],
    options: DataOptions,
    log: RunLog,
    model: Schema | None,
    readers: Readers,
) -> Dataset:
    """Read labelled rows from files that share one numbering of the columns."""
    chunks = []
    keys: list[int] = []
    with readers.ranks.sync_errors():
        portions = readers.portions(paths)
        for number, portion in progress(portions.items(), "Reading", "files"):
            path = paths[number]
            shift = 0 if model is None else _shift(path, model, options, log)
            for chunk in _chunks(path, shift, portion):
                chunks.append(chunk)
                keys += map(portion.key, chunk.lines)
        first_indices = {None if model else _first_index(paths[n], options) for n in portions}
    shard = readers.shard(keys)
    readers.pool(log)
    targets = shard.whole(np.concatenate([[], *(chunk.targets for chunk in chunks)]))
    if not len(targets):
        raise InputError(f"{paths[0]} holds no rows")
    features = Words.joined(Words.none(0), *(chunk.features for chunk in chunks))
    label_values = np.char.mod("%g", targets).astype(object)  # 1.0 becomes "1"
    classes = choose_classes(label_values, "label", options, log)
    return Dataset(
        schema=classes.stored_in(model or _numbering(first_indices, features, readers.ranks)),
        records=Records(features, shard=shard),
        labels=shard.own(classes.labels),
        dates=undated(len(keys)),
        ids=np.array([row_id for chunk in chunks for row_id in chunk.ids], dtype=object),
    )


def _numbering(first_indices: set[int | None], features: Words, ranks: ProcessGroup) -> Schema:
    known = set().union(*ranks.gathered(first_indices)) - {None}
    if len(known) > 1:
        raise InputError("some of the files count their columns from 0, and others from 1")
    if known:
        return Schema("svmlight", first_index=1 if 1 in known else 0)
    last_index = max(ranks.gathered(max(map(int, features.vocabulary), default=0)))
    return Schema("svmlight", first_index=1, last_index=last_index)
