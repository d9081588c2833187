import numpy as np

from advgame.data.sample import SAMPLE_PATH, SPLIT_DATE, load_sample
from advgame.data.split import later_rows


def test_the_sample_has_the_corpus_counts():
    corpus = load_sample()
    later = later_rows(corpus, SPLIT_DATE)
    train, test = corpus.rows(~later), corpus.rows(later)
    assert np.bincount(train.labels).tolist() == [714, 1210]
    assert np.bincount(test.labels).tolist() == [3436, 686]
    assert corpus.records.words.counts().min() == 3
    assert SAMPLE_PATH.stat().st_size <= 2_000_000
