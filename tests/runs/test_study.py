"""The paper's study, and sweeps."""

import json
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
import torch
from games import mail
from samples import mail_folders, result
from sklearn.datasets import dump_svmlight_file

import advgame
from advgame.study import tasks, trials

TINY = (
    "quick=true",
    "jobs=1",
    "short.size=20",
    "short.regs=[10]",
    "short.stride=4",
    "short.draws=2",
    "short.first_draws=2",
    "short.timed_sizes=[20,40]",
)


@pytest.mark.parametrize("k", [0, 2, 30])
@pytest.mark.parametrize("signed", [False, True])
def test_invar_svm_against_cvxpy(k, signed):
    x, y = mail(30, 10)
    if signed:
        x *= np.random.default_rng(0).normal(size=x.shape)
    w = cp.Variable(10)
    b = cp.Variable()
    margins = x[y] @ w + b
    if k > 0:
        drops = [cp.sum_largest(cp.abs(cp.multiply(row, w)), min(k, 10)) / 2 for row in x[y]]
        margins -= cp.hstack(drops)
    losses = cp.sum(cp.pos(1 - margins)) + cp.sum(cp.pos(1 + x[~y] @ w + b))
    cp.Problem(cp.Minimize(losses + cp.sum_squares(w) + b**2)).solve()
    model = advgame.InvarSVM(k, reg=2.0, tol=1e-6).fit(x, y)
    np.testing.assert_allclose(
        np.append(model.coef_, model.intercept_), [*w.value, b.value], atol=5e-3
    )


@pytest.mark.draws
def test_a_tiny_study_goes_on_where_it_was_interrupted(cli, monkeypatch):
    arguments = (f"data.path={mail_folders(n=120)}", *TINY)
    n_tuning_tasks = 9 * 5  # methods × folds
    n_later_tasks = 3 * 2 * 2  # stages × draws × the paper's methods and ours
    calls = []

    def trial_interrupted_once(*trial_arguments):
        calls.append(trial_arguments)
        if len(calls) == n_tuning_tasks + 3:
            raise KeyboardInterrupt
        return trials.trial(*trial_arguments)

    monkeypatch.setattr(tasks, "trial", trial_interrupted_once)
    assert cli("reproduce", *arguments, "output_dir=study")[0] == 130
    assert cli("reproduce", *arguments, "output_dir=study")[0] == 0
    assert len(calls) == n_tuning_tasks + n_later_tasks + 1  # only the interrupted one is rerun
    results = json.loads(Path("study/study.json").read_text())
    assert results["auc"]["Nash"]["mean"] > 0.9
    assert results["auc"]["Stackelberg (not in the paper)"]["mean"] > 0.9
    difference = results["auc"]["Nash"]["mean"] - results["auc"]["LogReg"]["mean"]
    assert results["auc"]["Nash"]["difference"] == pytest.approx(difference)
    assert np.diff(results["storage"]["methods"]["SVM with costs"]["mean"]).min() >= 0
    assert Path("study/study.html").read_text().count("<img") == 4
    assert len(list(Path("study").glob("*.png"))) == 4
    assert "earlier study" in cli("reproduce", *arguments, "output_dir=study", "seed=1")[2]


@pytest.mark.usefixtures("short_study")
def test_a_study_without_sizes_or_dates_follows_its_seed_and_not_the_global_random_state():
    dump_svmlight_file(*mail(120), "t.svm")
    numpy_state = np.random.get_state()
    torch_state = torch.get_rng_state()
    first = advgame.reproduce("data.path=t.svm", *TINY, "output_dir=a")
    np.testing.assert_equal(np.random.get_state(), numpy_state)
    assert torch.equal(torch.get_rng_state(), torch_state)
    again = advgame.reproduce("data.path=t.svm", *TINY, "output_dir=b")
    assert first["storage"] is None
    assert "Skipped" in Path("a/study.html").read_text()
    assert first["auc"] == again["auc"]
    assert first["strength"] == again["strength"]


@pytest.mark.parametrize(
    "override",
    [
        "short.draws=1",
        "short.first_draws=1",
        "short.tuning_draws=0",
        "short.size=9",
        "short.stride=0",
        "short.regs=[]",
        "short.regs=[0]",
        "short.timed_sizes=[]",
        "short.timed_sizes=[9]",
    ],
)
def test_a_design_that_cannot_run_is_refused_by_its_key(override):
    dump_svmlight_file(*mail(120), "t.svm")
    with pytest.raises(advgame.InputError, match=override.partition("=")[0]):
        advgame.reproduce("data.path=t.svm", *TINY, override)


def test_a_study_does_not_resume_on_a_changed_table():
    lines = [
        f"{k % 2},{k},{'red' if k % 3 else 'blue'},2020-{1 + k // 10:02}-{1 + k % 10:02}\n"
        for k in range(120)
    ]
    content = "label,amount,colour,date\n" + "".join(lines)
    arguments = ("data.path=t.csv", *TINY, "output_dir=study")
    Path("t.csv").write_text(content)
    advgame.reproduce(*arguments)
    advgame.reproduce(*arguments)
    for old, new in (("red", "blue"), ("2020-", "2021-")):
        Path("t.csv").write_text(content.replace(old, new, 1))
        with pytest.raises(advgame.InputError, match="earlier study"):
            advgame.reproduce(*arguments)


@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_a_sweep_gives_each_run_its_folder(cli, launcher):
    arguments = [
        f"data.path={mail_folders()}",
        "tune=false",
        "learner.reg=1,10",
        "output_dir=sweep",
    ]
    assert cli("train", "-m", *arguments, f"hydra/launcher={launcher}")[0] == 0
    assert [result(f"sweep/{k}")["settings"]["learner_reg"] for k in range(2)] == [1, 10]
