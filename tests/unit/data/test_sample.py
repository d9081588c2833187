import runpy
from pathlib import Path

import numpy as np
from samples import mail_folders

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


def test_the_script_builds_a_sample_without_rare_words(monkeypatch):
    monkeypatch.setattr("sys.argv", ["build_sample.py", mail_folders(), "--out", "sample.npz"])
    runpy.run_path(Path(__file__).parents[3] / "scripts/build_sample.py", run_name="__main__")
    built = load_sample(Path("sample.npz"))
    assert np.bincount(built.labels).tolist() == [30, 30]
    assert "cheap" in built.records.words.vocabulary
    assert "secret1" not in built.records.words.vocabulary
