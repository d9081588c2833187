"""What a run reports is true of what it saves, wherever it runs and however it is resumed."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from games import QUIET, mail, scale_game
from joblib.externals.loky.process_executor import TerminatedWorkerError
from lightning import Trainer
from lightning.pytorch.utilities import rank_zero_only
from samples import mail_folders, result, table, write
from sklearn.metrics import roc_auc_score
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import advgame
from advgame import GameModule, InputError

TABLE = ("data.path=rows.csv", "output_dir=run", "learner=linear")
ONE_LADDER = ("learner.reg=3", "game=nash", "tuning.budgets=[0]")


@pytest.fixture
def rows():
    write("rows.csv", table().to_csv(index=False))
    return table()


def scalars(folder):
    events = EventAccumulator(f"{folder}/tensorboard").Reload()
    return {tag: events.Scalars(tag)[-1].value for tag in events.Tags()["scalars"]}


def test_the_tested_network_is_trained_as_the_saved_one_is(rows):
    model = advgame.train(*TABLE[:2], "learner=mlp", "max_steps=0").model
    held_out = rows[90:]
    saved_auc = roc_auc_score(held_out.label == "fraud", model.decision_function(held_out))
    assert result()["test"]["auc"] == pytest.approx(saved_auc, abs=0.04)


def test_lightnings_step_limit_holds_for_the_tested_network_too(rows):
    ours, lightnings = (
        advgame.train(TABLE[0], "learner=mlp", f"{key}=1").record
        for key in ("max_steps", "trainer.max_steps")
    )
    assert lightnings["tested_threshold"] == ours["tested_threshold"]


def test_validation_figures_do_not_come_from_the_test_rows():
    """The sample's test rows are the later ones, whatever their number."""
    figures = []
    for name, share in (("a", 1.0), ("b", 0.5)):
        with pytest.MonkeyPatch.context() as patched:
            patched.setattr("advgame.data.read.load_sample", lambda share=share: sample(share))
            advgame.train("+experiment=nash", "solver=auto", f"output_dir={name}")
        figures.append(scalars(name))
    assert figures[0]["test/auc"] != figures[1]["test/auc"]
    for name in ("auc", "recall", "fpr"):
        assert figures[0][f"folds/{name}"] == figures[1][f"folds/{name}"]
    for name in ("auc", "recall", "recall_add_10"):
        assert figures[0][f"validation/{name}"] == figures[1][f"validation/{name}"]
    assert 0 < figures[0]["folds/fpr"] <= 0.01


def sample(share_of_later_rows):
    from advgame.data.sample import load_sample

    return load_sample().rows(np.arange(0, 1924 + int(4000 * share_of_later_rows), 2))


