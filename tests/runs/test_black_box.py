"""`evaluate` on another library's model."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from samples import mail_folders, table, text, write
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import advgame
from advgame import InputError


def recalls(report):
    return report["models"]["advgame"]["attacks"][report["attack"]]["saved"]["recall"]


@pytest.fixture
def rows():
    return write("t.csv", table().to_csv(index=False))


def test_a_function_of_a_table_is_attacked_within_the_rules(rows):
    def score(frame):
        return frame.amount.fillna(1e9) / 1000 + frame.tries + (frame.city == "Köln")

    rules = {"amount": {"direction": "down", "reach": 500}, "city": "both"}
    report = advgame.evaluate(score, rows, "out", adversary={"columns": rules}, threshold=4.2)
    fraud = table()[::3]
    gains = np.sort([np.full(40, 0.5), fraud.city == "Köln"], axis=0)[::-1].cumsum(axis=0)
    expected = [(score(fraud) - gain > 4.2).mean() for gain in (0, *gains, gains[-1])]
    assert recalls(report) == expected
    assert report["attacks"]["columns"]["rigour"] == "a heuristic"
    assert "your model" in Path("out/report.html").read_text()


def test_legitimate_rows_raise_their_scores_if_both_classes_adapt(rows):
    adversary = {"columns": {"tries": {"reach": 1, "blank": False}}, "both_classes": True}
    report = advgame.evaluate(lambda frame: frame.tries, rows, adversary=adversary, threshold=2.5)
    tries = table().query("label == 'legit'").tries
    fprs = report["models"]["advgame"]["attacks"]["columns"]["saved"]["fpr"]
    assert fprs[:2] == [(tries > 2.5).mean(), (tries + 1 > 2.5).mean()]
    assert fprs[0] < fprs[1]


def test_gaps_and_huge_values_are_tried(rows):
    def recall(score):
        report = advgame.evaluate(
            score, rows, adversary={"columns": {"amount": "up"}}, threshold=0.5
        )
        return recalls(report)[:2]

    assert recall(lambda frame: frame.amount.notna()) == [1, 0]
    assert recall(lambda frame: ~(frame.amount > 1e5)) == [1, 0]
    assert recall(lambda frame: ~(frame.amount < 0)) == [1, 1]


def test_a_fitted_pipeline_keeps_its_own_threshold_and_classes(rows):
    frame = table()
    features = make_column_transformer(
        (StandardScaler(), ["amount", "tries"]), (OneHotEncoder(), ["city"])
    )
    model = make_pipeline(features, LogisticRegression())
    model.fit(frame[["city", "tries", "amount"]], frame.label)  # "fraud" is its first class
    report = advgame.evaluate(model, rows, budgets=[0, "all"], adversary={"columns": {"*": "both"}})
    assert recalls(report) == [(model.predict(frame[::3]) == "fraud").mean(), 0]


def test_flags_keep_their_spelling_and_columns_their_names():
    frame = table()[["amount", "abroad", "label"]].rename(columns={"amount": "net amount"})
    frame["abroad"] = frame.abroad.map({0: "no", 1: "yes"})
    path = write("t.csv", frame.to_csv(index=False))
    report = advgame.evaluate(lambda rows: rows.abroad == "yes", path, threshold=0.5)
    assert recalls(report)[:2] == [(frame.abroad[::3] == "yes").mean(), 0]

    inputs = frame[["net amount"]].set_axis(["net_amount"], axis=1)
    model = LogisticRegression().fit(inputs, frame.label == "fraud")
    assert recalls(advgame.evaluate(model, path))[0] == model.predict(inputs[::3]).mean()
    with pytest.raises(InputError, match="'net_amount'"):
        advgame.evaluate(model, write("t.csv", table().to_csv(index=False)))


def test_a_model_of_arrays_gets_arrays():
    frame = table()[["amount", "tries", "label"]]
    model = LogisticRegression().fit(frame.to_numpy()[:, :2], frame.label == "fraud")
    report = advgame.evaluate(model, write("t.csv", frame.to_csv(index=False)))
    assert (
        recalls(report)[0] == model.predict(frame.to_numpy()[::3, :2]).mean() > recalls(report)[2]
    )


def test_a_model_of_text_is_attacked_by_its_best_words():
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    texts = [text(spam, rng) for spam in y]
    model = make_pipeline(CountVectorizer(binary=True), LogisticRegression()).fit(texts, y)
    write("t.csv", "label,text\n" + "".join(f"{s},{t}\n" for s, t in zip(y, texts, strict=True)))
    ladder = {"add": [0, 2, 4], "remove": [0, 1, 0]}
    x, weights = model[0].transform(texts[1::2]).toarray(), model[1].coef_[0]
    additions = np.sort((1 - x) * weights).cumsum(axis=1)
    clean = model.decision_function(texts[1::2])
    worst = [clean, clean + additions[:, 1] - (x * weights).max(axis=1), clean + additions[:, 3]]
    expected = (np.minimum.accumulate(worst) > 0).mean(axis=1).tolist()
    assert recalls(advgame.evaluate(model, "t.csv", adversary=ladder)) == expected
    on_mail = recalls(advgame.evaluate(model, mail_folders(), adversary=ladder))
    assert on_mail[0] > 0.9 and on_mail[-1] < on_mail[0]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (7, "gives no scores"),
        (lambda frame: [1], "one score a row"),
        (lambda t: t.amount * np.nan, "finite"),
    ],
)
def test_a_model_that_gives_no_scores_is_refused(rows, model, cause):
    with pytest.raises(InputError, match=cause):
        advgame.evaluate(model, rows)


@pytest.mark.parametrize(
    "converted",
    [
        lambda frame: frame,
        lambda frame: frame.astype({"zip": object, "note": "category"}),
        lambda frame: frame.astype({"zip": "category", "amount": "str"}),
        lambda frame: frame.to_dict("records"),
        pl.from_pandas,
    ],
)
def test_the_strings_of_a_frame_reach_the_model_as_they_are(converted):
    is_fraud = table().label == "fraud"
    frame = table()[["amount"]].assign(
        zip=np.where(is_fraud, "01067", "80331"),
        note=np.where(is_fraud, "", "ok"),
        y=np.where(is_fraud, "1", "0"),
    )

    def score(rows):
        return (rows.zip == "01067") & (rows.note == "")

    rules = {"columns": {"amount": "down"}, "change": [0, 1]}
    report = advgame.evaluate(score, converted(frame), labels="y", adversary=rules, threshold=0.5)
    assert recalls(report) == [1, 1]


def test_a_filter_is_tried_against_other_rules_as_a_function(rows):
    model = advgame.fit(table(), "label", "tune=false", "target_fpr=0.1")
    rules = {"columns": {"*": "both"}, "change": [0, "all"]}
    with pytest.raises(InputError, match="pass its decision_function"):
        advgame.evaluate(model, rows, adversary=rules)
    own = {"adversary": rules, "threshold": model.threshold}
    report = advgame.evaluate(model.decision_function, rows, **own)
    assert recalls(report) == [model.predict(table()[::3]).mean(), 0]
