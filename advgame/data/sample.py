"""The shipped sample: the SpamAssassin public corpus as word presence."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from advgame.data.dataset import Dataset, Records, Schema
from advgame.data.words import Words

SAMPLE_PATH = Path(__file__).with_name("spamassassin.npz")
TOKENISER = 1
SPLIT_DATE = "2002-08-01"  # the mail before July is nearly all spam


def save_sample(corpus: Dataset, path: Path = SAMPLE_PATH) -> None:
    """Write a corpus compactly.

    Each entry's column is stored as the gap from the entry before, because small numbers compress
    well. Gaps are taken modulo the number of words, so the step back to a new row is positive too.
    """
    words = corpus.records.words
    n_words = len(words.vocabulary)
    gaps = np.diff(words.presence.indices, prepend=0) % n_words
    np.savez_compressed(
        path,
        gaps=gaps.astype(np.min_scalar_type(n_words)),
        offsets=words.presence.indptr,
        vocabulary=np.frombuffer("\n".join(words.vocabulary).encode(), np.uint8),
        labels=corpus.labels,
        dates=corpus.dates,
        sizes=corpus.extras["size"],
    )


def load_sample(path: Path = SAMPLE_PATH) -> Dataset:
    """Return the 6,046 messages of the sample in order of arrival."""
    with np.load(path) as stored:
        labels = stored["labels"]
        vocabulary = np.array(stored["vocabulary"].tobytes().decode().split("\n"), dtype=object)
        columns = np.cumsum(stored["gaps"], dtype=np.int64) % len(vocabulary)
        presence = csr_array(
            (np.ones(len(columns)), columns.astype(np.int32), stored["offsets"].astype(np.int32)),
            shape=(len(labels), len(vocabulary)),
        )
        return Dataset(
            schema=Schema("mail", tokeniser=TOKENISER),
            records=Records(Words(presence, vocabulary)),
            labels=labels,
            dates=stored["dates"],
            ids=np.array([f"sample#{row + 1}" for row in range(len(labels))], dtype=object),
            extras={"size": stored["sizes"]},
        )
