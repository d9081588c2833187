"""Tuned runs, and their reports."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from samples import mail_folders, result, table, text, write
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import advgame
from advgame.methods.baselines.lineup import BASELINES

pytestmark = pytest.mark.usefixtures("short_tuning")


def trials(folder):
    tuned = json.loads(Path(folder, "tuning.json").read_text())
    return {name: method["trials"] for name, method in tuned.items()}


@pytest.mark.draws
def test_a_tuned_run_and_the_evaluation_of_its_model(cli):
    arguments = ("learner.reg=0.5", "game=nash", "tuning.budgets=[2,6]", "target_fpr=0.1")
    arguments += ("baselines=all", "adversary.protected=[sender:*]")  # which a text cannot spell
    code, out, _ = cli("train", f"data.path={mail_folders(n=120)}", *arguments, "output_dir=run")
    assert code == 0
    assert "w ≥ 0" in out
    tried = trials("run")["game"]
    assert {(trial["learner_reg"], trial["game"]) for trial in tried} == {(0.5, "nash")}
    assert len({trial["adversary_reg"] for trial in tried}) > 1
    assert "recall_add_6/advgame" in EventAccumulator("run/tensorboard").Reload().Tags()["scalars"]

    rng, y = np.random.default_rng(1), np.arange(200) % 2
    texts = [text(spam, rng) for spam in y]
    rows = "".join(f"{'spam' if s else 'ham'},{t}\n" for s, t in zip(y, texts, strict=True))
    write("<script>.csv", f"label,text\n{rows}")
    assert cli("evaluate", "run", "<script>.csv", "--out", "out", "--min-recall", "0.1")[0] == 0
    report, model = json.loads(Path("out/report.json").read_text()), advgame.load("run")
    ours, scores = report["models"]["advgame"], model.decision_function(texts)
    linear_baselines = [name for name in BASELINES if "trees" not in name]
    assert list(report["models"]) == ["advgame", *linear_baselines]
    assert ours["auc"] == pytest.approx(roc_auc_score(y, scores))
    assert ours["auc_interval"][0] <= ours["auc"] <= ours["auc_interval"][1]
    # Attack by hand, in the text.
    liked = [
        model.feature_names[j]
        for j in np.argsort(model.scorer.slopes)
        if model.scorer.slopes[j] < 0
    ]
    liked = [word for word in liked if ":" not in word]
    padded = [t + " " + " ".join([w for w in liked if w not in t.split()][:6]) for t in texts[1::2]]
    assert ours["attacks"]["add"]["saved"]["recall"][2] == model.predict(padded).mean()
    np.testing.assert_allclose(
        model.scorer(advgame.attack(model, texts[1::2], "add", 6)), model.decision_function(padded)
    )
    plain = report["models"]["clean"]["attacks"]
    assert (
        ours["attacks"]["add"]["matched"]["recall"][2] > plain["add"]["matched"]["recall"][2] + 0.2
    )
    assert plain["rational"]["matched"]["recall"][-1] < plain["rational"]["matched"]["recall"][0]

    write("<script>.csv", f"label,text\n{rows}spam,meeting agenda minutes project draft review\n")
    gate = ("--out", "out", "--budgets", "20", "--min-recall", "1")
    assert cli("evaluate", "run", "<script>.csv", *gate)[0] == 1
    page = Path("out/report.html").read_text()
    assert "&lt;script&gt;.csv" in page
    assert "<script" not in page
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert "look like the training data" in advgame.evaluate("run", "mail")["caveats"][0]


def test_the_test_rows_change_neither_the_settings_nor_the_tested_threshold():
    records = []
    for name, frame in (("a", table()), ("b", table())):
        if name == "b":
            frame.loc[90:, "amount"] = frame.amount[90:].to_numpy()[::-1] * 7
        write(f"{name}.csv", frame.to_csv(index=False))
        rules = "adversary.columns={amount:{direction:down,reach:500},city: both}"
        advgame.train(
            f"data.path={name}.csv",
            rules,
            "game=nash",
            "tuning.objective=auc",
            f"output_dir={name}",
        )
        records.append((result(name)["tested_threshold"], trials(name)))
    assert records[0] == records[1]
    assert result("a")["test"] != result("b")["test"]
    assert "may move amount down" in " ".join(result("a")["data"])


def test_baselines_are_fitted_from_the_training_data_when_it_is_given():
    write("t.csv", table().to_csv(index=False))
    outcome = advgame.train("data.path=t.csv", "tune=false", "output_dir=run")
    assert "one spread" in " ".join(result()["data"])
    assert list(advgame.evaluate("run", "t.csv")["models"]) == ["advgame"]
    plain = advgame.evaluate("run", "t.csv", train="t.csv")["models"]["clean"]
    x, y = outcome.model.features(table()), table().label == "fraud"
    reference = LogisticRegression(C=1 / plain["settings"]["learner_reg"], solver="liblinear")
    assert plain["auc"] == pytest.approx(
        roc_auc_score(y, reference.fit(x, y).decision_function(x)), abs=2e-3
    )
