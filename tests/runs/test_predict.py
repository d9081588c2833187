"""From a user's files to the model file, and from there to scores."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from games import mail
from samples import mail_folders, message, result, table, write
from sklearn.datasets import dump_svmlight_file

import advgame
from advgame import InputError, load
from advgame.filter import file, packing

SPAM, HAM = message("cheap pills casino bonus free winner"), message("meeting agenda minutes")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("Läufe [1], a=b")
    sources = {
        "mail": mail_folders(root / "mail"),
        "table": write(root / "t.csv", table().to_csv(index=False)),
    }
    for name, path in sources.items():
        advgame.train(
            f"data.path={path}", "tune=false", "learner=linear", f"output_dir={root}/{name} run"
        )
    return {name: root / f"{name} run" for name in sources} | {"root": root}


def predicted(cli, *arguments, code=0):
    found, out, err = cli("predict", *arguments)
    assert found == code, err
    return pd.read_csv(io.StringIO(out))


def test_training_load_and_predict_agree(cli, models):
    model, paths = load(models["mail"]), sorted(models["root"].glob("mail/*/*"))
    raw = [path.read_bytes() for path in paths]
    state = torch.load(models["mail"] / "last.ckpt")["state_dict"]
    trained = (
        model.scorer.length.scaled(model.features(raw)) @ state["learner.weight"].numpy()
        + state["learner.bias"].item()
    )
    rows = predicted(cli, models["mail"], models["root"] / "mail")
    assert rows.id.tolist() == list(map(str, paths))
    np.testing.assert_allclose(model.scorer(model.features(raw)), trained, atol=1e-9)
    np.testing.assert_allclose(model.decision_function(raw), rows.score, atol=1e-9)
    assert (rows.score >= trained - 1e-9).all()
    assert (rows.label == "spam").tolist() == model.predict(raw).tolist()
    assert model.decision_function(["hello meeting agenda minutes"]) == model.decision_function(
        [HAM.replace(b"From:", b"To:")]  # a sender would be evidence
    )


def test_the_saved_model_has_seen_all_rows_and_holds_no_word_of_one(models):
    assert load(models["mail"]).training["rows"].startswith("30 positive and 30 negative")
    assert b"secret" not in (models["mail"] / "model.safetensors").read_bytes()
    assert "too few legitimate rows" in " ".join(result(models["mail"])["data"])


def test_a_table_is_scored_by_the_names_of_its_columns(cli, models):
    model, frame = load(models["table"]), table().iloc[:, ::-1].assign(extra=1)
    frame.loc[0, ["city", "id"]] = "Oslo", "=cmd()"
    write("new.csv", frame.rename(columns=str.upper).to_csv(index=False, sep=";", decimal=","))
    rows = predicted(cli, models["table"], "new.csv", "--explain")
    for given in (frame, frame.to_dict("records")):
        np.testing.assert_allclose(rows.score, model.decision_function(given), atol=1e-9)
    assert rows.id[:2].tolist() == ["'=cmd()", "t1"]
    assert set(rows.label) == {"fraud", "legit"}
    assert "amount (" in rows.explanation[0]
    code, out, err = cli(
        "predict", models["table"], write("short.csv", frame.drop(columns="tries").to_csv())
    )
    assert (code, out) == (3, "")
    assert "'tries'" in err


def test_units_do_not_matter(models):
    cents = table().assign(amount=lambda t: (t.amount * 100).round() + 5e6 + 0.5)
    write("cents.csv", cents.to_csv(index=False))
    scores = advgame.train(
        "data.path=cents.csv", "tune=false", "learner=linear"
    ).model.decision_function(cents)
    np.testing.assert_allclose(scores, load(models["table"]).decision_function(table()), atol=1e-6)


def test_an_unreadable_row_keeps_its_place_and_is_never_passed(cli, models):
    frame = table()[:3].astype({"amount": str})
    frame.loc[1, "amount"] = "lots"
    rows = predicted(cli, models["table"], write("t.csv", frame.to_csv(index=False)), code=3)
    assert rows.label[1] == "error"
    assert rows.score.isna().tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("raw", "arguments", "code"),
    [
        (SPAM, [], 0),
        (HAM, [], 1),
        (b"\0\xff\0", [], 3),
        (HAM, ["--typo"], 3),
        (HAM, ["missing"], 3),
    ],
)
def test_exit_codes(cli, models, monkeypatch, raw, arguments, code):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(raw)))
    assert cli("predict", "--exit-code", models["mail"], "-", *arguments)[0] == code


def test_a_crash_is_no_verdict(cli, models, monkeypatch):
    monkeypatch.setattr(file, "locate", lambda path: 1 / 0)
    assert cli("predict", "--exit-code", models["mail"], "-")[0] == 3


def test_scoring_imports_neither_torch_nor_lightning(models):
    script = (
        "import sys, advgame; from advgame.cli.main import main; advgame.load(sys.argv[1])\n"
        "assert main(['--help']) == main(['predict', *sys.argv[1:]]) == 0\n"
        "assert not {'torch', 'lightning', 'sklearn'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", script, models["table"], models["root"] / "t.csv"]
    assert subprocess.run(command, capture_output=True).returncode == 0
    default = advgame.train(f"data.path={mail_folders()}", "tune=false", "output_dir=run").model
    assert default.members[-1].kind == "plain"
    command = [sys.executable, "-c", script, "run", "mail", "--explain", "--guarantee"]
    assert subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.parametrize("learner", ["linear", "mlp"])
def test_svmlight_rows_score_alike_from_a_file_and_from_a_matrix(cli, learner):
    x, y = mail()
    dump_svmlight_file(x * np.arange(1, 26), 2 * y - 1, "t.svm", zero_based=False)
    arguments = ("data.path=t.svm", "tune=false", f"learner={learner}", "max_steps=30")
    outcome = advgame.train(*arguments, "baselines=false", "data.test_path=t.svm", "output_dir=run")
    scores = outcome.model.decision_function(x * np.arange(1, 26))
    np.testing.assert_allclose(predicted(cli, "run", "t.svm").score, scores, atol=1e-9)
    own = advgame.MLPLearner(25) if learner == "mlp" else advgame.LinearLearner(25)
    state = torch.load("run/last.ckpt")["state_dict"]
    own.double().load_state_dict({key.removeprefix("learner."): t for key, t in state.items()})
    np.testing.assert_allclose(own(torch.tensor(x)).detach().flatten(), scores, atol=1e-9)


def test_a_damaged_or_newer_model_is_refused(models, monkeypatch):
    content = (models["mail"] / "model.safetensors").read_bytes()
    for damaged in (
        b"",
        content[:-5],
        content[:-5] + b"!" + content[-4:],
        content.replace(b"threshold", b"thresholt"),
    ):
        with pytest.raises(InputError, match="damaged"):
            load(write("model", damaged))
    with monkeypatch.context() as patched:
        model = load(models["mail"])
        patched.setattr(packing, "FORMAT", packing.FORMAT + 1)
        advgame.save(model, "model")
    with pytest.raises(InputError, match="upgrade"):
        load("model")
