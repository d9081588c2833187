"""Store run folders of format 3, with what release 0.3.0 makes of them.

Run it with that release installed, in a new folder `tests/stored/format-3`. The folders that it
has written are never rewritten.
"""

import json
import shutil
import sys
import tempfile
from contextlib import chdir, suppress
from email.message import EmailMessage
from pathlib import Path
from unittest.mock import patch

from write_more_runs_2 import (
    DIGITS,
    FRESH,
    MAIL,
    MIXED,
    QUICK,
    RULES,
    SMALL_ATTACK,
    TABLE,
    observe,
    write_data,
)

import advgame
from advgame.run.store import FitStore

sys.path.append(str(Path(__file__).resolve().parents[1]))
from samples import SPAM, message, write

ACTIONS = """
actions:
  split:
    choose: {parts: [2, 3]}
    when: amount / parts >= 200
    price: parts - 1
    set: {amount: amount / parts, tries: tries + parts - 1}
  move:
    price: 2
    set: {city: "'Paris'"}
"""
TUNED = ("tuning.budgets=[2,6]", "target_fpr=0.1")
RUNS = {
    "text": (MAIL, *SMALL_ATTACK, *TUNED),
    "corrected": (MAIL, *SMALL_ATTACK, *QUICK),
    "mlp": (MAIL, "learner=mlp", "learner.hidden=3", "trainer.max_epochs=30", *QUICK),
    "trees": (TABLE, RULES, "max_steps=4", "target_fpr=0.1"),
    "actions": (TABLE, "adversary.actions=data/actions.yaml", "max_steps=6", *QUICK),
    "linear-table": (TABLE, RULES, "learner=linear", *QUICK),
    "text-beside-trees": (MIXED, RULES, "max_steps=4", *SMALL_ATTACK, *QUICK),
    "unfinished-budget": (MAIL, "max_steps=2", *SMALL_ATTACK, *QUICK),
    "unfinished-nash": (TABLE, "game=nash", "tol=1e-9", "max_steps=1", *QUICK),
    "stopped-while-tuning": (MAIL, *SMALL_ATTACK, "baselines=false", *TUNED),
}
FITS_BEFORE_THE_STOP = 3
# Nothing reads these back, and the log's name holds the machine's.
UNREAD = ("*/tensorboard", "*/report.html", "*/*.lock")


def write_more_data():
    write("data/actions.yaml", ACTIONS)
    write("data/spam.eml", message("word1 word2 word3 lunch"))
    write("data/ham.eml", message("word4 word5 word6 cheap"))
    with_file = EmailMessage()
    with_file.set_content("word7 word8")
    with_file.add_attachment(rf"{{\rtf1 {' '.join(SPAM)}}}".encode(), "application", "rtf")
    with_file.set_boundary("part")
    write(f"{FRESH[MAIL]}/spam/with-file.eml", bytes(with_file))


def train_until_stopped(*overrides):
    keep = FitStore.keep

    def keep_a_few(store, *arguments):
        if len(list(store.folder.glob("*"))) >= FITS_BEFORE_THE_STOP:
            raise KeyboardInterrupt
        keep(store, *arguments)

    with patch.object(FitStore, "keep", keep_a_few), suppress(KeyboardInterrupt):
        advgame.train(*overrides)


def observe_after_resuming(name, fresh, *overrides):
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(".", scratch, dirs_exist_ok=True)
        with chdir(scratch):
            advgame.train("resume=true", f"output_dir={name}", *overrides)
            return observe(name, fresh)


def store(name, overrides):
    """Write one run, and return what its model makes of the fresh rows in the end."""
    fresh = FRESH[overrides[0]]
    if name.startswith("stopped"):
        train_until_stopped(*overrides, f"output_dir={name}")
        return observe_after_resuming(name, fresh)
    advgame.train(*overrides, f"output_dir={name}")
    if name.startswith("unfinished"):
        return observe_after_resuming(name, fresh, "max_steps=500")
    if name == "corrected":
        advgame.learn(name, spam=["data/spam.eml"])
        advgame.learn(name, ham=["data/ham.eml"])
    return observe(name, fresh)


def main():
    write_data()
    write_more_data()
    expected = {name: store(name, overrides) for name, overrides in RUNS.items()}
    advgame.train(*DIGITS, "output_dir=digits")
    for path in (path for pattern in UNREAD for path in Path().glob(pattern)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
