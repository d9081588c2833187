"""Two processes on loopback."""

import os
import subprocess
import sys

import ranks_job
import torch
from games import QUIET
from lightning import Trainer
from ranks_job import CASES, module_of
from samples import mail_folders, result


def job(*arguments):
    environment = os.environ | {
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    command = [sys.executable, ranks_job.__file__, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)


def test_two_ranks_reach_the_equilibrium_of_one_and_share_checkpoints_with_it():
    for name in ("minimax", "insert"):
        trainer = Trainer(max_steps=1, **QUIET)
        trainer.fit(module_of(name))
        trainer.save_checkpoint(f"{name} one.ckpt")
    done = job()
    assert done.returncode == 0, done.stderr[-3000:]
    first, second = torch.load("rank0.pt"), torch.load("rank1.pt")
    assert torch.equal(first["batches"], second["batches"])
    for name in CASES:
        alone, resumed = module_of(name), module_of(name)
        Trainer(max_epochs=-1, **QUIET).fit(alone)
        Trainer(max_epochs=-1, **QUIET).fit(resumed, ckpt_path=f"{name} two.ckpt")
        assert first[name][0] == resumed.result.status == "converged"
        for action in (first[name][1], second[name][1], resumed.learner.action()):
            torch.testing.assert_close(
                action,
                alone.learner.action(),
                atol=2e-2 if name in ("danskin", "budget") else 2e-4,
                rtol=0,
            )
    assert (first["nash"][2], second["nash"][2]) == ((25, 26), (25, 25))
    assert second["lone nash"][2] == (50, 0)


def test_a_killed_rank_ends_the_run_and_leaves_a_checkpoint(cli):
    settings = (f"data.path={mail_folders()}", "+experiment=nash", "tol=1e-12", "output_dir=run")
    assert job("train", *settings, "trainer.devices=2", "trainer.strategy=ddp").returncode != 0
    assert torch.load("run/last.ckpt")["global_step"] >= 1
    assert cli("train", "resume=true", "output_dir=run")[0] == 0
    assert result()["status"] == "converged"
