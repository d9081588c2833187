"""Trees on real tables, beside their baselines and LightGBM."""

import json
import tempfile
import time
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import advgame
from benchmarks.timing import seconds

RULES = {
    "phishing": dict.fromkeys(("c[1-7]", "c1[2-7]", "c19", "c2[0-3]"), "both"),
    "nsl-kdd": {
        "c[156]": "up",
        **dict.fromkeys(("c2[34]", "c3[23]"), "down"),
        **dict.fromkeys(("c29", "c3[014-7]"), "both"),
    },
}
COD_RNA = (
    "data.label=column1",
    "data.positive=1",
    "adversary.columns={'*': {reach: 0.025, blank: false}}",
    "adversary.change=[all]",
    "adversary.both_classes=true",
    "learner.additive=true",
    "learner.bins=254",
    "threshold=0",
)


def run(options: Namespace) -> None:
    if options.tables is None or not find_spec("lightgbm"):
        print("skipped: it needs lightgbm, and --tables")
        return
    for name, rules in RULES.items():
        _beside_rivals(options.tables / name, rules)
    _both_classes(options.tables / "cod-rna")


def _train(table: Path, folder: str, *settings: str) -> Any:
    paths = (f"data.path={table}/train.csv.gz", f"data.test_path={table}/test.csv.gz")
    return advgame.train(*paths, f"output_dir={folder}", *settings)


def _beside_rivals(table: Path, rules: dict[str, str]) -> None:
    from lightgbm import LGBMClassifier

    print(f"{table.name}: recall at 1% false positives, with 0 to 3 columns changed, and its mean")
    attacker = f"adversary.columns={json.dumps(rules)}"
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        _train(table, f"{folder}/whole", attacker)
        with_baselines = time.perf_counter() - start
        models = json.loads(Path(folder, "whole/report.json").read_text())["models"]
        alone = seconds(
            lambda: advgame.train(
                f"data.path={table}/train.csv.gz",
                attacker,
                "baselines=false",
                f"output_dir={folder}/alone",
            )
        )

    rows = pd.read_csv(table / "train.csv.gz")
    labels = rows.pop("label")
    rows = rows.astype(dict.fromkeys(rows.select_dtypes("str"), "category"))
    rival = LGBMClassifier(verbose=-1)
    rivals_time = seconds(lambda: rival.fit(rows, labels))
    report = advgame.evaluate(rival, table / "test.csv.gz", adversary={"columns": rules})
    models["lightgbm"] = report["models"]["advgame"] | {"title": "LightGBM"}
    for model in models.values():
        attack = model["attacks"]["columns"]
        recalls = attack["matched"]["recall"]
        figures = " ".join(f"{recall:.3f}" for recall in [*recalls, np.mean(recalls)])
        print(f"  {model['title']:<32}{figures}  {attack['rigour']}", end="; ")
        print(f"saved: {attack['saved']['recall'][-1]:.3f} at {model['fpr']:.2%}")
    print(
        f"  a default run without baselines {alone:.0f} s, one fit of LightGBM {rivals_time:.2f} s"
    )
    print(f"  the run above, with baselines: {with_baselines:.0f} s")


def _both_classes(table: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        record = _train(table, folder, *COD_RNA, "baselines=false").record
    errors = record["robustness"]["models"]["advgame"]["attacks"]["columns"]
    clean, attacked = errors["saved"]["error"]
    print(f"cod-rna: error {clean:.2%} clean, {attacked:.2%} under attack, {errors['rigour']}")
