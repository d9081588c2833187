"""A run gives the same result in several processes, and loses nothing when it is stopped."""

import json
import logging
import os
from pathlib import Path

import numpy as np
import pytest
from samples import mail_folders, result

import advgame
from advgame import progress, workers
from advgame.evaluation import tuning

TUNED = ("data.path=mail", "learner.reg=3", "game=nash", "tuning.budgets=[0,2]")


@pytest.fixture(autouse=True)
def _mail(short_tuning):
    mail_folders()


def tuned(folder):
    return json.loads(Path(folder, "tuning.json").read_text())["game"]


def test_workers_change_no_result(monkeypatch):
    alone = advgame.train(*TUNED, "baselines=false", "jobs=1", "output_dir=one").model
    monkeypatch.setattr(workers, "START_SECONDS", 0)
    monkeypatch.setattr("advgame.data.mail.groups.GROUP_MESSAGES", 7)
    together = advgame.train(*TUNED, "baselines=false", "jobs=2", "output_dir=two").model
    assert tuned("one") == tuned("two")
    assert alone.threshold == together.threshold
    np.testing.assert_array_equal(alone.scorer.slopes, together.scorer.slopes)
    assert result("one")["test"] == result("two")["test"]
    assert dict(workers.Workers(2).as_done(os.getpid, {"only": ()}))["only"] != os.getpid()


def test_finished_trials_are_not_run_again(cli, monkeypatch):
    run_trial = tuning._Search._run
    tried = []

    def stopping_once(search, settings, starts):
        tried.append(settings)
        if len(tried) == 3:
            raise KeyboardInterrupt
        return run_trial(search, settings, starts)

    monkeypatch.setattr(tuning._Search, "_run", stopping_once)
    assert cli("train", *TUNED, "baselines=false", "output_dir=run")[0] == 130
    assert cli("train", "resume=true", "output_dir=run")[0] == 0
    assert tried[3] == tried[2]
    assert len(tuned("run")["trials"]) == len(tried) - 1
    assert not list(Path("run").glob("tuning-*"))


@pytest.mark.parametrize("stage", ["evaluation.baselines.lineup._tuned", "jobs.filter_run.examine"])
def test_a_run_that_is_stopped_in_its_test_or_its_baselines_has_its_model(stage, cli, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(f"advgame.{stage}", stop)
        assert cli("train", *TUNED, "adversary.reg=3", "tune=true", "output_dir=run")[0] == 130
    assert result()["status"] == "converged"
    assert advgame.load("run").threshold == result()["threshold"]


def test_progress_is_a_few_plain_lines_off_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(progress, "PLAIN_DELAY", 1e-9)
    logging.getLogger("advgame").setLevel(logging.INFO)
    assert sum(progress.progress(range(1000), "Counting", "rows")) == 499_500
    [line] = capsys.readouterr().err.splitlines(keepends=True)
    assert line.startswith("Counting: 0% after 00:00, about ")
    assert line.endswith(" left\n")


def test_tasks_of_rising_size_begin_with_the_last_and_return_in_order():
    begun = []
    results = workers.Workers().last_first(lambda k: begun.append(k) or -k, [(1,), (2,), (3,)])
    assert list(results) == [-1, -2, -3]
    assert begun == [3, 2, 1]
