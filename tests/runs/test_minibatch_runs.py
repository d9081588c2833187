"""Networks from the command line: minibatches, datamodules, and the search for whole edits."""

import itertools
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from games import FORMS, QUIET, mail
from lightning import Callback, LightningDataModule, Trainer
from samples import HAM, SPAM, encoder_of, mail_folders, result, table, write
from scipy import sparse
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import advgame
from advgame import BudgetAdversary, Game, InputError, MinibatchModule, ModuleLearner, solve
from advgame.attacks.words import EditWords
from advgame.filter.members.networks import MLPScorer
from advgame.filter.members.scorer import Scorer

TEXTS = [" ".join(SPAM), " ".join(HAM)]
QUICK = ("learner=mlp", "optimizer.lr=0.05", "trainer.max_epochs=3", "baselines=false")
NET = (
    "learner.net={_target_:torch.nn.Sequential,_args_:[{_target_:torch.nn.LazyLinear,"
    "out_features:4},{_target_:%s},{_target_:torch.nn.Linear,in_features:4,out_features:1}]}"
)
SEEN = []


class Spy(Callback):
    def on_train_batch_start(self, trainer, module, batch, index):
        optimizer = trainer.optimizers[0]
        SEEN.append((batch[0], type(optimizer), optimizer.param_groups[0]["lr"]))


class Terminate(Callback):
    def on_train_batch_end(self, trainer, *_):
        if trainer.global_step == 4:
            signal.raise_signal(signal.SIGTERM)


class Cube(nn.Module):
    def forward(self, x):
        return x + x**3 / 10


def train(*overrides):
    return advgame.train(f"data.path={mail_folders(n=120)}", *overrides)


def test_the_optimizer_scheduler_and_batch_size_come_from_the_config_with_any_workers():
    settings = ("learner=mlp", "batch_size=16", "optimizer=sgd", "scheduler=exponential")
    spy = (f"trainer.callbacks=[{{_target_:{__name__}.Spy}}]", "trainer.max_epochs=2")
    SEEN.clear()
    alone, with_workers = (train(*settings, *spy, f"num_workers={n}").model for n in (0, 2))
    batches, optimizers, rates = zip(*SEEN, strict=True)
    assert all(map(sparse.issparse, batches)) and max(x.shape[0] for x in batches) == 16
    assert set(optimizers) == {torch.optim.SGD}
    assert sorted(set(rates)) == pytest.approx([0.09, 0.1])
    np.testing.assert_array_equal(*(m.decision_function(TEXTS) for m in (alone, with_workers)))


def test_the_shipped_network_is_reported_as_a_heuristic(cli):
    arguments = (f"data.path={mail_folders(n=120)}", "optimizer.lr=0.1", "trainer.max_epochs=8")
    code, out, _ = cli("train", "+experiment=robust_mlp", *arguments, "output_dir=run")
    assert code == 0 and "Proven       nothing" in out
    assert result()["robustness"]["attacks"]["edits"]["rigour"] == "a heuristic"
    assert advgame.load("run").predict(TEXTS).tolist() == [True, False]
    assert "trained on minibatches" in Path("run/report.html").read_text()
    assert "train again" in cli("learn", "run", "--spam", "mail/Spam")[2]


def test_a_signal_ends_the_epoch_and_resuming_ends_as_an_unbroken_run(cli):
    settings = (f"data.path={mail_folders(n=120)}", *QUICK, "batch_size=24")
    stop = f"trainer.callbacks={{_target_:{__name__}.Terminate}}"
    assert cli("train", *settings, stop, "output_dir=run")[0] == 130
    assert not Path("run/model.safetensors").exists()
    assert cli("train", "resume=true", "output_dir=run")[0] == 0
    whole = advgame.train(*settings)
    assert result()["steps"] == whole.result.steps == {"minibatches": 9}
    np.testing.assert_array_equal(advgame.load("run").scorer.slopes, whole.model.scorer.slopes)


def test_a_signal_does_not_wait_for_a_long_step(cli, monkeypatch):
    def endless(run):
        signal.raise_signal(signal.SIGTERM)
        for _ in range(3000):
            time.sleep(0.01)
        pytest.fail("the step was not dropped")

    monkeypatch.setattr("advgame.training.callbacks.GRACE", 0.05)
    monkeypatch.setattr("advgame.game.solvers.run.Run.step", endless)
    before = signal.getsignal(signal.SIGINT)
    assert cli("train", f"data.path={mail_folders()}", "tune=false", "output_dir=run")[0] == 130
    assert result()["status"] == "interrupted"
    assert signal.getsignal(signal.SIGINT) is before


def test_a_filter_trains_under_trades():
    model = train(*QUICK, "loss@learner.loss=binary_trades", "learner.loss.beta=1").model
    assert model.predict(TEXTS).tolist() == [True, False]
    assert not np.allclose(model.scorer.slopes, train(*QUICK).model.scorer.slopes, atol=0.01)


