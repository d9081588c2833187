"""Trees on real tables, beside their baselines and LightGBM."""

import json
import tempfile
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import advgame

FILLED = {"blank": False}
RULES: dict[str, dict[str, Any]] = {
    "payments": {
        **dict.fromkeys(
            ("amount", "cust_avg_amount_1d"), {"direction": "down", "reach": 50} | FILLED
        ),
        "cust_nb_1d": {"reach": 2} | FILLED,
        "during_*": FILLED,
    },
    "ethereum": {},
    "phishing": dict.fromkeys(("c[1-7]", "c1[2-7]", "c19", "c2[0-3]"), "both"),
    "nsl-kdd": {
        "c[156]": "up",
        **dict.fromkeys(("c2[34]", "c3[23]"), "down"),
        **dict.fromkeys(("c29", "c3[014-7]"), "both"),
    },
}
BOTH_CLASSES = ("adversary.change=[all]", "adversary.both_classes=true", "threshold=0")
REACHES = {"groot/wine": 0.1, "groot/spambase": 0.1, "groot/diabetes": 0.1, "cod-rna": 0.025}
COD_RNA = ("data.label=column1", "data.positive=1", "learner.additive=true", "learner.bins=254")


def run(options: Namespace) -> None:
    if options.tables is None or not find_spec("lightgbm"):
        print("skipped: it needs lightgbm, and --tables")
        return
    for name, rules in RULES.items():
        _beside_rivals(options.tables / name, rules)
    for name, reach in REACHES.items():
        _both_classes(options.tables / name, reach)


def _train(table: Path, folder: str, *settings: str) -> Any:
    paths = (f"data.path={table}/train.csv.gz", f"data.test_path={table}/test.csv.gz")
    return advgame.train(*paths, f"output_dir={folder}", *settings)


def _beside_rivals(table: Path, rules: dict[str, str]) -> None:
    from lightgbm import LGBMClassifier

    print(f"{table.name}: recall at 1% false positives, with 0 to 3 columns changed, and its mean")
    attacker = [f"adversary.columns={json.dumps(rules)}"] if rules else []
    with tempfile.TemporaryDirectory() as folder:
        _train(table, folder, *attacker, "baselines=all")
        models = json.loads(Path(folder, "report.json").read_text())["models"]

    rows = pd.read_csv(table / "train.csv.gz")
    labels = rows.pop("label" if "label" in rows else "is_fraud")
    rows = rows.astype(dict.fromkeys(rows.select_dtypes("str"), "category"))
    rival = LGBMClassifier(verbose=-1).fit(rows, labels)
    adversary = {"columns": rules} if rules else {}
    report = advgame.evaluate(rival, table / "test.csv.gz", adversary=adversary)
    models["lightgbm"] = report["models"]["advgame"] | {"title": "LightGBM"}
    for model in models.values():
        attack = model["attacks"]["columns"]
        recalls = attack["matched"]["recall"]
        figures = " ".join(f"{recall:.3f}" for recall in [*recalls, np.mean(recalls)])
        print(f"  {model['title']:<32}{figures}  {attack['rigour']}", end="; ")
        print(f"saved: {attack['saved']['recall'][-1]:.3f} at {model['fpr']:.2%}")


def _both_classes(table: Path, reach: float) -> None:
    rule = f"adversary.columns={{'*': {{reach: {reach}, blank: false}}}}"
    settings = (rule, *BOTH_CLASSES, *(COD_RNA if table.name == "cod-rna" else ()))
    with tempfile.TemporaryDirectory() as folder:
        record = _train(table, folder, *settings, "baselines=false").record
    errors = record["robustness"]["models"]["advgame"]["attacks"]["columns"]
    clean, attacked = errors["saved"]["error"]
    print(f"{table.name}: error {clean:.2%} clean, {attacked:.2%} under attack, {errors['rigour']}")
