import numpy as np

from advgame.data.sample import SAMPLE_PATH, SPLIT_DATE, load_sample


def test_the_sample_has_the_corpus_counts():
    corpus = load_sample()
    train, test = corpus.split(SPLIT_DATE)
    assert np.bincount(train.labels).tolist() == [714, 1210]
    assert np.bincount(test.labels).tolist() == [3436, 686]
    assert corpus.words.counts().min() == 3
    assert train.words.counts().min() >= 2
    assert SAMPLE_PATH.stat().st_size <= 2_000_000
