"""`GameModule` under a stock `Trainer`."""

import pytest
import torch
from games import mail, scale_game
from lightning import Trainer
from torch import nn

from advgame import Game, GameModule, InputError, ModuleLearner, ScaleAdversary, solve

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


def test_a_state_dict_has_both_players():
    solved, fresh, from_file = (GameModule(game_of("nash")) for _ in range(3))
    fit(solved).save_checkpoint("end.ckpt")
    fresh.load_state_dict(solved.state_dict())
    from_file.load_state_dict(torch.load("end.ckpt")["state_dict"])
    assert fresh.game.certify().converged and from_file.game.certify().converged
    with pytest.raises(RuntimeError, match=r"Missing key.*adversary\.perturbation"):
        fresh.load_state_dict(solved.learner.state_dict(prefix="learner."))


def test_loading_from_a_checkpoint_takes_a_game():
    fit(GameModule(game_of("minimax"))).save_checkpoint("end.ckpt")
    with pytest.raises(InputError, match="pass game="):
        GameModule.load_from_checkpoint("end.ckpt")
    loaded = GameModule.load_from_checkpoint("end.ckpt", game=game_of("minimax"))
    assert loaded.game.adversary.action().any()


def test_a_float32_network_stays_one():
    x, y = mail()
    net = nn.Sequential(nn.Linear(25, 4), nn.BatchNorm1d(4), nn.Tanh(), nn.Linear(4, 1))
    game = Game(ModuleLearner(net), ScaleAdversary(5.0), x, y)
    solve(game, max_steps=3)
    game.certify()
    module = GameModule(game, max_steps=2)
    fit(module)
    assert {each.dtype for each in net.state_dict().values()} == {torch.float32, torch.int64}
    assert module(x).dtype == net(torch.tensor(x).float()).dtype == torch.float32


@pytest.mark.parametrize(("dtype", "status"), [("float32", "converged"), ("bfloat16", "stalled")])
def test_a_certificate_speaks_of_the_rounded_weights(dtype, status):
    module = GameModule(scale_game(*mail(), 1.0, 1.0), tol=1e-10).to(getattr(torch, dtype))
    fit(module)
    assert module.learner.weight.dtype == getattr(torch, dtype)
    assert module.result.status == status
    assert module.game.certify(1e-10).converged == (status == "converged")
