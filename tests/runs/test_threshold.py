"""The saved model's false-positive rate on fresh rows, over many draws of the training data."""

import numpy as np
import pandas as pd
import pytest
from samples import result, write

import advgame

TARGET = 0.02
SEEDS = 8


def gaussian(rng, n, positive_share=0.4):
    y = rng.random(n) < positive_share
    x = rng.normal(size=(n, 4)) + np.outer(y, [1, 0.7, 0.3, 0])
    return pd.DataFrame(x.round(3), columns=list("abcd")).assign(label=y.astype(int))


def rare_positives(rng, n):
    return gaussian(rng, n, positive_share=0.02)


def flags(rng, n, count=2):
    """Few distinct rows. With two flags, 7% of the legitimate rows have the highest score."""
    y = rng.random(n) < 0.15
    x = rng.random((n, count)) < np.where(y, 0.8, 0.27)[:, None]
    return pd.DataFrame(x.astype(int)).add_prefix("flag").assign(label=y.astype(int))


def five_flags(rng, n):
    return flags(rng, n, count=5)


def texts(rng, n):
    """More words than rows, so that a model scores its own rows far too well."""
    y = rng.random(n) < 0.5
    spam_words = rng.zipf(1.3, (n, 14)) % 3000
    words = np.where(rng.random((n, 14)) < np.where(y, 0.5, 0.25)[:, None], spam_words, -spam_words)
    rows = [" ".join(f"w{word}".replace("-", "h") for word in row) for row in words]
    return pd.DataFrame({"text": rows, "label": y.astype(int)})


def fresh_rate(draw, seed, overrides, n=900, target=TARGET):
    rng = np.random.default_rng(seed)
    write("rows.csv", draw(rng, n).to_csv(index=False))
    settings = ("data.path=rows.csv", "tune=false", f"target_fpr={target}", f"seed={seed}")
    model = advgame.train(*settings, "baselines=false", *overrides).model
    fresh = draw(rng, 5000)
    return model.predict(fresh[fresh.label == 0].drop(columns="label")).mean()


@pytest.mark.parametrize(
    ("draw", "overrides", "least_share"),
    [
        (gaussian, ["learner.reg=1000"], 0.6),
        (rare_positives, ["learner.reg=100"], 0.4),
        (five_flags, ["learner.reg=10", "adversary.reg=1000"], 0.3),
        (texts, ["learner.reg=0.1", "adversary.reg=10"], 0.4),
    ],
    ids=["strong regularisation", "rare positives", "ties", "overfitting"],
)
def test_the_saved_model_meets_its_target(draw, overrides, least_share):
    if draw is not five_flags:  # the saved model is the same, and no other has to be trained
        overrides = [*overrides, "data.test_path=rows.csv"]
    rates = [fresh_rate(draw, seed, overrides) for seed in range(SEEDS)]
    assert least_share * TARGET <= np.mean(rates) <= 1.2 * TARGET


@pytest.mark.parametrize("seed", range(3))
def test_ties_that_put_the_target_out_of_reach_are_stayed_under_and_named(seed):
    assert fresh_rate(flags, seed, ["output_dir=run"], n=2000) == 0
    assert any("ties put target_fpr=0.02 out of reach" in line for line in result()["data"])


def test_without_ties_nothing_is_said_of_them():
    fresh_rate(gaussian, 0, ["output_dir=run"])
    assert not [line for line in result()["data"] if line.startswith("Warning")]


def test_the_summary_starts_by_saying_that_a_filter_catches_nothing(cli):
    write("rows.csv", flags(np.random.default_rng(0), 1000).to_csv(index=False))
    code, out, _ = cli("train", "data.path=rows.csv", "tune=false")
    assert code == 0
    assert "catches nothing" in out.splitlines()[0]
    write("rows.csv", gaussian(np.random.default_rng(0), 1000).to_csv(index=False))
    assert "catches nothing" not in cli("train", "data.path=rows.csv", "tune=false")[1]


def test_the_thresholds_for_other_rates_allow_for_overfitting():
    overrides = ["learner.reg=0.1", "adversary.reg=10", "data.test_path=rows.csv", "output_dir=run"]
    fresh_rate(texts, 0, overrides)
    model = advgame.load("run")
    fresh = texts(np.random.default_rng(1), 4000).query("label == 0").drop(columns="label")
    for rate in (0.05, 0.1):
        assert 0.4 * rate < model.at_fpr(rate).predict(fresh).mean() < 1.5 * rate


@pytest.mark.parametrize("learner", ["linear", "trees"])
def test_the_labels_of_the_test_rows_do_not_reach_the_tested_model(learner):
    frame = gaussian(np.random.default_rng(0), 400).assign(date=pd.date_range("2020", periods=400))
    relabelled = frame.assign(label=np.where(frame.index >= 340, 1, frame.label))
    thresholds = []
    for name, rows in (("first", frame), ("second", relabelled)):
        write(f"{name}.csv", rows.to_csv(index=False))
        settings = ("data.split_date=2020-10-27", f"learner={learner}", "tune=false")
        advgame.train(f"data.path={name}.csv", *settings, f"output_dir={name}")
        thresholds.append(result(name)["tested_threshold"])
    assert thresholds[0] == pytest.approx(thresholds[1], abs=2e-3)
