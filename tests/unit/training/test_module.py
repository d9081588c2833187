"""`GameModule` under a stock `Trainer`."""

import pytest
import torch
from games import mail, scale_game
from lightning import Trainer

from advgame import GameModule, InputError, solve

SOLVERS = [
    ("nash", "newton"),
    ("nash", "relaxation"),
    ("minimax", "danskin"),
    ("minimax", "newton"),
]
QUIET = {"enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}


def fit(module, ckpt_path=None, **options):
    trainer = Trainer(logger=False, enable_checkpointing=False, max_epochs=-1, **QUIET, **options)
    trainer.fit(module, ckpt_path=ckpt_path)
    return trainer


def game_of(kind, solver=None):
    return scale_game(*mail(), 2.0 if solver == "danskin" else 0.1, 0.05, kind=kind)


@pytest.mark.filterwarnings("ignore:`max_epochs` was not set")
@pytest.mark.parametrize(("kind", "solver"), SOLVERS)
def test_a_stock_trainer_takes_the_steps_of_solve(kind, solver):
    module, game = GameModule(game_of(kind, solver), solver), game_of(kind, solver)
    Trainer(**QUIET).fit(module)
    result = solve(game, solver)
    assert (module.result.status, module.result.steps) == (result.status, result.steps)
    assert torch.equal(module.game.learner.action(), game.learner.action())


@pytest.mark.parametrize(("kind", "solver"), SOLVERS)
@pytest.mark.parametrize("cut", [1, 5])
def test_a_resumed_fit_ends_where_an_unbroken_one_does(kind, solver, cut):
    broken, resumed, whole = (GameModule(game_of(kind, solver), solver) for _ in range(3))
    fit(broken, max_steps=cut).save_checkpoint("cut.ckpt")
    assert broken.result.status == "max_iter"
    fit(resumed, "cut.ckpt")
    fit(whole)
    assert resumed.result.steps == whole.result.steps
    assert torch.equal(resumed.game.learner.action(), whole.game.learner.action())
    assert torch.equal(resumed.game.adversary.action(), whole.game.adversary.action())


def test_resuming_a_converged_fit_takes_no_step():
    first, second = GameModule(game_of("nash")), GameModule(game_of("nash"))
    fit(first).save_checkpoint("end.ckpt")
    fit(second, "end.ckpt")
    assert second.result.status == "converged"
    assert second.result.steps == first.result.steps


def test_a_checkpoint_of_another_game_or_a_newer_format_is_refused():
    fit(GameModule(game_of("nash")), max_steps=1).save_checkpoint("one.ckpt")
    with pytest.raises(InputError, match="other data"):
        fit(GameModule(scale_game(*mail(seed=1), 0.1, 0.05)), "one.ckpt")
    checkpoint = torch.load("one.ckpt")
    checkpoint["advgame"]["format"] += 1
    torch.save(checkpoint, "newer.ckpt")
    with pytest.raises(InputError, match="upgrade"):
        fit(GameModule(game_of("nash")), "newer.ckpt")
