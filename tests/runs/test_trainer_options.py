"""Every argument of Lightning's `Trainer` works, or is refused in one line before any tuning."""

import inspect
from pathlib import Path

import pandas as pd
import pytest
from lightning import Trainer
from lightning.pytorch.accelerators import MPSAccelerator
from samples import mail_folders, result, table, write
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import advgame

CALLBACKS = "lightning.pytorch.callbacks"
MODES = {
    "all rows": ("+experiment=nash", "solver=newton"),
    "minibatches": ("learner=mlp", "batch_size=8", "max_steps=8"),
}
ALWAYS_WORK = """
    accelerator=cpu devices=1 num_nodes=1 strategy=ddp precision=64 logger=true callbacks=[]
    plugins=[] max_epochs=50 max_steps=8 max_time=00:01:00:00 limit_val_batches=1
    limit_test_batches=1 limit_predict_batches=1 check_val_every_n_epoch=2 num_sanity_val_steps=1
    log_every_n_steps=3 enable_checkpointing=true enable_progress_bar=true enable_model_summary=true
    deterministic=false benchmark=false inference_mode=false use_distributed_sampler=false
    profiler=simple detect_anomaly=true sync_batchnorm=true reload_dataloaders_every_n_epochs=1
    default_root_dir=elsewhere enable_autolog_hparams=false
""".split()  # noqa: SIM905
FOR_MINIBATCHES = """
    precision=bf16-mixed gradient_clip_val=0.5 gradient_clip_algorithm=value min_epochs=2
    accumulate_grad_batches=2 limit_train_batches=3 val_check_interval=2 min_steps=2
""".split()  # noqa: SIM905
NEVER_WORK = [
    *("barebones=true", "fast_dev_run=true", "max_epochs=0", "max_steps=0", "precision=bf16-true"),
    *("strategy=fsdp", "model_registry=somewhere", "callbacks=[3]", "logger=wandb"),
    "overfit_batches=2",
    "max_time=00:00:00:00",
    "callbacks={_target_:no.Such}",
    f"callbacks={{_target_:{CALLBACKS}.EarlyStopping,monitor:val_loss}}",
]


def run(cli, mode, options):
    typed = (f"trainer.{option}" for option in options)
    return cli("train", f"data.path={mail_folders()}", *MODES[mode], *typed, "output_dir=run")


def events():
    return EventAccumulator("run/tensorboard").Reload()


def test_these_lists_have_every_argument():
    tried = {option.split("=")[0] for option in ALWAYS_WORK + FOR_MINIBATCHES + NEVER_WORK}
    assert set(inspect.signature(Trainer).parameters) <= tried


@pytest.mark.parametrize("mode", MODES)
def test_what_works(cli, mode):
    options = ALWAYS_WORK + (FOR_MINIBATCHES if mode == "minibatches" else [])
    code, _, err = run(cli, mode, options)
    assert code == 0, err
    assert advgame.load("run").threshold == result()["threshold"]


@pytest.mark.parametrize(
    ("mode", "option"),
    [("all rows", option) for option in FOR_MINIBATCHES + NEVER_WORK]
    + [("minibatches", "precision=bf16-true"), ("minibatches", "val_check_interval=1000")],
)
def test_what_is_refused(cli, mode, option):
    code, _, err = run(cli, mode, [option])
    assert code == 3 and not Path("run").exists()
    assert err.splitlines()[-1].startswith(f"advgame: error: trainer.{option.split('=')[0]}")


def test_mps_is_refused(cli, monkeypatch):
    monkeypatch.setattr(MPSAccelerator, "is_available", staticmethod(lambda: True))
    monkeypatch.setattr(MPSAccelerator, "parse_devices", staticmethod(lambda _: [0]))
    monkeypatch.setattr(MPSAccelerator, "get_parallel_devices", staticmethod(lambda _: ["cpu"]))
    code, _, err = run(cli, "all rows", ["accelerator=mps"])
    assert code == 3 and "float64" in err


@pytest.mark.parametrize("flag", ["--mulitrun", "--data", "-x"])
@pytest.mark.parametrize("command", ["train", "reproduce"])
def test_a_mistyped_flag_exits_with_3(cli, command, flag):
    code, _, err = cli(command, flag)
    assert code == 3 and err.count("\n") == 1 and flag in err


@pytest.mark.parametrize("mode", MODES)
def test_callbacks_and_loggers_are_added_to_ours(cli, mode):
    best = f"{{_target_:{CALLBACKS}.ModelCheckpoint,dirpath:best,monitor:validation/auc,mode:max}}"
    options = [
        f"callbacks={{best:{best},rates:{{_target_:{CALLBACKS}.LearningRateMonitor}}}}",
        "logger={_target_:lightning.pytorch.loggers.CSVLogger,save_dir:csv}",
    ]
    assert run(cli, mode, options)[0] == 0
    logged = pd.read_csv("csv/lightning_logs/version_0/metrics.csv")
    assert logged["validation/auc"].count() == len(events().Scalars("validation/auc")) > 1
    assert logged["test/auc"].max() == pytest.approx(result()["test"]["auc"])
    assert len(list(Path("best").iterdir())) == 1 and Path("run/last.ckpt").exists()


def test_early_stopping_ends_a_network_with_a_model(cli):
    stop = f"{{_target_:{CALLBACKS}.EarlyStopping,monitor:validation/auc,min_delta:2,patience:2}}"
    settings = (f"data.path={mail_folders()}", "learner=mlp", f"trainer.callbacks=[{stop}]")
    assert cli("train", *settings, "output_dir=run")[0] == 0
    assert result()["reason"] == "3 epochs were trained"


@pytest.mark.parametrize(
    ("settings", "tag"),
    [
        (["data.path=mail"], "recall_edits_10"),
        (["data.path=mail", "learner=mlp", "max_steps=4"], "recall_edits_10"),
        (["data.path=rows.csv", "target_fpr=0.3"], "recall_columns_3"),
    ],
)
@pytest.mark.curves
def test_tensorboard_shows_recall_under_attack_along_the_way(settings, tag):
    mail_folders(n=120)
    write("rows.csv", table().to_csv(index=False))
    advgame.train(*settings, "tune=false", "baselines=false", "output_dir=run")
    clean, attacked = (events().Scalars(f"validation/{name}") for name in ("recall", tag))
    assert len({point.step for point in attacked}) > 1
    assert attacked[-1].value < clean[-1].value
