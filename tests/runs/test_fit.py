"""`advgame.fit`: rows in memory, and players of one's own."""

import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from games import mail
from samples import HAM, SPAM, mail_folders, message, table, text, write
from scipy import sparse
from torch import nn

import advgame
from advgame import InputError

Y = np.arange(80) % 2 == 1
TEXTS = [text(spam, np.random.default_rng(k)) for k, spam in enumerate(Y)]
PROBES = [" ".join(SPAM), " ".join(HAM)]
NETWORK = ("optimizer.lr=0.1", "trainer.max_epochs=8", "target_fpr=0.1")


def fit(rows, labels, *overrides, **players):
    return advgame.fit(rows, labels, "tune=false", *overrides, **players)


def test_raw_messages_give_the_filter_of_their_files():
    files = sorted(Path(mail_folders()).glob("*/*"))
    rows = [file.read_bytes() for file in files]
    ours = fit(rows, ["spam" if "Spam" in file.parts else "ham" for file in files])
    assert [path.name for path in Path().iterdir()] == ["mail"]
    theirs = advgame.train("data.path=mail", "tune=false").model
    np.testing.assert_allclose(ours.decision_function(rows), theirs.decision_function(rows), 1e-6)
    assert ours.threshold == theirs.threshold


@pytest.mark.parametrize("form", ["column", "series", "dictionaries"])
def test_a_frame_gives_the_filter_of_its_file(form):
    rows = table().set_axis(range(500, 380, -1))
    features = rows.drop(columns="label")
    given = {
        "column": (rows, "label"),
        "series": (features, rows.label),
        "dictionaries": (features.to_dict("records"), (rows.label == "fraud").tolist()),
    }
    write("rows.csv", rows.to_csv(index=False))
    theirs = advgame.train("data.path=rows.csv", "tune=false", "baselines=false").model
    ours = fit(*given[form])
    np.testing.assert_array_equal(ours.decision_function(rows), theirs.decision_function(rows))
    assert list(features) == list(table())[:-1]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_matrix_trains_and_scores(form):
    x, y = mail(200)
    model = fit(form(x), 2 * y - 1, "data.positive=1", "adversary=scale")
    assert advgame.evaluate(model, form(x), labels=2 * y - 1)["models"]["advgame"]["auc"] > 0.85


def test_a_filter_of_texts_saves_evaluates_and_learns(cli):
    model = fit(TEXTS, Y, "target_fpr=0.05", "output_dir=run")
    assert model.record.target_fpr == 0.05
    assert advgame.load("run").predict(PROBES).tolist() == [True, False]
    report = advgame.evaluate(model, TEXTS, labels=Y)
    assert report["models"]["advgame"]["recall"] == model.predict(TEXTS)[Y].mean()
    assert cli("learn", "run", "--ham", write("new.eml", message("free lunch")))[0] == 0


class Net(nn.Module):
    def __init__(self, n_features, bias=True):
        super().__init__()
        self.layer = nn.Linear(n_features, 2, bias)

    def forward(self, x):
        return torch.tanh(self.layer(x.to_dense().flatten(1))).diff()


@pytest.mark.parametrize("is_torchs", [True, False])
def test_a_users_network_saves_and_is_attacked(is_torchs):
    lazy = nn.Sequential(nn.LazyLinear(4), nn.LazyBatchNorm1d(), nn.ReLU(), nn.Linear(4, 1))
    model = fit(TEXTS, Y, *NETWORK, learner=lazy if is_torchs else Net)
    assert isinstance(lazy[0], nn.LazyLinear)
    advgame.save(model, "net.safetensors")
    loaded = pickle.loads(pickle.dumps(advgame.load("net.safetensors", None if is_torchs else Net)))
    np.testing.assert_array_equal(loaded.decision_function(TEXTS), model.decision_function(TEXTS))
    edits = advgame.evaluate(loaded, TEXTS, labels=Y)["models"]["advgame"]["attacks"]["edits"]
    assert edits["rigour"] == "a heuristic"
    assert edits["matched"]["recall"][0] > 0.7 > edits["matched"]["recall"][-1]


def test_settings_reach_a_users_player():
    model = fit(TEXTS, Y, "learner.bias=false", "max_steps=1", learner=Net)
    assert list(model.scorer.tensors) == ["net.layer.weight"]
    hinged = advgame.LinearLearner(1, loss=advgame.losses.SquaredHinge())
    assert fit(TEXTS, Y, "tol=0.1", learner=hinged).record.learner["loss"] == "squared_hinge"
    model = fit(TEXTS, Y, "tol=0.1", "loss@learner.loss=logistic", learner=hinged)
    assert model.record.learner["loss"] == "logistic"


