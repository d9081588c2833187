"""`GameClassifier` among scikit-learn's tools, and on hard inputs."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from games import mail
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from advgame import GameClassifier, InputError

GAMES = ["nash", "minimax"]


@parametrize_with_checks(
    [GameClassifier(), GameClassifier("minimax")],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "strings need pos_label"},
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_grid_search_over_a_pipeline():
    texts = ["cheap pills now", "win cheap money", "lunch at noon", "minutes of the meeting"] * 4
    labels = ["spam", "spam", "ham", "ham"] * 4
    pipeline = make_pipeline(CountVectorizer(binary=True), GameClassifier(pos_label="spam"))
    search = GridSearchCV(pipeline, {"gameclassifier__adversary_reg": [0.1, 1]}, cv=2)
    assert search.fit(texts, labels).predict(["cheap money", "noon"]).tolist() == ["spam", "ham"]


@pytest.mark.parametrize("bound", [None, 0])
def test_the_names_of_the_classes_change_only_the_sign(bound):
    x, y = mail()
    plain = GameClassifier(learner_lower=bound).fit(x, y)
    named = GameClassifier(learner_lower=bound, pos_label="fraud")
    named.fit(pd.DataFrame(x).add_prefix("c"), np.where(y, "fraud", "legit"))
    np.testing.assert_array_equal(named.coef_, -plain.coef_)
    assert named.feature_names_in_[3] == "c3"
    with pytest.raises(InputError, match="pos_label"):
        GameClassifier().fit(x, np.where(y, "fraud", "legit"))


def test_a_fit_that_falls_short_warns():
    with pytest.warns(ConvergenceWarning, match="limit of 1 steps"):
        model = GameClassifier(max_iter=1).fit(*mail())
    assert not model.certificate_.converged


def test_only_the_logistic_loss_gives_probabilities():
    assert not hasattr(GameClassifier(loss="squared_hinge"), "predict_proba")


@pytest.mark.parametrize("game", GAMES)
def test_a_warm_start_saves_steps_and_ends_at_the_same_weights(game):
    warm = GameClassifier(game, adversary_reg=0.12, tol=1e-9, warm_start=True).fit(*mail())
    cold = GameClassifier(game, adversary_reg=0.1, tol=1e-9).fit(*mail())
    assert warm.set_params(adversary_reg=0.1).fit(*mail()).n_iter_ < cold.n_iter_
    np.testing.assert_allclose(warm.coef_, cold.coef_, atol=1e-3)


def test_a_pickled_model_holds_no_training_rows():
    assert len(pickle.dumps(GameClassifier().fit(*mail(n=2000)))) < 3000


def messy_csr(x):
    """Split every entry in two, add explicit zeros, and shuffle the columns of each row."""
    rng, (n, m) = np.random.default_rng(0), x.shape
    columns = np.array([rng.permutation(np.tile(np.arange(m), 2)) for _ in range(n)])
    values = np.take_along_axis(x, columns, 1) / 2
    return sparse.csr_matrix((values.ravel(), columns.ravel(), np.arange(n + 1) * 2 * m), x.shape)


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize(
    "form", [messy_csr, np.float32, np.int8, sparse.coo_array, np.asfortranarray]
)
def test_every_form_of_a_matrix_gives_one_model_and_stays_as_it_is(game, form):
    x, y = mail()
    given = form(x)
    before = copy.deepcopy(given)
    model, plain = (GameClassifier(game, tol=1e-10).fit(rows, y) for rows in (given, x))
    np.testing.assert_allclose(model.coef_, plain.coef_, atol=1e-4)
    for name in ("data", "indices") if form is messy_csr else ():
        np.testing.assert_array_equal(getattr(given, name), getattr(before, name))
    assert (given != before).sum() == 0


def hard(name):
    x, y = mail()
    rng, costs = np.random.default_rng(1), [None, None]
    if name == "separable":
        x[:, 0] = 10 * y
    elif name == "one positive":
        y = np.arange(len(y)) == 0
    elif name == "empty rows and columns":
        x[::3], x[:, ::4] = 0, 0
    elif name == "all zero":
        x[:] = 0
    elif name == "opposite labels":
        x, y = np.vstack([x, x]), np.concatenate([y, ~y])
    elif name == "1e-6 to 1e6":
        x = (x + rng.normal(size=x.shape)) * np.geomspace(1e-6, 1e6, 25)
    elif name == "costs of six orders":
        costs = 10 ** rng.uniform(-3, 3, (2, len(y)))
    elif name == "zero costs":
        costs = rng.integers(2, size=(2, len(y)))
    return x, y, *costs


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "name",
    [
        *("separable", "one positive", "empty rows and columns", "all zero", "opposite labels"),
        *("1e-6 to 1e6", "costs of six orders", "zero costs"),
    ],
)
def test_a_hard_input_is_certified(game, form, name):
    x, *rest = hard(name)
    model = GameClassifier(game, learner_reg=0.1, adversary_reg=0.1).fit(form(x), *rest)
    assert model.certificate_.converged
    assert np.isfinite(model.coef_).all()


def test_minimax_steps_do_not_cycle_with_the_squared_hinge():
    ham = "11011010 11101010 01000000 11101000 01001010 00001010 01101001 01000100"
    spam = "00000011 11010011 10110101 10000010 01010010"
    x, y = [[int(bit) for bit in row] for row in f"{ham} {spam}".split()], np.arange(13) >= 8
    lower = [-1.17, 0.0, 0.0, -1.77, -1.71, -0.28, 0.0, -0.82]
    upper = [0.0, 1.63, 0.0, 0.0, 0.8, 1.97, 0.28, 0.0]
    model = GameClassifier(
        "minimax", "box", 0.0154, 1.67, lower=lower, upper=upper, loss="squared_hinge"
    )
    assert model.fit(x, y).certificate_.converged


@pytest.mark.parametrize("names", [(1, 2), ("fraud", "legit")])
def test_pos_index_survives_the_recoding_of_cross_val_predict(names):
    x, y = mail()
    labels, folds = np.where(y, *names), list(KFold(3).split(x))
    model = GameClassifier(adversary="insert", adversary_reg=0.1, pos_index=0)
    scores = cross_val_predict(model, x, labels, cv=folds, method="decision_function")
    for train, test in folds:
        by_hand = GameClassifier(adversary="insert", adversary_reg=0.1).fit(x[train], y[train])
        np.testing.assert_allclose(scores[test], -by_hand.decision_function(x[test]))
