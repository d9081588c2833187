"""A run gives the same result in several processes, and loses nothing when it is stopped."""

import json
import logging
import os
from pathlib import Path

import numpy as np
import pytest
from samples import mail_folders, result

import advgame
from advgame.methods.baselines.linear import Bounded, LogisticRegression
from advgame.methods.equilibrium import EquilibriumMethod
from advgame.system import progress, workers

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
    assert next(workers.Workers(2).map(os.getpid, [()])) != os.getpid()


def test_a_run_that_is_stopped_while_tuning_makes_no_fit_again(cli, monkeypatch):
    unbroken = advgame.train(*TUNED, "baselines=false", "output_dir=unbroken").model
    fit = EquilibriumMethod.fit
    fitted = []

    def stopping_once(method, problem, start=None):
        fitted.append(json.dumps([method.identity(), problem.name]))
        if len(fitted) == 7:  # the first fold of the third trial
            raise KeyboardInterrupt
        return fit(method, problem, start)

    monkeypatch.setattr(EquilibriumMethod, "fit", stopping_once)
    assert cli("train", *TUNED, "baselines=false", "output_dir=run")[0] == 130
    assert cli("train", "resume=true", "output_dir=run")[0] == 0
    assert fitted[7] == fitted[6]
    assert len(set(fitted)) == len(fitted) - 1
    assert tuned("run") == tuned("unbroken")
    assert advgame.load("run").threshold == unbroken.threshold
    assert not Path("run/fits").exists()


def test_tuning_and_calibration_share_their_fits(monkeypatch):
    fitted = []
    for method in (EquilibriumMethod, LogisticRegression):

        def counting(self, problem, start=None, fit=method.fit):
            fitted.append(
                (type(self), getattr(self, "lower", None), str(self.identity()), problem.name)
            )
            return fit(self, problem, start)

        monkeypatch.setattr(method, "fit", counting)
    monkeypatch.setattr("advgame.run.calibrate.outlying_folds", lambda *_: [])
    advgame.train("data.path=mail", "length_power=0.5", "attack_scale=1", "output_dir=run")
    games = [name for kind, *_, name in fitted if kind is EquilibriumMethod]
    n_trials = len({trial["learner_reg"] for trial in tuned("run")["trials"]})
    assert len(games) == 3 * n_trials + 2
    # The saved model's last fold, and the tested model, which goes on from there.
    assert games[-2:] == ["training", "training"]
    assert list(json.loads(Path("run/tuning.json").read_text())) == ["game", "tfidf", "bounded"]
    by_solver = [each for each in fitted if each[0] is Bounded or each[1] == 0]
    assert len(set(by_solver)) == len(by_solver) > 0


@pytest.mark.parametrize("stage", ["run.baselines._tuned", "run.filter_run.examine"])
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
    results = workers.Workers().map_reversed(lambda k: begun.append(k) or -k, [(1,), (2,), (3,)])
    assert list(results) == [-1, -2, -3]
    assert begun == [3, 2, 1]


def test_a_task_in_the_background_keeps_its_arguments_as_they_were_and_copies_no_array():
    cache = {"rows": np.arange(1000)}
    results = workers.Workers(2).map_in_background(dict, [(cache,)])
    cache["later"] = 1
    [seen] = results
    assert seen.keys() == {"rows"}
    assert np.shares_memory(seen["rows"], cache["rows"])
