"""The shipped sample: the SpamAssassin public corpus as word presence."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from advgame.data.dataset import Dataset, Records, Schema
from advgame.data.words import Words

SAMPLE_PATH = Path(__file__).with_name("spamassassin.npz")
SPLIT_DATE = "2002-08-01"  # the mail before July is nearly all spam


def save_sample(corpus: Dataset, path: Path = SAMPLE_PATH) -> None:
    """Write a corpus compactly: the gaps between a row's columns compress well."""
    presence = corpus.records.words.presence
    gaps = np.diff(presence.indices, prepend=0) % presence.shape[1]
    np.savez_compressed(
        path,
        gaps=gaps.astype(np.min_scalar_type(presence.shape[1])),
        offsets=presence.indptr,
        vocabulary=np.frombuffer("\n".join(corpus.records.words.vocabulary).encode(), np.uint8),
        labels=corpus.labels,
        dates=corpus.dates,
        sizes=corpus.extras["size"],
    )


def load_sample(path: Path = SAMPLE_PATH) -> Dataset:
    """Return the 6,046 messages of the sample in order of arrival."""
    with np.load(path) as stored:
        vocabulary = np.array(stored["vocabulary"].tobytes().decode().split("\n"), dtype=object)
        columns = np.cumsum(stored["gaps"], dtype=np.int64) % len(vocabulary)
        presence = csr_array(
            (np.ones(len(columns)), columns.astype(np.int32), stored["offsets"].astype(np.int32)),
            shape=(len(stored["labels"]), len(vocabulary)),
        )
        records, labels = Records(Words(presence, vocabulary)), stored["labels"]
        ids = np.array([f"sample#{k + 1}" for k in range(len(labels))], dtype=object)
        extras = {"size": stored["sizes"]}
        return Dataset(Schema("mail"), records, labels, stored["dates"], ids, extras)
