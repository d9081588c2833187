"""Two processes on loopback."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import ranks_job
import torch
from games import QUIET
from lightning import Trainer
from ranks_job import CASES, ROUGH_CASES, UNTUNED, module_of
from samples import mail_folders, message, result, table, write

import advgame
from advgame.filter.file import load


def job(*arguments):
    environment = os.environ | {
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    command = [sys.executable, ranks_job.__file__, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


def test_two_ranks_reach_what_one_does_and_share_checkpoints_with_it(cli):
    """One test does it all, since it takes long to start the processes."""
    for name in ("minimax", "insert"):
        trainer = Trainer(max_steps=1, **QUIET)
        trainer.fit(module_of(name))
        trainer.save_checkpoint(f"{name} one.ckpt")
    mail_folders()
    for k in range(10):
        write(f"later/{'spam' if k % 2 else 'ham'}/{k}.eml", message(f"cheap lunch word{k}", 99))
    table().to_csv("rows.csv", index=False)
    table(125).assign(cost=1).to_csv("first.csv", index=False)
    table(118).assign(cost=[1e60] + 117 * [1]).to_csv("second.csv", index=False)
    advgame.train(*UNTUNED, "output_dir=begun-alone", "trainer.max_steps=1")
    done = job()
    assert done.returncode == 0, done.stderr[-3000:]
    assert "trees grow in one process" in done.stdout
    assert "on rank 1: learner_costs contains values beyond" in done.stderr
    assert "tuned on a sample" in " ".join(result("tuned")["data"])
    assert "disguise" in Path("tuned/report.html").read_text()
    assert result("network")["steps"] == {"minibatches": 3}
    check_modules()
    check_runs()
    write("correction.eml", message("meeting lunch report word1 word2"))
    assert cli("learn", "begun-alone", "--spam", "correction.eml")[0] == 0
    assert load("begun-alone/model.safetensors").record.rows.startswith("31 positive and 30 neg")
    Path("begun-alone/messages-rank1.npz").unlink()
    code, _, err = cli("learn", "begun-alone", "--spam", "correction.eml")
    assert code == 3
    assert "messages-rank1.npz is missing" in err


def check_runs():
    advgame.train("output_dir=cut", "resume=true")
    alone = advgame.train(*UNTUNED, "output_dir=run").model
    for folder in ("cut", "begun-alone"):
        shared = load(f"{folder}/model.safetensors")
        assert shared.encoder.feature_names == alone.encoder.feature_names
        np.testing.assert_allclose(shared.scorer.slopes, alone.scorer.slopes, atol=0.01)
        assert shared.threshold == pytest.approx(alone.threshold, abs=0.02)
        assert result(folder)["test"] == pytest.approx(result()["test"], abs=0.05)


def check_modules():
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
                atol=2e-2 if name in ROUGH_CASES else 2e-4,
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
