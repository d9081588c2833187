"""The data to time on. Each function returns a matrix and boolean labels."""

from argparse import Namespace
from collections.abc import Iterator
from datetime import datetime, timedelta
from email.utils import format_datetime
from itertools import islice, product
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_files

from advgame.data.sample import load_sample

Data = tuple[Any, np.ndarray]
PAPER_ROWS, PAPER_COLUMNS = 65_000, 329_518
MAILBOXES_A_CLASS = 10
FIRST_DATE = datetime(2024, 1, 1)
ENVELOPE = "From a@example.org Mon Jan  1 00:00:00 2024\nFrom: a@example.org"


def real_mail(options: Namespace) -> Iterator[tuple[str, Data]]:
    """Yield the shipped sample, and the user's files."""
    corpus, stride = load_sample(), 8 if options.quick else 1
    yield "sample", (corpus.records.words.presence[::stride], corpus.labels[::stride])
    if options.files:
        parts = load_svmlight_files([str(path) for path in options.files])
        labels = np.concatenate(parts[1::2])
        x = sparse.csr_array(sparse.vstack(parts[::2]))
        yield "+".join(p.name.split(".")[0] for p in options.files), (x, labels == labels.max())


def table(n: int, m: int = 100) -> Data:
    """Return correlated Gaussian columns, with classes that overlap."""
    rng = np.random.default_rng(0)
    y = rng.random(n) < 0.4
    shared = rng.normal(size=(n, 5)) @ rng.normal(size=(5, m)) / 2
    return rng.normal(size=(n, m)) + shared + np.outer(y, rng.normal(size=m) / 3), y


def paper_mail(options: Namespace) -> Data:
    """Return generated mail of the paper's size."""
    shrink = 100 if options.quick else 1
    return zipf_mail(PAPER_ROWS // shrink, PAPER_COLUMNS // shrink)


def zipf_mail(n: int, m: int = PAPER_COLUMNS) -> Data:
    """Return about 200 distinct words a message, with 3% of the messages in the other's style."""
    rng = np.random.default_rng(0)
    lean = np.exp(np.outer([-1, 1], rng.normal(0, 0.25, m)))
    shares = np.cumsum(lean / np.arange(1, m + 1), axis=1)
    y = rng.random(n) < 0.5
    styles, blocks = y ^ (rng.random(n) < 0.03), []
    for style in np.array_split(styles.astype(int), 1 + n // 5000):
        rows = np.repeat(np.arange(len(style)), rng.gamma(4, 68, len(style)).astype(int))
        draws, columns = rng.random(len(rows)), np.empty(len(rows), np.int32)
        for k, share in enumerate(shares):
            own = style[rows] == k
            columns[own] = share.searchsorted(draws[own] * share[-1])
        places = (rows.astype(np.int32), columns)
        blocks.append(sparse.csr_array((np.ones(len(rows), bool), places), (len(style), m)))
    return sparse.vstack(blocks, format="csr").astype(float), y


def write_mailboxes(folder: Path, n: int) -> Path:
    """Write `zipf_mail` as mailboxes of spam and of ham, each message with its words shuffled."""
    x, y = zipf_mail(n)
    spellings = islice(product(ascii_lowercase, repeat=4), x.shape[1])
    words = np.array(["".join(letters) for letters in spellings], object)
    rng = np.random.default_rng(0)
    for name, rows in (("spam", np.flatnonzero(y)), ("ham", np.flatnonzero(~y))):
        (folder / name).mkdir(parents=True)
        for number, part in enumerate(np.array_split(rows, MAILBOXES_A_CLASS)):
            with (folder / name / f"{number}.mbox").open("w") as file:
                for row in part:
                    columns = rng.permutation(x.indices[x.indptr[row] : x.indptr[row + 1]])
                    date = format_datetime(FIRST_DATE + timedelta(minutes=int(row)))
                    file.write(f"{ENVELOPE}\nDate: {date}\n\n{' '.join(words[columns])}\n\n")
    return folder
