"""Labelled messages as a run keeps them: their words in order, in a private NumPy archive."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from advgame.data.dataset import Dataset, Records, Schema
from advgame.data.views import TokenViews
from advgame.data.words import Words
from advgame.errors import InputError, check_format
from advgame.system.files import write_bytes

FORMAT = 3  # whose views may have the tokens GUESSED and DOCUMENT
EXTRA_PREFIX = "extra_"
VIEW_ARRAYS = ("tokens", "view_starts", "row_starts")


def messages_file(folder: Path, rank: int = 0) -> Path:
    """Return where a run keeps the training messages that one rank has read."""
    return folder / (f"messages-rank{rank}.npz" if rank else "messages.npz")


def write_texts(path: Path, data: Dataset) -> None:
    """Store all that training sees of `data`, which holds words alone."""
    write_bytes(path, texts_bytes(data), private=True)


def texts_bytes(data: Dataset) -> bytes:
    words = data.records.words
    arrays: dict[str, Any] = {
        "format": np.array(FORMAT),
        "vocabulary": np.frombuffer("\n".join(words.vocabulary).encode(), np.uint8),
        "columns": words.presence.indices,
        "offsets": words.presence.indptr,
        "labels": data.labels,
        "dates": data.dates,
        "n_shares": np.array(data.shard.ranks.size),
    }
    arrays |= {EXTRA_PREFIX + name: values for name, values in data.extras.items()}
    if words.views is not None:
        arrays |= {name: getattr(words.views, name) for name in VIEW_ARRAYS}
    content = io.BytesIO()
    np.savez(content, **arrays)
    return content.getvalue()


def read_texts(path: Path, schema: Schema) -> Dataset:
    """Read what `write_texts` has stored."""
    return _as_dataset(_arrays(path), path, schema)


def read_shards(path_of: Callable[[int], Path], schema: Schema) -> Dataset:
    """Read and join what the ranks of one run have stored, each at its own path."""
    first = _arrays(path_of(0))
    n_shards = int(first.get("n_shares", 1))
    parts = [_as_dataset(first, path_of(0), schema)]
    for path in map(path_of, range(1, n_shards)):
        arrays = _arrays(path) if path.exists() else {}
        if arrays.get("n_shares") != n_shards:
            raise InputError(
                f"{path} is missing or out of date, and has a part of the run's messages: resume "
                "the run to store them again"
            )
        parts.append(_as_dataset(arrays, path, schema))
    return joined_texts(parts)


def _arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(path) as archive:
            arrays = dict(archive)
        version = int(arrays["format"])
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
        raise InputError(f"{path} is damaged") from error
    check_format(str(path), version, FORMAT)
    return arrays


def _as_dataset(arrays: dict[str, np.ndarray], path: Path, schema: Schema) -> Dataset:
    text = arrays["vocabulary"].tobytes().decode()
    vocabulary = np.array(text.split("\n") if text else [], object)
    labels = arrays["labels"]
    entries = (np.ones(len(arrays["columns"])), arrays["columns"], arrays["offsets"])
    presence = sparse.csr_array(entries, shape=(len(labels), len(vocabulary)))
    views = TokenViews(*map(arrays.__getitem__, VIEW_ARRAYS)) if "tokens" in arrays else None
    return Dataset(
        schema=schema,
        records=Records(Words(presence, vocabulary, views)),
        labels=labels,
        dates=arrays["dates"],
        ids=np.array([f"{path}#{row + 1}" for row in range(len(labels))], object),
        extras={
            name.removeprefix(EXTRA_PREFIX): values
            for name, values in arrays.items()
            if name.startswith(EXTRA_PREFIX)
        },
    )


def joined_texts(parts: list[Dataset]) -> Dataset:
    """Return the rows of all parts, which hold words alone, with the extras of the first."""
    first = parts[0]
    if len(parts) == 1:
        return first
    return Dataset(
        schema=first.schema,
        records=Records(Words.joined(*(part.records.words for part in parts))),
        labels=np.concatenate([part.labels for part in parts]),
        dates=np.concatenate([part.dates for part in parts]),
        ids=np.concatenate([part.ids for part in parts]),
        extras={
            name: np.concatenate([part.extras[name] for part in parts]) for name in first.extras
        },
    )
