"""The same code on a GPU."""

import numpy as np
import pytest
import torch
from games import FORMS, mail, scale_game, weights
from lightning import Trainer
from samples import mail_folders, table, write
from torch.utils.data import DataLoader, TensorDataset

import advgame
from advgame import (
    BoxAdversary,
    Game,
    GameClassifier,
    GameModule,
    InsertAdversary,
    LinearLearner,
    MinibatchModule,
    MLPLearner,
    RuleAdversary,
    ScaleAdversary,
    solve,
)
from advgame.game.players import rules
from advgame.game.setup import evaluation_mode

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
GPU = {"accelerator": "gpu", "devices": 1, "logger": False, "enable_checkpointing": False}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("game", ["nash", "minimax"])
@pytest.mark.parametrize("adversary", ["scale", "insert"])
def test_the_estimator_agrees_with_the_cpu(form, game, adversary, monkeypatch):
    monkeypatch.setattr(rules, "MAX_STORED", 0)
    x, y = mail()
    cpu, gpu = (
        GameClassifier(game, adversary, tol=1e-9, device=d).fit(FORMS[form](x), y)
        for d in ("cpu", "cuda")
    )
    assert gpu.certificate_.converged
    np.testing.assert_allclose(gpu.coef_, cpu.coef_, atol=1e-3)


@pytest.mark.parametrize("solver", ["newton", "relaxation"])
def test_the_trainer_agrees_with_the_cpu(solver):
    module, game = GameModule(scale_game(*mail()), solver, 1e-10), scale_game(*mail())
    Trainer(max_epochs=-1, **GPU).fit(module)
    solve(game, tol=1e-10)
    np.testing.assert_allclose(weights(module.game), weights(game), atol=1e-4)


ADVERSARIES = {
    "insert": lambda: InsertAdversary(0.5, explicit=True),
    "box": lambda: BoxAdversary(0.5, lower=-0.5, upper=0.5),
    "categories": lambda: RuleAdversary(0.5, up=1, high=1, categories=[[0, 1, 2]], explicit=True),
}


@pytest.mark.parametrize("name", ADVERSARIES)
@pytest.mark.parametrize("kind", ["nash", "minimax"])
def test_sparse_rows_with_an_entry_in_every_column(name, kind):
    """With their padding they have more entries than cells, which cuSPARSE refuses."""
    x, y = mail()
    cpu, gpu = (
        Game(LinearLearner(25), ADVERSARIES[name](), FORMS["sparse"](x), y, kind=kind)
        for _ in range(2)
    )
    solve(cpu, tol=1e-9)
    assert solve(gpu.move_to_("cuda"), tol=1e-9).status == "converged"
    assert gpu.certify().converged
    np.testing.assert_allclose(gpu.learner.action().cpu(), weights(cpu), atol=1e-3)


@pytest.mark.parametrize("learner", ["linear", "mlp"])
@pytest.mark.parametrize("data", ["mail", "table"])
def test_a_run_on_the_gpu_saves_the_filter_of_the_cpu(data, learner):
    path = mail_folders() if data == "mail" else write("t.csv", table().to_csv(index=False))
    settings = (f"data.path={path}", "tune=false", f"learner={learner}", "max_steps=20")
    cpu, gpu = (advgame.train(*settings, f"trainer.accelerator={a}").model for a in ("cpu", "gpu"))
    allowance = 1e-3 if learner == "linear" else 0.03  # each device draws other attacks
    np.testing.assert_allclose(gpu.scorer.slopes, cpu.scorer.slopes, atol=allowance)


def test_minibatches_in_half_precision():
    loader = DataLoader(TensorDataset(*(torch.tensor(part).float() for part in mail())), 20)
    module = MinibatchModule(
        MLPLearner(25, reg=0), ScaleAdversary(), optimizer=lambda p: torch.optim.Adam(p, 0.05)
    )
    trainer = Trainer(max_epochs=10, precision="16-mixed", **GPU)
    trainer.fit(module, loader)
    assert trainer.validate(module, loader)[0]["validation/accuracy"] > 0.8


def test_a_solve_repeats_to_the_last_bit():
    x, y = mail()
    first, second = (
        GameClassifier(adversary="budget", device="cuda").fit(FORMS["sparse"](x), y).coef_
        for _ in range(2)
    )
    np.testing.assert_array_equal(first, second)


def test_a_recurrent_layer_has_gradients_in_evaluation_mode():
    layer = torch.nn.GRU(3, 2).cuda()
    x = torch.randn(4, 1, 3, device="cuda", requires_grad=True)
    with evaluation_mode(layer), torch.enable_grad():
        layer(x)[0].sum().backward()
    assert x.grad.abs().sum() > 0
