"""`+experiment=text_encoder`, with a tiny model."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
from samples import HAM, SPAM, mail_folders, result, table, text, tiny_encoder, write

import advgame

EXPERIMENT = ("train", "+experiment=text_encoder", "output_dir=run")


def write_texts(name, n, seed):
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    texts = [text(spam, rng) for spam in y]
    pd.DataFrame({"label": np.where(y, "spam", "ham"), "text": texts}).to_csv(name, index=False)


def test_it_learns_a_users_texts_and_its_weights_score_them(cli):
    tiny_encoder()
    write_texts("texts.csv", 200, seed=0)
    write_texts("later.csv", 40, seed=1)
    settings = ("data.test_path=later.csv", "optimizer.lr=0.02", "adversary.radius=0.02")
    code, out, err = cli(*EXPERIMENT, "data.path=texts.csv", *settings, "batch_size=16")
    assert code == 0 and "a heuristic" in out, err
    test = result()["test"]
    assert test["accuracy"] > 0.9 and test["robust_loss"] > test["loss"]

    encoder = advgame.TextEncoder()
    safetensors.torch.load_model(encoder, "run/learner.safetensors")
    later = pd.read_csv("later.csv")
    is_right = (encoder.decision_function(later.text) > 0) == (later.label == "spam")
    assert is_right.mean() == pytest.approx(test["accuracy"])
    alone = encoder.decision_function([SPAM[0]])
    beside_a_long_text = encoder.decision_function([" ".join(HAM), SPAM[0]])
    assert beside_a_long_text[1] == pytest.approx(alone[0], abs=1e-4)

    write_texts("texts.csv", 200, seed=2)
    code, _, err = cli("train", "resume=true", "output_dir=run", "trainer.max_epochs=4")
    assert code == 3 and "other data" in err


def test_it_reads_mail():
    data = advgame.TextDataModule(mail_folders(), tiny_encoder())
    parts = (data.training_rows, data.validation_rows, data.test_rows)
    assert sum(map(len, parts)) == len({text for part in parts for text, _ in part}) == 60
    assert all(text.startswith("hello\n") for text, _ in data.test_rows)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("seed=0", "give data.path"),
        ("data.path=table.csv", "a column of texts"),
        ("data.path=mail learner.model=./missing", "cannot load the model ./missing"),
        ("data.path=mail learner.max_tokens=0", "max_tokens must be"),
        ("data.path=mail adversary.layer=words", "has no layer words"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_folder(cli, setting, message):
    tiny_encoder()
    mail_folders()
    write("table.csv", table().to_csv(index=False))
    code, _, err = cli(*EXPERIMENT, *setting.split())
    assert code == 3 and message in err and not Path("run").exists()


def test_without_transformers_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(advgame.InputError, match=r"extra \[text\]"):
        advgame.TextEncoder()
