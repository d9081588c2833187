"""Rebuild the shipped sample from the SpamAssassin public corpus. See docs/reference/sample.md."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from advgame.data.dataset import Records
from advgame.data.options import DataOptions, RunLog
from advgame.data.preprocessing import Preprocessing
from advgame.data.read import read
from advgame.data.sample import SAMPLE_PATH, TOKENISER, save_sample

MIN_MESSAGES = 3  # rarer words could identify a sender


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="the folder that holds spam-1, easy-ham-1, ...")
    parser.add_argument("--out", type=Path, default=SAMPLE_PATH)
    args = parser.parse_args()

    corpus = read(
        DataOptions(args.corpus),
        RunLog(),
        preprocessing=Preprocessing(TOKENISER, checks_labels=False),
    )
    words = corpus.records.words.keep(corpus.records.words.counts() >= MIN_MESSAGES)
    corpus = replace(corpus, records=Records(words))
    save_sample(corpus.rows(np.argsort(corpus.dates, kind="stable")), args.out)
    print(f"{corpus.describe()}, with {len(words.vocabulary):,} words: {args.out}")


if __name__ == "__main__":
    main()