def test_a_layer_that_needs_dense_rows_is_told_how_to_get_them():
    with pytest.raises(InputError, match="to_dense"):
        fit(TEXTS, Y, learner=nn.Sequential(nn.Flatten(), nn.LazyLinear(1)))


def test_two_logits_score_as_their_difference():
    learner = advgame.ModuleLearner(nn.LazyLinear(2), loss=advgame.losses.CrossEntropy())
    assert fit(TEXTS, Y, *NETWORK, learner=learner).predict(PROBES).tolist() == [True, False]


def test_shipped_players_are_the_same_as_their_settings():
    players = {
        "learner": advgame.LinearLearner(1, 7.0, lower=0),
        "adversary": advgame.EditAdversary(0.5),
    }
    settings = ("learner.reg=7", "learner.lower=0", "adversary=edit", "adversary.reg=0.5")
    given, typed = fit(TEXTS, Y, **players), fit(TEXTS, Y, *settings)
    np.testing.assert_array_equal(given.scorer.slopes, typed.scorer.slopes)
    assert given.certificate["converged"]
    assert fit(TEXTS, Y, "learner.reg=2", **players).record.settings["learner_reg"] == 2


def test_a_users_adversary_keeps_its_certificate_and_its_price(cli):
    class Fading(advgame.PerturbationAdversary):
        def limits(self, x):
            return -x.values, 0 * x.values

    model = fit(TEXTS, Y, "output_dir=run", adversary=Fading(reg=0.25))
    assert model.certificate["converged"] and model.record.settings["adversary_reg"] == 0.25
    assert "given in Python" in cli("train", "resume=true", "output_dir=run")[2]


@pytest.mark.parametrize(
    ("rows", "labels", "cause"),
    [
        (TEXTS, Y[1:], "one value for each of 80 rows"),
        ("a text", Y, "several rows"),
        ([], [], "no rows"),
        ([*TEXTS[1:], None], Y, "row 79: it is a NoneType"),
        ([b"Subject: a\n\nb", "text"], Y[:2], "row 1: it is a str"),
        (TEXTS, np.ones(80), "one"),
        (table(), table().label, "rename it, or pass its name"),
    ],
)
def test_bad_rows_are_refused(rows, labels, cause):
    with pytest.raises(InputError, match=cause):
        fit(rows, labels)


def test_a_network_of_another_width_and_a_solve_that_falls_short_are_errors():
    with pytest.raises(InputError, match="a layer takes 3 features"):
        fit(TEXTS, Y, learner=nn.Linear(3, 1))
    with pytest.raises(RuntimeError, match="max_iter"):
        fit(TEXTS, Y, "max_steps=1")


class Tempered(advgame.Learner):
    def __init__(self, n_features, temperature=1.0):
        super().__init__()
        self.layer = nn.Linear(n_features, 1)
        self.temperature = temperature

    def forward(self, x):
        return torch.tanh(self.layer(x) / self.temperature) - self.layer(x**2)


def test_a_class_that_would_score_otherwise_is_refused():
    model = fit(TEXTS, Y, "max_steps=2", learner=partial(Tempered, temperature=0.1))
    advgame.save(model, "m.safetensors")
    with pytest.raises(InputError, match="scores otherwise"):
        advgame.load("m.safetensors", learner=Tempered)
    loaded = advgame.load("m.safetensors", learner=partial(Tempered, temperature=0.1))
    np.testing.assert_array_equal(loaded.decision_function(TEXTS), model.decision_function(TEXTS))


def test_slips_in_a_call_are_named():
    model = fit(TEXTS, Y)
    for call, cause in [
        (lambda: advgame.evaluate(model, TEXTS, Y), "labels="),
        (lambda: advgame.evaluate(model, "t.csv", "report", "data.positive=ja"), "DataOptions"),
        (lambda: advgame.save(advgame.GameClassifier(), "m"), "takes a Filter"),
        (lambda: advgame.LinearLearner(2, loss=nn.BCEWithLogitsLoss()), "instance of"),
        (lambda: advgame.ScaleAdversary(loss=advgame.losses.Logistic), "instance of"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()
