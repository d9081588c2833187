"""Store the kinds of run that `write_runs_2.py` left out, with what release 0.2.0 makes of them.

Run it with that release installed, in a new folder `tests/stored/format-2-more`. The folders that
it has written are never rewritten.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
from torch import nn

import advgame

sys.path.append(str(Path(__file__).resolve().parents[1]))
from samples import COMMON, HAM, SPAM, message, table, text, write

MAIL = "data.path=data/mail"
TABLE = "data.path=data/table.csv"
MIXED = "data.path=data/mixed.csv"
RULES = "adversary.columns={amount: {direction: down, reach: 500}, city: both}"
QUICK = ("tune=false", "baselines=false", "target_fpr=0.1")
SMALL_ATTACK = ("adversary.add=[0,2]", "adversary.remove=[0,1]")
OTHER_FPR = 0.3
RUNS = {
    "passages": (MAIL, *SMALL_ATTACK, *QUICK),
    "own-threshold": (MAIL, "threshold=0.25", *SMALL_ATTACK, *QUICK),
    "edited-threshold": (MAIL, *SMALL_ATTACK, *QUICK),
    "minibatches": (MAIL, "batch_size=32", "trainer.max_epochs=8", *SMALL_ATTACK, *QUICK),
    "monotone": (TABLE, RULES, "learner.monotone=true", "max_steps=6", *QUICK),
    "text-beside-trees": (MIXED, RULES, "max_steps=4", *SMALL_ATTACK, *QUICK),
    "text-beside-numbers": (MIXED, RULES, "learner=linear", *QUICK),
}
FRESH = {MAIL: "data/fresh-mail", TABLE: "data/fresh-table.csv", MIXED: "data/fresh-mixed.csv"}
DIGITS = ("+experiment=digits", "trainer.max_epochs=1", "trainer.limit_train_batches=2")


def write_mail(folder, rng, count):
    """A third of the spam is a pitch within innocent text, which only a passage shows."""
    for name, is_spam in (("spam", 1), ("ham", 0)):
        bodies = [text(is_spam, rng) for _ in range(count)]
        for place in range(0, count, 3):
            pitch = rng.choice(SPAM if is_spam else HAM, 6)
            bodies[place] = " ".join([*rng.choice(HAM + COMMON, 25), *pitch])
        separator = b"From a@example.org Mon Jan  1 00:00:00 2024\n"
        messages = [separator + message(body, day) + b"\n" for day, body in enumerate(bodies)]
        write(f"{folder}/{name}.mbox", b"".join(messages))


def write_data():
    rng = np.random.default_rng(11)
    write_mail("data/mail", rng, 90)
    write_mail(FRESH[MAIL], rng, 24)
    rows = table(150)
    mixed = rows.assign(text=[text(label == "fraud", rng) for label in rows.label])
    for frame, path in ((rows, TABLE), (mixed, MIXED)):
        write(path.removeprefix("data.path="), frame[:120].to_csv(index=False))
        write(FRESH[path], frame[120:].to_csv(index=False))


def observe(name, fresh):
    """Return what the run's model makes of the fresh rows."""
    model = advgame.load(name)
    verdicts = list(advgame.score_files(model, [fresh], guarantee=True))
    return {
        "fresh": fresh,
        "scores": [verdict.score for verdict in verdicts],
        "guarantees": [[verdict.safe_edits, verdict.safe_pasting] for verdict in verdicts],
        "other_threshold": model.at_fpr(OTHER_FPR).threshold,
        "threshold": model.threshold,
        "feature_names": model.feature_names,
        "settings": model.training["settings"],
    }


def main():
    write_data()
    expected = {}
    for name, overrides in RUNS.items():
        advgame.train(*overrides, f"output_dir={name}")
        if name == "edited-threshold":
            model = advgame.load(name)
            model.threshold += 0.5
            advgame.save(model, f"{name}/model.safetensors")
        expected[name] = observe(name, FRESH[overrides[0]])

    net = nn.Sequential(nn.LazyLinear(3), nn.ReLU(), nn.Linear(3, 1))
    rows = table().drop(columns=["id", "date"])
    advgame.fit(rows, "label", "trainer.max_epochs=2", *QUICK, "output_dir=layers", learner=net)
    expected["layers"] = observe("layers", FRESH[TABLE])

    advgame.train(*DIGITS, "output_dir=digits")
    for log in Path().glob("*/tensorboard"):  # its name holds the machine's
        shutil.rmtree(log)
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
