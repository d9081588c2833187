"""Every shipped experiment and adversary, trained through the config."""

import json

import numpy as np
import pytest
from samples import HAM, SPAM, mail_folders, table, write

import advgame
from advgame.run.overrides import CONF

ADVERSARIES = sorted(path.stem for path in (CONF / "adversary").iterdir())


def test_the_robust_experiment_trains_against_edits_and_reports_on_pasting(short_tuning):
    settings = (f"data.path={mail_folders(n=120)}", "target_fpr=0.1", "tuning.budgets=[0,5]")
    outcome = advgame.train("+experiment=robust", *settings)
    report = json.loads((outcome.folder / "report.json").read_text())
    assert list(report["attacks"])[:2] == ["edits", "paste"]
    contests = {one["attack"]: one for one in report["contests"]}
    assert contests["5 words added and 1 removed"]["rigour"] == "a proven bound"
    pasted = {
        name: model["attacks"]["paste"]["matched"]["recall"][-1]
        for name, model in report["models"].items()
    }
    assert contests["any amount pasted"]["recall"] == pasted["advgame"] > pasted["tfidf"] + 0.5
    ours = report["models"]["advgame"]
    assert report["per_message"]["safe_pasting"] == ours["attacks"]["paste"]["saved"]["recall"][-1]
    assert report["per_message"]["safe_shares"][0] == pytest.approx(ours["recall"])


def test_the_neural_experiment_trains_a_network():
    outcome = advgame.train("+experiment=neural", f"data.path={mail_folders()}", "max_steps=15")
    assert (outcome.result.status, list(outcome.result.steps)) == ("finished", ["gradient"])
    assert outcome.model.scorer.kind == "mlp"
    assert outcome.model.predict([" ".join(SPAM), " ".join(HAM)]).tolist() == [True, False]


@pytest.mark.parametrize("name", [name for name in ADVERSARIES if name != "budget"])
def test_an_adversary_moves_the_rows_as_its_name_says(name):
    on_text = name in ("auto", "insert", "edit")
    path = mail_folders() if on_text else write("rows.csv", table().to_csv(index=False))
    settings = {"box": ["adversary.lower=-0.2"], "ball": ["max_steps=5"]}.get(name, [])
    outcome = advgame.train(
        f"data.path={path}", f"adversary={name}", "adversary.reg=0.01", "tune=false", *settings
    )
    model, strategy = outcome.model, outcome.result.strategy
    if on_text:
        messages = [file.read_bytes() for file in sorted(outcome.folder.glob("../../mail/Spam/*"))]
        clean = model.features(messages).toarray()
        change = strategy.rows.export().toarray() - clean
    else:
        clean = model.features(table())[strategy.ids]
        change = strategy.rows.export() - clean
    in_units = change * model.encoder.scales
    is_allowed = {
        "auto": lambda: change.min() == 0 and (clean + change).max() <= 1,
        "insert": lambda: change.min() == 0 and (clean + change).max() <= 1,
        "edit": lambda: change.min() < 0 <= (clean + change).min(),
        "columns": lambda: np.allclose(change[:, 3:].sum(1), 0) and np.abs(change[:, 0]).max() <= 1,
        "scale": lambda: (np.abs(in_units[:, 0]) <= table().amount[::3] / 2 + 1e-9).all(),
        "box": lambda: in_units.max() == 0 and in_units.min() == pytest.approx(-0.2),
        "ball": lambda: np.linalg.norm(change, axis=1).max() == pytest.approx(1),
    }
    assert np.abs(change).max() > 0.05
    assert is_allowed[name]()


@pytest.mark.parametrize("name", ["experiment/nash.yaml", "loss/logistic.yaml"])
def test_a_users_config_that_a_shipped_one_hides_is_refused(cli, name):
    write(f"mine/{name}", "seed: 1\n")
    choices = ("+experiment=nash", "loss@learner.loss=logistic")
    code, _, err = cli("train", "--config-dir", "mine", *choices)
    assert code == 3
    assert f"mine/{name} is hidden by" in err


def test_an_experiment_without_its_first_line_is_told_so(cli):
    write("mine/experiment/bare.yaml", "seed: 1\n")
    assert "# @package _global_" in cli("train", "--config-dir", "mine", "+experiment=bare")[2]
