"""The table of a sweep, and its hyperparameters in TensorBoard."""

import pandas as pd
import pytest
from samples import mail_folders, result
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData


def logged(folder):
    """Return a run's hyperparameters, and the last value of each scalar."""
    events = EventAccumulator(f"{folder}/tensorboard").Reload()
    content = events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    values = HParamsPluginData.FromString(content).session_start_info.hparams
    settings = {key: getattr(value, value.WhichOneof("kind")) for key, value in values.items()}
    return settings, {tag: events.Scalars(tag)[-1].value for tag in events.Tags()["scalars"]}


def test_a_sweep_has_a_row_for_each_run_and_a_failure_keeps_the_others(cli):
    swept = ("loss@learner.loss=logistic,squared_hinge", "adversary.reg=5,-1")
    command = ("train", "-m", "+experiment=nash", f"data.path={mail_folders()}", "output_dir=sweep")
    assert cli(*command, *swept)[0] == 3
    table = pd.read_csv("sweep/sweep.csv")
    assert table.iloc[:, :4].to_dict("list") == {
        "run": [0, 1, 2, 3],
        "loss@learner.loss": ["logistic", "logistic", "squared_hinge", "squared_hinge"],
        "adversary.reg": [5, -1, 5, -1],
        "status": ["converged", "error", "converged", "error"],
    }
    for run, loss in ((0, "logistic"), (2, "squared_hinge")):
        record = result(f"sweep/{run}")
        settings, scalars = logged(f"sweep/{run}")
        assert record["settings"]["loss@learner.loss"] == settings["loss@learner.loss"] == loss
        assert table["test/auc"][run] == pytest.approx(record["test"]["auc"])
        assert table["test/auc"][run] == pytest.approx(scalars["test/auc"])

    assert "earlier run" in cli(*command, *swept[:1])[2]
    assert pd.read_csv("sweep/sweep.csv").status[0] == "converged"


def test_a_sweep_on_a_datamodule_logs_its_hyperparameters(cli):
    quick = ("max_steps=2", "evaluation.steps=1", "evaluation.targets=0", "batch_size=500")
    code, out, _ = cli("train", "-m", "+experiment=digits", *quick, "seed=1,2", "output_dir=sweep")
    assert code == 0 and "sweep.csv" in out
    table = pd.read_csv("sweep/sweep.csv")
    assert list(table)[:3] == ["run", "seed", "status"]
    settings, scalars = logged("sweep/1")
    assert settings["seed"] == 2
    assert scalars["test/robust_accuracy"] == pytest.approx(table["test/robust_accuracy"][1])
