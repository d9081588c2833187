"""Trees against an attacker with actions, beside LightGBM with and without retraining."""

import tempfile
import time
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import advgame
from advgame.data.actions.description import Actions
from advgame.data.actions.expression import Kind
from advgame.data.actions.groups import Group
from advgame.methods.threats.actions import read_actions

ETHEREUM_BUDGETS = [0, 1, 3, 10]
WINE_BUDGET = 60
N_COPIES = 5  # of each row that adapts, for retraining


def run(options: Namespace) -> None:
    if options.tables is None or not find_spec("lightgbm"):
        print("skipped: it needs lightgbm, and --tables")
        return
    _ethereum(options.tables / "ethereum")
    _wine(options.tables / "treant-wine")


def _ethereum(table: Path) -> None:
    adversary = {"actions": table / "actions.yaml", "change": ETHEREUM_BUDGETS}
    print(f"ethereum: recall at 1% false positives, at the budgets {ETHEREUM_BUDGETS}")
    for name, report in _reports(table, "is_fraud", adversary).items():
        attack = report["models"]["advgame"]["attacks"]["actions"]
        recalls = " ".join(f"{recall:.3f}" for recall in attack["matched"]["recall"])
        print(f"  {name:<22}{recalls}  {attack['rigour']}", end="; at its own threshold ")
        print(f"{attack['saved']['recall'][-1]:.3f}, and {report['between'][-1]:.3f} in between")
    seconds = []
    for actions in ([], [f"adversary.actions={adversary['actions']}"]):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            _train(table, folder, f"adversary.change={ETHEREUM_BUDGETS}", *actions)
            seconds.append(time.perf_counter() - start)
    print(f"  a run with actions takes {seconds[1] / seconds[0]:.1f} times one without")


def _wine(table: Path) -> None:
    adversary = {"actions": table / "actions.yaml", "change": [WINE_BUDGET], "both_classes": True}
    print(f"treant-wine: accuracy, clean and at the budget {WINE_BUDGET}")
    for name, report in _reports(table, "quality", adversary, "threshold=0").items():
        attack = report["models"]["advgame"]["attacks"]["actions"]
        clean, attacked = 1 - np.array(attack["saved"]["error"])
        print(f"  {name:<22}{clean:.3f} {attacked:.3f}  {attack['rigour']}")


def _train(table: Path, folder: str, *settings: str) -> Any:
    paths = (f"data.path={table}/train.csv.gz", f"data.test_path={table}/test.csv.gz")
    return advgame.train(*paths, f"output_dir={folder}", "baselines=false", *settings)


def _reports(table: Path, label: str, adversary: dict[str, Any], *settings: str) -> dict[str, Any]:
    from lightgbm import LGBMClassifier

    test = advgame.DataOptions(table / "test.csv.gz", label=label, positive="1")
    keys = (f"adversary.{key}={value}" for key, value in adversary.items())
    with tempfile.TemporaryDirectory() as folder:
        ours = _train(table, folder, f"data.label={label}", "data.positive=1", *keys, *settings)
        reports = {"advgame": advgame.evaluate(ours.model, test)}
    rows = pd.read_csv(table / "train.csv.gz")
    adapting = rows if adversary.get("both_classes") else rows[rows[label] == 1]
    copies = _after_random_actions(adapting, adversary)
    # A row and its copies together weigh as much as the row did.
    shares = np.where(rows.index.isin(adapting.index), 1 / (N_COPIES + 1), 1)
    with_copies = pd.concat([rows, copies])
    for name, given, weights in (
        ("LightGBM", rows, None),
        ("LightGBM, retrained", with_copies, shares[with_copies.index]),
    ):
        model = LGBMClassifier(verbose=-1).fit(given.drop(columns=label), given[label], weights)
        reports[name] = advgame.evaluate(model, test, adversary=adversary)
    return reports


def _after_random_actions(rows: pd.DataFrame, adversary: dict[str, Any]) -> pd.DataFrame:
    """Return copies of the rows, each after one of the combinations that the budget buys."""
    actions = Actions.parse(read_actions(adversary["actions"]), dict.fromkeys(rows, Kind.NUMBER))
    table = {name: rows[name].to_numpy(float) for name in rows}
    copies = []
    for options in Group(actions.listed).options(table):
        affordable = options[options.prices <= max(adversary["change"])]
        every = rows.iloc[affordable.rows].assign(**affordable.columns)
        copies.append(every.groupby(level=0).sample(N_COPIES, replace=True, random_state=0))
    return pd.concat(copies)
