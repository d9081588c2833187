"""`advgame train` on the shipped sample."""

import json
import resource
import signal
from pathlib import Path

import pytest
import torch
from samples import mail_folders
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from advgame.game.solvers.run import Run
from advgame.run.overrides import CONF


def record(folder="run"):
    return json.loads(Path(folder, "result.json").read_text())


@pytest.mark.parametrize(
    ("experiment", "solver"),
    [("nash", "relaxation"), ("minimax", "danskin"), ("nash_costs", "newton")],
)
def test_an_experiment_converges_by_its_own_solver(cli, experiment, solver):
    code, out, err = cli("train", f"+experiment={experiment}", "output_dir=run")
    assert code == 0
    assert record()["status"] == "converged"
    assert list(record()["steps"]) == [solver]
    assert record()["test"]["auc"] >= 0.98
    assert record()["test"]["fpr"] <= 0.02
    assert "logistic regression" in out
    assert "\r" not in err
    assert "GPU" not in err
    events = EventAccumulator("run/tensorboard").Reload()
    assert len(events.Scalars("learner/regret")) == record()["steps"][solver]
    assert {"adversary/cost", "solver/value_function", "validation/auc"} < set(
        events.Tags()["scalars"]
    )
    assert events.Tags()["histograms"] == ["learner/weights"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_inside_a_step_leaves_a_run_that_resumes(cli, monkeypatch, number):
    step = Run.step

    def signalled(run):
        if run.steps.get("relaxation") == 2:
            signal.raise_signal(number)
        step(run)

    settings = ("+experiment=nash", f"data.path={mail_folders()}", "tol=1e-10")
    with monkeypatch.context() as patched:
        patched.setattr(Run, "step", signalled)
        assert cli("train", *settings, "output_dir=run")[0] != 0
    assert (record()["status"], record()["steps"]) == ("interrupted", {"relaxation": 3})
    assert not Path("run/model.safetensors").exists()
    assert cli("train", "resume=true", "output_dir=run")[0] == 0
    assert cli("train", *settings, "output_dir=whole")[0] == 0
    assert record()["certificate"] == record("whole")["certificate"]
    ends = [torch.load(f"{folder}/last.ckpt")["state_dict"] for folder in ("run", "whole")]
    assert torch.equal(ends[0]["learner.weight"], ends[1]["learner.weight"])


def test_a_run_is_neither_overwritten_nor_resumed_with_other_settings(cli):
    folder = "Läufe [1], a=b"
    assert cli("train", "+experiment=nash", "trainer.max_steps=1", f"output_dir={folder}")[0] == 1
    before = record(folder)
    assert before["status"] == "max_iter"
    assert "earlier run" in cli("train", "+experiment=nash", f"output_dir={folder}")[2]
    assert (
        "other settings"
        in cli("train", "+experiment=minimax", "resume=true", f"output_dir={folder}")[2]
    )
    assert record(folder) == before


def test_a_full_disk_gets_one_line_and_leaves_no_broken_file(cli):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        code, _, err = cli("train", "+experiment=nash", "output_dir=run")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert code == 3
    assert err.splitlines()[-1] == "advgame: error: run/last.ckpt: File too large"
    assert not list(Path("run").glob("*ckpt*"))


def test_a_handover_is_reported(cli):
    _, _, err = cli("train", "+experiment=nash", "adversary.reg=0.005", "output_dir=run")
    assert "newton went on" in err
    assert "newton went on" in record()["handover"]
    assert record()["status"] == "converged"


def test_a_class_in_the_current_folder_trains_through_target(cli):
    Path("my_learner.py").write_text(
        "from torch import nn\n"
        "from advgame import Learner\n"
        "class Mine(Learner):\n"
        "    def __init__(self, n_features):\n"
        "        super().__init__()\n"
        "        self.net = nn.Sequential(nn.Linear(n_features, 1))\n"
        "    def forward(self, x):\n"
        "        return self.net(x)\n"
    )
    settings = ("+experiment=nash", "learner._target_=my_learner.Mine", "max_steps=10")
    assert cli("train", *settings, f"data.path={mail_folders()}", "output_dir=run")[0] == 0
    assert record()["status"] == "finished"
    assert record()["test"]["auc"] > 0.98
    Path("note.eml").write_text("Subject: click here for free money")
    assert "--learner" in cli("predict", "run", "note.eml")[2]
    assert cli("predict", "run", "note.eml", "--learner", "my_learner.Mine")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("typo=1", "unknown config key 'typo'"),
        ("+typo=1", "unknown config key 'typo'"),
        ("learner.regg=1", "learner.regg"),
        ("trainer.devises=1", "trainer.devises"),
        ("learner.reg=0", "reg must be a number above 0"),
        ("adversary.reg=nan", "reg must be a number above 0"),
        ("adversary.radius=-1", "box is empty"),
        ("learner.loss=hinge", "loss@learner.loss=hinge"),
        ("loss@learner.loss=hinges", "squared_hinge"),
        ("game=minimax solver=auto loss@adversary.loss=logistic", "derives"),
        ("data.split_date=1990-01-01", "rows"),
        ("learner._target_=no.Such", "cannot import"),
        ("seed=one", "seed"),
        ("resume=true", "no run"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_folder(cli, arguments, cause):
    code, _, err = cli("train", "+experiment=nash", "output_dir=run", *arguments.split())
    assert code != 0
    assert cause in err.splitlines()[-1]
    assert "Traceback" not in err
    assert "overrides" not in err
    assert not Path("run").exists()


LOSSES_OF_NETWORKS = {"cross_entropy", "trades", "binary_trades"}


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in (CONF / "loss").iterdir()} - LOSSES_OF_NETWORKS)
)
def test_every_loss_builds(cli, name):
    arguments = ("game=auto", "solver=auto", "max_steps=1", f"loss@adversary.loss={name}")
    cli("train", "+experiment=nash", "output_dir=run", *arguments)
    assert record()["status"] == "max_iter"
    assert (record()["certificate"]["upper"] is None) == (name != "antagonistic")
