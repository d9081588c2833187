"""Files in the svmlight format."""

import io
from collections.abc import Iterator, Sequence
from itertools import islice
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

CHUNK = 5000


def svmlight_chunks(path: Path) -> Iterator[tuple[list[str], Words, np.ndarray]]:
    """Yield the ids, features and labels of some rows at a time. Columns keep their numbers."""
    with opened(path) as file:
        stripped = (
            line.removeprefix(b"\xef\xbb\xbf").partition(b"#")[0] for line in lines(file, path)
        )
        rows = ((number, line.strip()) for number, line in enumerate(stripped, 1) if line.strip())
        while chunk := list(islice(rows, CHUNK)):
            numbers, texts = zip(*chunk, strict=True)
            place = f"{path}, lines {numbers[0]} to {numbers[-1]}"
            try:
                x, y = load_svmlight_file(io.BytesIO(b"\n".join(texts)), zero_based=True)
            except (ValueError, OverflowError) as error:
                raise InputError(f"{place}: not in the svmlight format: {error}") from error
            if not np.isfinite(x.data).all():
                raise InputError(f"{place}: a value is NaN or infinite")
            yield [f"{path}:{number}" for number in numbers], Words.numbered(x), y


def read_svmlight(paths: Sequence[Path], options: DataOptions, notes: Notes) -> Dataset:
    """Read labelled rows from files that share one numbering of the columns."""
    chunks = list(
        progress((c for path in paths for c in svmlight_chunks(path)), "Reading", "chunks")
    )
    if not chunks:
        raise InputError(f"{paths[0]} holds no rows")
    ids, parts, targets = zip(*chunks, strict=True)
    words, values = Words.stack(parts), np.char.mod("%g", np.concatenate(targets)).astype(object)
    labels, positive, negative = choose_classes(values, "label", options, notes)
    first = int("0" not in words.vocabulary[:1])
    schema = Schema("svmlight", positive=positive, negative=negative, first_index=first)
    names = np.array([name for chunk in ids for name in chunk], dtype=object)
    return Dataset(schema, Records(words), labels, undated(len(labels)), names)
