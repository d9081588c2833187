"""The default filter as a scikit-learn estimator."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from samples import table, text
from scipy.special import expit
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

import advgame
from advgame import FilterClassifier

TOO_FEW = "a threshold needs four distinct rows of each class"
EXCEPTIONS = {
    "check_classifiers_train": "predict flags at target_fpr, and not at the probability of a half",
    "check_classifiers_classes": "labels such as one and two do not say who the attacker is",
    "check_sample_weight_equivalence_on_dense_data": "copies of a row count once in the folds",
    "check_sample_weights_shape": TOO_FEW,
    "check_sample_weights_not_overwritten": TOO_FEW,
    "check_fit2d_1feature": TOO_FEW,
}


@parametrize_with_checks(
    [FilterClassifier(tune=False, n_jobs=1, settings=("max_steps=3",))],
    expected_failed_checks=lambda _: EXCEPTIONS,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_probabilities_are_calibrated_and_importances_name_the_telling_column():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 3))
    chances = expit(2 * x[:, 1] - 2)
    y = rng.random(6000) < chances
    model = FilterClassifier({"change": [0]}, tune=False, settings=["max_steps=20"])
    model.fit(x[:3000], y[:3000])
    assert abs(model.predict_proba(x[3000:])[:, 1] - chances[3000:]).mean() < 0.05
    assert model.predict(x[3000:])[~y[3000:]].mean() < 0.02
    assert model.feature_importances_[1] > 0.6
    assert model.feature_importances_.sum() == pytest.approx(1)


def test_frames_of_three_libraries_give_one_model_and_the_fraud_class_adapts():
    frame = table(300).drop(columns=["id", "date"])
    y = frame.pop("label")
    rules = {"columns": {"amount": "down"}}
    scores = []
    for rows, labels in ((frame, y), (pl.from_pandas(frame), pl.Series(y)), (pa.table(frame), y)):
        model = FilterClassifier(rules, tune=False).fit(rows, labels)
        scores += [model.predict_proba(rows), model.predict_proba(frame)]
        assert (model.filter_.predict(rows) == (model.predict(rows) == "fraud")).all()
    assert all(np.array_equal(each, scores[0]) for each in scores)
    assert scores[0][y == "fraud", 0].mean() > 0.5 > scores[0][y == "legit", 0].mean()
    assert list(model.filter_.encoder.moves) == ["amount"]
    by_function = advgame.fit(pl.from_pandas(frame), y, "tune=false", adversary=rules)
    np.testing.assert_array_equal(
        by_function.decision_function(frame), model.filter_.decision_function(frame)
    )


def test_weights_say_which_rows_matter():
    """One kind of positive row lies on each side, and one kind has hardly any weight."""
    x = np.random.default_rng(0).normal(size=(900, 1))
    y = abs(x[:, 0]) > 1
    model = FilterClassifier({"change": [0]}, tune=False, plain_share=0)
    left, right = model.fit(x, y, np.where(x[:, 0] < -1, 1e-3, 1)).decision_function([[-2], [2]])
    assert left < right - 1

    without = model.fit(x, y).decision_function(x)
    mislabelled = np.vstack([x, x[y] + 0.001]), np.append(y, ~y[y]), np.arange(900 + y.sum()) < 900
    np.testing.assert_array_equal(model.fit(*mislabelled).decision_function(x), without)


def test_a_grid_search_on_texts():
    rng = np.random.default_rng(0)
    labels = np.array(["ham", "spam"] * 60)
    texts = [text(label == "spam", rng) for label in labels]
    model = FilterClassifier({"add": [0, 1]}, tune=False, n_jobs=1)
    search = GridSearchCV(model, {"plain_share": np.array([0, 0.5])}, cv=2, scoring="roc_auc")
    best = search.fit(texts, labels).best_estimator_
    assert search.best_score_ > 0.95
    assert not best.filter_.feature_names[best.feature_importances_.argmax()].startswith("word")


@pytest.mark.parametrize(
    ("attacker", "other", "pos_label"),
    [("ja", "nein", "ja"), ("Betrug", "ok", None), ("Y", "N", None), ("1", "0", None)],
)
def test_the_attackers_label_is_known_or_asked_for(attacker, other, pos_label):
    frame = table()[["amount", "tries"]]
    is_fraud = table().label == "fraud"
    y = np.where(is_fraud, attacker, other)
    if pos_label:
        with pytest.raises(advgame.InputError, match="give the attacker's as pos_label"):
            FilterClassifier(tune=False).fit(frame, y)
    scores = (
        FilterClassifier(tune=False, pos_label=pos_label)
        .fit(frame, y)
        .filter_.decision_function(frame)
    )
    assert scores[is_fraud].mean() > scores[~is_fraud].mean()
