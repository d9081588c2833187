"""Small mail folders and tables for the tests."""

import json
from datetime import datetime, timedelta
from email.utils import format_datetime
from pathlib import Path

import numpy as np
import pandas as pd

from advgame.data.encoder import Encoder
from advgame.data.mail.message import parse_message
from advgame.data.options import DataOptions, RunLog
from advgame.data.read import read
from advgame.data.text.spelt_out import JOINED
from advgame.data.text.tokens import TextReader, is_marker

SPAM = "cheap pills offer winner money click free viagra casino bonus".split()  # noqa: SIM905
HAM = "meeting lunch report agenda minutes project draft review budget café".split()  # noqa: SIM905
COMMON = [f"word{k}" for k in range(40)]


def text(spam, rng):
    own, other = (SPAM, HAM) if spam else (HAM, SPAM)
    return " ".join([*rng.choice(own, 4), *rng.choice(other, 1), *rng.choice(COMMON, 6)])


def message(body, day=0, subject="hello"):
    date = format_datetime(datetime(2024, 1, 1) + timedelta(days=day))
    return f"From: a@example.org\nDate: {date}\nSubject: {subject}\n\n{body}\n".encode()


def tokenise(text):
    return TextReader().tokenise(text)


def words_of(text):
    """Return a text's words in order, without the markers of spelt-out ones."""
    return [token for token in tokenise(text) if not token.startswith(JOINED)]


def views_of(raw):
    """Return each view of a message as a string of its words, without the other evidence."""
    views = parse_message(raw if isinstance(raw, bytes) else raw.encode()).views
    return [
        " ".join(word for word in view if ":" not in word and not is_marker(word)) for view in views
    ]


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def mail_folders(root="mail", n=60):
    rng = np.random.default_rng(0)
    for k in range(n):
        body = f"{text(k % 2, rng)} secret{k}"
        write(f"{root}/{'Spam' if k % 2 else 'easy-ham-1'}/{k:03}.msg", message(body, k))
    return root


def table(n=120):
    rng = np.random.default_rng(0)
    fraud = np.arange(n) % 3 == 0
    return pd.DataFrame(
        {
            "id": [f"t{k}" for k in range(n)],
            "date": pd.date_range("2024-01-01", periods=n).strftime("%Y-%m-%d"),
            "amount": (rng.gamma(4, 300, n) + 900 * fraud).round(2),
            "tries": rng.poisson(1 + 2 * fraud),
            "abroad": (rng.random(n) < 0.2 + 0.4 * fraud).astype(int),
            "city": [
                rng.choice(["Köln", "Paris", "Lyon"], p=[0.6, 0.2, 0.2] if f else None)
                for f in fraud
            ],
            "label": np.where(fraud, "fraud", "legit"),
        }
    )


def encoder_of(words):
    """Return the encoder of these words, or of so many."""
    words = [f"w{k}" for k in range(words)] if isinstance(words, int) else words
    return Encoder(words, np.ones(len(words)), [], {})


def load(path, **options):
    log = RunLog()
    return read(DataOptions(path, **options), log), log


def result(folder="run"):
    return json.loads(Path(folder, "result.json").read_text())


def tiny_encoder(folder="sentence-transformers/all-MiniLM-L6-v2"):
    """Save an untrained BERT. A folder of the default model's name is found before the Hub's."""
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *SPAM, *HAM, *COMMON]
    BertTokenizer({word: k for k, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(words), num_hidden_layers=1, **sizes)).save_pretrained(
        folder
    )
    return folder