def test_a_fit_that_diverges_leaves_no_model(cli):
    settings = (f"data.path={mail_folders()}", "learner=mlp", "optimizer=sgd", "optimizer.lr=1e30")
    code, _, err = cli("train", *settings, "max_steps=9", "output_dir=run")
    assert code == 1, err
    assert not Path("run/model.safetensors").exists()


def test_a_network_on_a_table_faces_whole_changes_of_the_columns_that_may_move():
    write("rows.csv", table().to_csv(index=False))
    rules = "adversary.columns={amount: down, city: both}"
    model = advgame.train("data.path=rows.csv", *QUICK, rules).model
    rows = table()[::3]
    clean, attacked = model.features(rows), advgame.attack(model, rows, "columns", 1)
    moved = {model.feature_names[j].split("=")[0] for j in (attacked != clean).nonzero()[1]}
    assert model.record.threat["kind"] == "table_budget" and moved <= {"amount", "city"}
    assert (model.scorer(attacked) <= model.scorer(clean)).all() and moved


@pytest.mark.parametrize("layer", ["torch.nn.ReLU", f"{__name__}.Cube"])
def test_a_learner_with_nested_arguments_saves_and_scores(cli, layer):
    settings = ("learner._target_=advgame.ModuleLearner", NET % layer, *QUICK[1:], "output_dir=run")
    scores = train(*settings).model.decision_function(TEXTS)
    is_ours = "Cube" in layer
    loaded = advgame.load("run", "run/config.yaml" if is_ours else None)
    np.testing.assert_array_equal(loaded.decision_function(TEXTS), scores)
    code, _, err = cli("predict", "run", "mail/Spam")
    assert (code, "config.yaml" in err) == ((3, True) if is_ours else (0, False))
    assert cli("predict", "run", "mail/Spam", "--learner", "run/config.yaml")[0] == 0


def test_a_model_file_can_name_only_layers():
    model = train("learner._target_=advgame.ModuleLearner", NET % "torch.nn.ReLU", *QUICK[1:]).model
    model.scorer.details["layers"]["name"] = "Parameter"
    advgame.save(model, "bad.safetensors")
    with pytest.raises(InputError, match="no layer called"):
        advgame.load("bad.safetensors")
    model.scorer.details["layers"] = {"name": "Linear", "arguments": {"device": "cpu"}}
    advgame.save(model, "bad.safetensors")
    with pytest.raises(InputError, match="device"):
        advgame.load("bad.safetensors")


def test_the_digits_report_clean_and_attacked_accuracy(cli):
    code, out, _ = cli("train", "+experiment=digits", "trainer.max_epochs=2", "output_dir=run")
    figures = result()["test"]
    assert code == 0 and "under attack (a heuristic)" in out
    assert figures["accuracy"] - 0.05 > figures["robust_accuracy"] > 0.3
    assert safetensors.torch.load_file("run/learner.safetensors")["net.5.weight"].shape == (10, 512)


class Rows(LightningDataModule):
    def __init__(self, ids=False):
        super().__init__()
        self.ids = ids

    def train_dataloader(self):
        assert self.trainer.world_size == 1
        x, y = map(torch.tensor, mail())
        return DataLoader(TensorDataset(x.long() if self.ids else x, y), 30)


class Embedded(advgame.Learner):
    def __init__(self, casts=True):
        super().__init__()
        self.casts, self.table = casts, nn.Embedding(2, 1)

    def forward(self, x):
        return self.table(x.long() if self.casts else x).sum(1)


@pytest.mark.parametrize("adversary", ["budget", "insert", "scale"])
def test_a_datamodule_needs_only_training_rows(adversary):
    settings = (f"datamodule._target_={__name__}.Rows", f"adversary={adversary}", "max_steps=3")
    outcome = advgame.train(*settings, "learner=mlp")
    assert (outcome.result.steps, outcome.record["test"]) == ({"minibatches": 3}, None)


@pytest.mark.parametrize("casts", [True, False])
def test_token_ids_are_refused_with_a_remedy(cli, casts):
    data = (f"datamodule._target_={__name__}.Rows", "datamodule.ids=true", "adversary=scale")
    code, _, err = cli(
        "train", *data, f"learner._target_={__name__}.Embedded", f"learner.casts={casts}"
    )
    assert code == 3 and "token ids" in err and not Path("runs").exists()
    with pytest.raises(InputError, match="embeddings as the adversary"):
        Game(Embedded(casts), advgame.ScaleAdversary(), *mail())
    with pytest.raises(InputError, match="embeddings as the adversary"):
        module = MinibatchModule(Embedded(casts), BudgetAdversary())
        Trainer(max_epochs=1, **QUIET).fit(module, Rows(ids=True))


def test_millions_of_entries_are_not_built_unasked():
    x = sparse.random_array((200, 20_000), density=0.001, rng=0).ceil()
    with pytest.raises(InputError, match=r"2,000,000 entries.*explicit=true"):
        Game(advgame.MLPLearner(20_000), advgame.InsertAdversary(), x, np.arange(200) % 2)


