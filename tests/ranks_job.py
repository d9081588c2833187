"""Solves games on two ranks. test_ranks.py runs this as a script."""

import os
import sys
from contextlib import suppress

import numpy as np
import torch
from games import QUIET, mail
from lightning import Callback, Trainer
from scipy import sparse
from torch.utils.data import DataLoader, TensorDataset

import advgame
from advgame import Game, GameModule, InsertAdversary, LinearLearner, ScaleAdversary
from advgame.system.memory import configure_gc, freeze_new_imports

CASES = {
    "nash": ("nash", "newton"),
    "minimax": ("minimax", "newton"),
    "relaxation": ("nash", "relaxation"),
    "danskin": ("minimax", "danskin"),
    "insert": ("nash", "newton"),
    "budget": ("minimax", "newton"),
    "lone nash": ("nash", "newton"),
    "lone minimax": ("minimax", "newton"),
}
ROUGH_CASES = {"relaxation": 1e-3, "danskin": 1e-3, "budget": 1e-5}  # more digits take many steps


def module_of(name):
    (x, y), (kind, solver) = mail(101), CASES[name]
    y = np.arange(101) == 0 if name.startswith("lone") else y
    adversary = InsertAdversary(0.5, explicit=False) if name == "insert" else ScaleAdversary(2.0)
    if name == "budget":
        adversary = advgame.BudgetAdversary([0, 2], [0, 1])
    return GameModule(
        Game(LinearLearner(25, 2.0), adversary, sparse.csr_array(x), y, kind=kind),
        solver,
        ROUGH_CASES.get(name, 1e-9),
    )


class Cut(Callback):
    def on_train_epoch_end(self, trainer, module):
        if trainer.global_step == 2:
            trainer.save_checkpoint(f"{module.name} two.ckpt")


def main():
    found = {}
    for name in CASES:
        module = module_of(name)
        module.name = name
        start = f"{name} one.ckpt" if name in ("minimax", "insert") else None
        trainer = Trainer(devices=2, strategy="ddp", max_epochs=-1, callbacks=[Cut()], **QUIET)
        trainer.fit(module, ckpt_path=start)
        sizes = (len(module.game.fixed), len(module.game.movable))
        found[name] = (module.result.status, module.learner.action(), sizes)
    torch.manual_seed(0)
    batches = advgame.MinibatchModule(advgame.MLPLearner(25), ScaleAdversary())
    rows = TensorDataset(*(torch.tensor(part).float() for part in mail(101)))
    Trainer(devices=2, strategy="ddp", max_epochs=2, **QUIET).fit(batches, DataLoader(rows, 10))
    torch.save(found | {"batches": batches.learner.action()}, f"rank{trainer.global_rank}.pt")


UNTUNED = ("data.path=mail", "adversary=scale", "game=minimax", "tune=false", "baselines=false")
TESTED_ON_FILES = (
    *("game=nash", "learner.reg=3", "tuning.rows_per_class=25", "tuning.budgets=[0]"),
    *("baselines=false", "output_dir=tuned"),
)


def whole_runs():
    """Train from the files, each rank on its share. test_shares.py has the other games."""
    advgame.train(*UNTUNED, "output_dir=cut", "trainer.devices=2", "trainer.max_steps=1")
    advgame.train("output_dir=begun-alone", "resume=true", "trainer.devices=2")
    advgame.train("data.path=mail", "data.test_path=later", *TESTED_ON_FILES, "trainer.devices=2")
    network = ("learner=mlp", "trainer.devices=2", "trainer.strategy=ddp", "max_steps=3")
    advgame.train("data.path=mail", *network, "output_dir=network")
    with suppress(SystemExit):
        try:
            advgame.train("data.path=rows.csv", "output_dir=trees", "trainer.devices=2")
        except advgame.InputError as error:
            print(error)
    with suppress(ConnectionError):  # the fault is in the second rank's file, and ends that rank
        files = ("data.path=[first.csv,second.csv]", "data.learner_cost=cost")
        advgame.train(*files, "learner=linear", "output_dir=faulty", "trainer.devices=2")


def crash():
    """Train from the command line, and let the second rank die in its fourth step."""
    from advgame.cli.main import main as command
    from advgame.game.solvers.run import Run

    step = Run.step

    def dying(run):
        if os.environ.get("LOCAL_RANK") == "1" and sum(run.steps.values()) == 3:
            os.kill(os.getpid(), 9)
        step(run)

    Run.step = dying
    sys.exit(command(sys.argv[1:]))


if __name__ == "__main__":
    configure_gc()
    freeze_new_imports()
    if sys.argv[1:]:
        crash()
    main()
    whole_runs()
