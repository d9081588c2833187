"""Files in the svmlight format."""

import io
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.datasets import load_svmlight_file

from advgame.data.dataset import Dataset, Records, Schema, undated
from advgame.data.options import DataOptions, Notes
from advgame.data.sources import lines, opened
from advgame.data.tables.labels import choose_classes
from advgame.data.words import Words
from advgame.errors import InputError
from advgame.progress import progress

CHUNK_ROWS = 5000


@dataclass(frozen=True)
class SvmlightChunk:
    """Some rows of a file. `ids` are "file:line", and `targets` the numbers that start the rows."""

    ids: list[str]
    features: Words
    targets: np.ndarray


def svmlight_chunks(path: Path) -> Iterator[SvmlightChunk]:
    """Yield a file's rows, some at a time. Columns keep their numbers."""
    rows_by_line: dict[int, bytes] = {}
    with opened(path) as file:
        for number, line in enumerate(lines(file, path), 1):
            without_comment = line.removeprefix(BOM_UTF8).partition(b"#")[0]
            if row := without_comment.strip():
                rows_by_line[number] = row
            if len(rows_by_line) == CHUNK_ROWS:
                yield _parse_rows(rows_by_line, path)
                rows_by_line = {}
    if rows_by_line:
        yield _parse_rows(rows_by_line, path)


def _parse_rows(rows_by_line: dict[int, bytes], path: Path) -> SvmlightChunk:
    location = f"{path}, lines {min(rows_by_line)} to {max(rows_by_line)}"
    content = io.BytesIO(b"\n".join(rows_by_line.values()))
    try:
        matrix, targets = load_svmlight_file(content, zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{location}: not in the svmlight format: {error}") from error
    if not np.isfinite(matrix.data).all():
        raise InputError(f"{location}: a value is NaN or infinite")
    ids = [f"{path}:{number}" for number in rows_by_line]
    return SvmlightChunk(ids=ids, features=Words.numbered(matrix), targets=targets)


def read_svmlight(paths: Sequence[Path], options: DataOptions, notes: Notes) -> Dataset:
    """Read labelled rows from files that share one numbering of the columns."""
    unread_chunks = (chunk for path in paths for chunk in svmlight_chunks(path))
    chunks = list(progress(unread_chunks, "Reading", "chunks"))
    if not chunks:
        raise InputError(f"{paths[0]} holds no rows")
    features = Words.stack([chunk.features for chunk in chunks])
    targets = np.concatenate([chunk.targets for chunk in chunks])
    label_values = np.char.mod("%g", targets).astype(object)  # 1.0 becomes "1"
    classes = choose_classes(label_values, "label", options, notes)
    uses_column_zero = "0" in features.vocabulary[:1]  # the vocabulary is in numerical order
    schema = Schema(
        "svmlight",
        positive=classes.positive,
        negative=classes.negative,
        first_index=0 if uses_column_zero else 1,
    )
    return Dataset(
        schema=schema,
        records=Records(features),
        labels=classes.labels,
        dates=undated(len(targets)),
        ids=np.array([row_id for chunk in chunks for row_id in chunk.ids], dtype=object),
    )
