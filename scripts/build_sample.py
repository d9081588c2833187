"""Rebuild the shipped sample from the raw SpamAssassin public corpus. See docs/sample.md."""

import argparse
from pathlib import Path

import numpy as np

from advgame.data.corpus import Corpus, Words
from advgame.data.message import parse_message
from advgame.data.sample import SAMPLE_PATH, save_sample
from advgame.data.text import tokenise

MIN_MESSAGES = 3  # rarer words could identify a sender


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds spam-1, easy-ham-1, ...")
    parser.add_argument("--out", type=Path, default=SAMPLE_PATH)
    args = parser.parse_args()

    paths = sorted(args.corpus.glob("*/*.txt"))
    if not paths:
        parser.error(f"no messages match {args.corpus}/*/*.txt")
    messages = [parse_message(path.read_bytes()) for path in paths]
    words = Words.collect(tokenise(message.text) for message in messages)
    corpus = Corpus(
        words.keep(words.counts() >= MIN_MESSAGES),
        labels=np.array([path.parent.name.startswith("spam") for path in paths]),
        dates=np.array([message.date for message in messages], dtype="datetime64[s]"),
        sizes=np.array([message.size for message in messages]),
    )
    save_sample(corpus.rows(np.argsort(corpus.dates, kind="stable")), args.out)
    print(f"{len(paths):,} messages, {len(corpus.words.vocabulary):,} words: {args.out}")


if __name__ == "__main__":
    main()
