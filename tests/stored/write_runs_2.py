"""Store the run folders of a release, with what that release makes of them.

Run it with the release installed, in a new folder `tests/stored/format-N`. The folders that it has
written are never rewritten.
"""

import json
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from sklearn.datasets import dump_svmlight_file

import advgame

sys.path.append(str(Path(__file__).resolve().parents[1]))
from samples import message, table, text, write

MAIL = "data.path=data/mail"
TABLE = "data.path=data/table.csv"
SVMLIGHT = "data.path=data/values.svm"
RULES = "adversary.columns={amount: {direction: down, reach: 500}, city: both}"
OTHER_FPR = 0.3
SHORT_TUNING = ("tuning.budgets=[2,6]", "target_fpr=0.1")
UNTUNED = ("tune=false", "target_fpr=0.1")
FEW_TREES = ("max_steps=4", "target_fpr=0.1")
NETWORK = ("learner=mlp", "learner.hidden=3", "trainer.max_epochs=2")
RUNS = {
    "text": (MAIL, *SHORT_TUNING),
    "corrected": (MAIL, *UNTUNED),
    "trees": (TABLE, RULES, *FEW_TREES),
    "additive": (TABLE, RULES, "learner.additive=true", "baselines=false", *FEW_TREES),
    "linear-table": (TABLE, RULES, "learner=linear", *UNTUNED),
    "svmlight": (SVMLIGHT, *UNTUNED),
    "stackelberg": (MAIL, "game=stackelberg", *UNTUNED),
    "mlp": (MAIL, *NETWORK),
    "unfinished-budget": (MAIL, "max_steps=2", *SHORT_TUNING),
    "unfinished-minimax": (MAIL, "adversary=edit", "game=minimax", "max_steps=1", *UNTUNED),
    "unfinished-nash": (TABLE, "game=nash", "tol=1e-9", "max_steps=1", *UNTUNED),
}
FRESH = {MAIL: "data/fresh-mail", TABLE: "data/fresh-table.csv", SVMLIGHT: "data/fresh-values.svm"}


def write_mail(folder, rng, count):
    for name, is_spam in (("spam", 1), ("ham", 0)):
        messages = [message(text(is_spam, rng), day) for day in range(count)]
        separator = b"From a@example.org Mon Jan  1 00:00:00 2024\n"
        write(f"{folder}/{name}.mbox", b"".join(separator + raw + b"\n" for raw in messages))


def write_svmlight(path, rng, count):
    labels = np.arange(count) % 2
    present = rng.random((count, 12)) < np.linspace([0.6, 0.1], [0.1, 0.6], 12).T[labels]
    values = present * rng.uniform(1, 9, present.shape).round(3)
    dump_svmlight_file(values, labels, path, zero_based=False)


def write_data():
    rng = np.random.default_rng(7)
    write_mail("data/mail", rng, 50)
    write_mail(FRESH[MAIL], rng, 15)
    rows = table(150)
    write("data/table.csv", rows[:120].to_csv(index=False))
    write(FRESH[TABLE], rows[120:].to_csv(index=False))
    write_svmlight("data/values.svm", rng, 80)
    write_svmlight(FRESH[SVMLIGHT], rng, 30)


def observe(name, fresh):
    """Return what the run's model makes of the fresh rows."""
    model = advgame.load(name)
    report = advgame.evaluate(name, fresh)
    recalls = {
        model_name: {key: attack["saved"]["recall"] for key, attack in one["attacks"].items()}
        for model_name, one in report["models"].items()
    }
    verdicts = list(advgame.score_files(model, [fresh], guarantee=name != "svmlight"))
    return {
        "fresh": fresh,
        "scores": [verdict.score for verdict in verdicts],
        "guarantees": [[verdict.safe_edits, verdict.safe_pasting] for verdict in verdicts],
        "other_threshold": model.at_fpr(OTHER_FPR).threshold,
        "threshold": model.threshold,
        "feature_names": model.feature_names,
        "settings": model.training["settings"],
        "recalls": recalls,
    }


def observe_after_resuming(name, fresh):
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(".", scratch, dirs_exist_ok=True)
        with chdir(scratch):
            advgame.train("resume=true", f"output_dir={name}", "max_steps=500")
            return observe(name, fresh)


def main():
    write_data()
    expected = {}
    for name, overrides in RUNS.items():
        outcome = advgame.train(*overrides, f"output_dir={name}")
        # Nothing reads these two back, and the log's name holds the machine's.
        shutil.rmtree(f"{name}/tensorboard")
        Path(name, "report.html").unlink(missing_ok=True)
        if name == "corrected":
            write("data/correction.eml", message("word1 word2 word3 lunch"))
            advgame.learn(name, spam=["data/correction.eml"])
            Path(name, "learn.lock").unlink(missing_ok=True)
        look = observe if outcome.result.succeeded else observe_after_resuming
        expected[name] = look(name, FRESH[overrides[0]])
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
