"""The same code on a GPU."""

import numpy as np
import pytest
import torch
from games import FORMS, mail, scale_game, weights
from lightning import Trainer
from torch.utils.data import DataLoader, TensorDataset

from advgame import GameClassifier, GameModule, MinibatchModule, MLPLearner, ScaleAdversary, solve
from advgame.players import rules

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


def test_minibatches_in_half_precision():
    loader = DataLoader(TensorDataset(*(torch.tensor(part).float() for part in mail())), 20)
    module = MinibatchModule(
        MLPLearner(25, reg=0), ScaleAdversary(), optimizer=lambda p: torch.optim.Adam(p, 0.05)
    )
    trainer = Trainer(max_epochs=10, precision="16-mixed", **GPU)
    trainer.fit(module, loader)
    assert trainer.validate(module, loader)[0]["validation/accuracy"] > 0.8