@pytest.mark.parametrize(
    "variables",
    [
        {"RANK": "1"},
        {"LOCAL_RANK": "1"},
        {"SLURM_PROCID": "1"},
        {"SLURM_NTASKS": "4", "SLURM_PROCID": "2", "SLURM_LOCALID": "2", "SLURM_JOB_NAME": "sweep"},
    ],
    ids=lambda variables: next(iter(variables)),
)
def test_one_device_makes_an_ordinary_run_among_a_clusters_tasks(cli, rows, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    code, out, _ = cli("train", *TABLE, "tune=false")
    assert code == 0
    assert "converged" in out
    assert Path("run/model.safetensors").exists()


def test_a_rank_that_lightning_reads_at_its_import_loses_no_log(rows, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setattr(rank_zero_only, "rank", 1)
    advgame.train(*TABLE, "tune=false")
    assert {"gap", "test/auc"} <= scalars("run").keys()


@pytest.fixture
def stopped_after_tuning(cli, rows, short_tuning):
    assert cli("train", *TABLE, *ONE_LADDER, "max_steps=1")[0] == 1
    Path("run/last.ckpt").unlink()


def test_settings_that_were_tuned_on_other_data_are_not_used(cli, stopped_after_tuning):
    resume = ("train", "resume=true", "output_dir=run", "max_steps=100")
    write("rows.csv", table().assign(amount=lambda t: t.amount[::-1].array).to_csv(index=False))
    code, _, err = cli(*resume)
    assert code == 3
    assert "have changed since run/tuning.json was written" in err
    write("rows.csv", table().to_csv(index=False, sep=";"))  # the same rows again
    assert cli(*resume)[0] == 0


def test_a_file_that_is_cut_short_gets_one_line(cli, stopped_after_tuning):
    for name in ("config.yaml", "tuning.json"):
        whole = Path("run", name).read_bytes()
        last_line = whole.rstrip().rindex(b"\n")
        for length in (0, 5, len(whole) // 2, last_line - 1, last_line + 1):
            Path("run", name).write_bytes(whole[:length])
            code, _, err = cli("train", "resume=true", "output_dir=run")
            assert code == 3
            assert err.splitlines()[-1].startswith(f"advgame: error: run/{name} is damaged")
        Path("run", name).write_bytes(whole)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("config.yaml", "target_fpr: 0.01", "target_fpr: 0.09"),
        ("tuning.json", '"learner_reg": 3', '"learner_reg": 7'),
        ("tuning.json", "learner_reg", "learner_rec"),
    ],
)
def test_damage_that_still_parses_is_found(cli, stopped_after_tuning, name, old, new):
    file = Path("run", name)
    file.write_text(file.read_text().replace(old, new, 1))
    assert f"run/{name} is damaged" in cli("train", "resume=true", "output_dir=run")[2]


def test_a_lower_step_limit_on_resuming_leaves_the_figures_true(rows):
    first = advgame.train(*TABLE, "tune=false").record["test"]
    again = advgame.train("resume=true", "output_dir=run", "max_steps=0").record["test"]
    assert again == first


def test_the_baselines_of_another_attacker_are_not_compared(rows, short_tuning):
    advgame.train(*TABLE, *ONE_LADDER)
    assert len(advgame.evaluate("run", "rows.csv")["models"]) > 1
    other = advgame.train(TABLE[0], "adversary=box", "adversary.lower=-1", "tune=false").model
    advgame.save(other, "run/model.safetensors")
    assert list(advgame.evaluate("run", "rows.csv")["models"]) == ["advgame"]


@pytest.mark.parametrize(
    "setting",
    [
        "learner=mlp learner.hidden=0",
        "learner=mlp learner.hidden=auto",
        "learner.intercept=no",
        "seed=-1",
    ],
)
def test_a_value_of_the_wrong_kind_gets_one_line(cli, rows, setting):
    code, _, err = cli("train", *TABLE, *setting.split())
    assert code == 3
    assert f"error: {setting.split()[-1].partition('=')[0]} must " in err


def test_a_bound_holds_and_an_idle_pattern_gets_a_warning():
    settings = ("learner.lower=0", "adversary.protected=[abraod]")
    outcome = advgame.train(f"data.path={mail_folders()}", "tune=false", *settings)
    assert outcome.model.scorer.slopes.min() == 0
    assert any("'abraod'" in line and "matches no" in line for line in outcome.record["data"])


def flip_a_bit_of_the_weights(path):
    content = bytearray(Path(path).read_bytes())
    weights = torch.load(path)["state_dict"]["learner.weight"].numpy().tobytes()
    content[content.index(weights) + 7] ^= 0x40
    Path(path).write_bytes(content)


def test_a_checkpoint_with_one_bit_flipped_gets_one_line(cli, rows):
    cli("train", *TABLE, "tune=false", "max_steps=1")
    flip_a_bit_of_the_weights("run/last.ckpt")
    code, _, err = cli("train", "resume=true", "output_dir=run", "max_steps=100")
    assert code == 3
    assert err.splitlines()[-1].startswith("advgame: error: ")
    assert "last.ckpt is damaged" in err.splitlines()[-1]


def test_a_stock_trainer_refuses_a_damaged_checkpoint_too():
    trainer = Trainer(max_steps=1, **QUIET)
    trainer.fit(GameModule(scale_game(*mail())))
    trainer.save_checkpoint("one.ckpt")
    flip_a_bit_of_the_weights("one.ckpt")
    with pytest.raises(InputError, match="damaged"):
        Trainer(max_epochs=-1, **QUIET).fit(GameModule(scale_game(*mail())), ckpt_path="one.ckpt")


def test_a_run_of_a_later_format_is_refused(cli, rows):
    cli("train", *TABLE, "tune=false")
    config = Path("run/config.yaml")
    config.write_text(config.read_text().replace("format: 3", "format: 99"))
    assert "upgrade advgame" in cli("train", "resume=true", "output_dir=run")[2]


class Layered(advgame.Learner):
    def __init__(self, n_features):
        super().__init__()
        self.layer = torch.nn.Linear(n_features, 1)

    def forward(self, x):
        return self.layer(x)


def test_training_and_loading_leave_the_global_random_state_alone(rows):
    torch.manual_seed(123)
    before = torch.get_rng_state()
    advgame.train(*TABLE, f"learner._target_={__name__}.Layered", "max_steps=2")
    assert torch.equal(torch.get_rng_state(), before)
    advgame.evaluate("run", "rows.csv", learner=Layered)
    assert torch.equal(torch.get_rng_state(), before)


def test_the_seed_alone_decides_a_network(rows):
    def scores(seed, global_seed):
        torch.manual_seed(global_seed)
        model = advgame.train(TABLE[0], "learner=mlp", "max_steps=2", f"seed={seed}").model
        return model.decision_function(rows).tolist()

    assert scores(0, global_seed=1) == scores(0, global_seed=2) != scores(1, global_seed=1)


def test_a_model_file_names_no_config_key_or_class_of_ours():
    advgame.train(f"data.path={mail_folders()}", "tune=false", "output_dir=run")
    training = json.dumps(advgame.load("run").training)
    assert "_target_" not in training
    assert "advgame." not in training


def test_a_finished_run_that_is_resumed_and_stopped_keeps_its_figures(monkeypatch, short_tuning):
    advgame.train(f"data.path={mail_folders()}", "tune=true", "baselines=false", "output_dir=run")
    finished = result()

    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("advgame.run.filter_run.FilterRun._compare", stop)
    with pytest.raises(KeyboardInterrupt):
        advgame.train("resume=true", "output_dir=run")
    assert result() == finished
    assert "Only 8 positive rows" in Path("run/report.html").read_text()


def test_a_killed_worker_and_a_bare_path_get_one_line_each(cli, monkeypatch):
    def die(*_):
        raise TerminatedWorkerError

    Path("Maildir").mkdir()
    assert "data.path=Maildir" in cli("train", "Maildir")[2]
    monkeypatch.setattr("advgame.run.train.run_job", die)
    code, _, err = cli("train")
    assert (code, err.count("\n")) == (3, 1)
    assert "fewer jobs" in err