@pytest.mark.parametrize("form", FORMS)
def test_against_a_linear_network_the_search_finds_the_best_whole_edits(form):
    (x, y), net = mail(20, 7), nn.Linear(7, 1)
    prices = [1, 1, 1, np.inf, 1, 1, 1]
    game = Game(ModuleLearner(net), BudgetAdversary([0, 2], [0, 1], prices), FORMS[form](x), y)
    strategy = solve(game, max_steps=0).strategy
    moved = sparse.csr_array(strategy.rows.export()).toarray()
    w, every_row = (
        net.weight.detach().numpy()[0],
        np.array(list(itertools.product([0, 1], repeat=7))),
    )
    for row, edited in zip(x[y], moved[1::2], strict=True):
        changes = every_row - row
        is_allowed = (
            ((changes > 0).sum(1) <= 2) & ((changes < 0).sum(1) <= 1) & (changes[:, 3] == 0)
        )
        np.testing.assert_array_equal(edited, min(every_row[is_allowed], key=w.dot))
    np.testing.assert_array_equal(moved[::2], x[y])
    assert set(strategy.weights.tolist()) == {0.5}


def test_on_a_network_the_search_stays_in_budget_and_comes_close_to_brute_force():
    rng = np.random.default_rng(0)
    shapes = {
        "net.0.weight": (6, 10),
        "net.0.bias": (6,),
        "net.2.weight": (1, 6),
        "net.2.bias": (1,),
    }
    net = MLPScorer(
        encoder_of(10), {name: 0.7 * rng.normal(size=shape) for name, shape in shapes.items()}
    )
    x, attack = sparse.csr_array(mail(60, 10)[0]), EditWords(np.ones(10), sizes={2: (2, 1)})
    attacked = net.attacked(x, attack, 2)
    changes = (attacked - x).toarray()
    assert set(changes.flat) == {-1, 0, 1} and set(attacked.toarray().flat) == {0, 1}
    assert (changes > 0).sum(1).max() == 2 and (changes < 0).sum(1).max() == 1
    every_row = np.array(list(itertools.product([0.0, 1.0], repeat=10)))
    steps = every_row[None] - x.toarray()[:, None]
    is_allowed = ((steps > 0).sum(2) <= 2) & ((steps < 0).sum(2) <= 1)
    best = net(x) - np.where(is_allowed, net(every_row), np.inf).min(1)
    found = net(x) - net(attacked)
    by_one_slope = net(x) - net(Scorer.attacked(net, x, attack, 2))
    assert found.min() >= 0 and found.sum() > 0.8 * best.sum() > 0
    assert (found >= by_one_slope).all() and (found > by_one_slope + 0.01).sum() > 10


def test_training_against_the_search_withstands_it_better():
    x, y = (torch.tensor(part).float() for part in mail(200, 40))
    loader = DataLoader(TensorDataset(x, y), 100)
    losses = []
    for trained_against in (BudgetAdversary([0]), BudgetAdversary([3], [1])):
        learner = advgame.MLPLearner(40, reg=0)
        module = MinibatchModule(
            learner, trained_against, optimizer=lambda p: torch.optim.Adam(p, 0.05)
        )
        Trainer(max_epochs=12, **QUIET).fit(module, loader)
        rule = MinibatchModule(learner, BudgetAdversary([3], [1]))
        losses.append(
            Trainer(**QUIET).validate(rule, loader, verbose=False)[0]["validation/robust_loss"]
        )
    assert losses[1] < losses[0] / 2


def test_resuming_refuses_changed_data_and_keeps_the_model(cli):
    before = train(*QUICK, "output_dir=run").model.threshold
    for file in Path("mail").glob("*/*"):
        file.write_text(file.read_text().replace("cheap", "zcheap"))
    code, _, err = cli("train", "resume=true", "output_dir=run", "trainer.max_epochs=4")
    assert code == 3 and "other data" in err
    assert advgame.load("run").threshold == before


def test_resuming_keeps_the_limits_unless_it_is_given_others():
    train("learner=mlp", "trainer.max_steps=2", "baselines=false", "output_dir=run")
    for limit, n_steps in (((), 2), (("max_steps=5",), 5)):
        resumed = advgame.train("resume=true", "output_dir=run", *limit)
        assert resumed.result.steps == {"minibatches": n_steps}


def test_a_label_without_a_logit_is_refused():
    with pytest.raises(InputError, match="numbered from 0"):
        advgame.losses.CrossEntropy()(torch.zeros(1, 3), torch.tensor([3]))


def test_a_finished_fit_that_is_resumed_for_one_more_epoch_learns_in_it():
    first = train("learner=mlp", "trainer.max_epochs=1", "baselines=false", "output_dir=run").model
    longer = advgame.train("resume=true", "output_dir=run", "trainer.max_epochs=2").model
    assert np.abs(longer.scorer.slopes - first.scorer.slopes).max() > 1e-3
