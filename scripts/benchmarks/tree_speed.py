"""Trees: a row, a fit and a run beside LightGBM, and runs at ten times the rows and levels."""

import subprocess
import sys
import tempfile
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import advgame
from advgame.data.given import GivenRows
from advgame.data.options import RunLog
from advgame.data.sharding import Readers
from advgame.run.config import Config, validate
from advgame.run.in_memory import InMemoryInputs
from advgame.run.overrides import configure, with_adversary
from advgame.run.prepare import prepare
from advgame.training.processes import Processes
from benchmarks.datasets import table
from benchmarks.processes import COMMAND, usage
from benchmarks.timing import in_turns, seconds
from benchmarks.trees import RULES as TABLE_RULES

N_COLUMNS = 135
N_CALLS = 1000
RULES = "adversary.columns={'x?': both}"
# It prints a run's seconds, and its peak memory above the imports in kB. `getrusage` would
# count the parent's.
MEASURED_RUN = """
import re, sys, time
from advgame import train
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before, start = peak(), time.perf_counter()
train(*sys.argv[1:])
print(time.perf_counter() - start, peak() - before)
"""


def run(options: Namespace) -> None:
    if options.quick or sys.platform != "linux" or not find_spec("lightgbm"):
        print("skipped: it needs Linux and lightgbm, and is not quick")
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _one_row(folder)
        _one_fit("30,000 rows of 1,000 flags", *_flags(30_000, 1000), rules=None)
        if options.tables is not None:
            payments = pd.read_csv(options.tables / "payments/train.csv.gz")
            _one_fit("payments", payments, payments.pop("is_fraud"), TABLE_RULES["payments"])
        _large_run(folder)
        _compare(folder, "rows", [_frame(n, 30) for n in (20_000, 200_000)], RULES)
        rng = np.random.default_rng(0)
        shops = [
            _frame(30_000, 4).assign(shop=np.char.mod("m%d", rng.integers(n, size=30_000)))
            for n in (200, 2000)
        ]
        for learner in ("trees", "linear"):
            _compare(folder, f"levels, {learner}", shops, f"learner={learner}", "tune=false")


def _frame(n_rows: int, n_columns: int) -> pd.DataFrame:
    x, y = table(n_rows, n_columns)
    return pd.DataFrame(x).add_prefix("x").assign(label=y)


def _one_row(folder: Path) -> None:
    from lightgbm import LGBMClassifier

    frame = _frame(5000, N_COLUMNS)
    frame.to_parquet(folder / "wide.parquet")
    settings = (RULES, "tune=false", "baselines=false", f"output_dir={folder}/wide")
    advgame.train(f"data.path={folder}/wide.parquet", *settings)
    model = advgame.load(folder / "wide")
    labels = frame.pop("label")
    rival = LGBMClassifier(verbose=-1).fit(frame.to_numpy(), labels).booster_
    rows = frame[:N_CALLS].to_dict("records")
    names = list(frame.columns)
    ours, theirs = in_turns(
        lambda: [model.decision_function(row) for row in rows],
        lambda: [rival.predict(np.array([[row[name] for name in names]])) for row in rows],
    )
    print(f"one dictionary of {N_COLUMNS} columns: advgame {1e6 * ours / N_CALLS:.0f} µs", end=", ")
    print(f"LightGBM {1e6 * theirs / N_CALLS:.0f} µs, ratio {ours / theirs:.1f}")


def _flags(n_rows: int, n_columns: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Most flags are rare, and a tenth of them follow the class."""
    rng = np.random.default_rng(0)
    y = rng.random(n_rows) < 0.3
    rates = rng.beta(0.4, 6, n_columns)
    positive_rates = np.where(rng.random(n_columns) < 0.1, rng.beta(0.6, 4, n_columns), rates)
    flags = rng.random((n_rows, n_columns)) < np.where(y[:, None], positive_rates, rates)
    return pd.DataFrame(flags.astype(np.int8)).add_prefix("f"), y


def _one_fit(title: str, rows: pd.DataFrame, y: Any, rules: dict[str, Any] | None) -> None:
    """Time the robust trees alone, from features to a forest."""
    from lightgbm import LGBMClassifier

    given = InMemoryInputs(GivenRows(rows, y))
    composed = with_adversary(configure("train", []), {"columns": rules} if rules else {})
    config = given.marked_in(validate(composed, Config))
    run = prepare(config, {}, RunLog(quiet=True), Processes.of(config.trainer), given, Readers())
    problem = run.final.problem
    ours, theirs = in_turns(
        lambda: run.method.fit(problem),
        lambda: LGBMClassifier(verbose=-1).fit(problem.x, problem.y),
    )
    print(f"one fit, {title}: {ours:.1f} s, LightGBM {theirs:.2f} s, ratio {ours / theirs:.1f}")


def _large_run(folder: Path) -> None:
    """Time a whole command, with its reading, tuning and report, beside one fit."""
    from lightgbm import LGBMClassifier

    frame = _frame(1_000_000, 15)
    frame.to_parquet(folder / "large.parquet")
    paths = (f"data.path={folder}/large.parquet", f"output_dir={folder}/large")
    ours = usage([*COMMAND, "train", *paths, RULES, "baselines=false"]).seconds
    labels = frame.pop("label")
    theirs = seconds(lambda: LGBMClassifier(verbose=-1).fit(frame, labels))
    print(f"a run on a million rows: {ours:.0f} s, one LightGBM fit {theirs:.2f} s", end=", ")
    print(f"ratio {ours / theirs:.1f}", flush=True)


def _compare(folder: Path, what: str, frames: list[pd.DataFrame], *settings: str) -> None:
    figures = []
    for frame in frames:
        frame.to_parquet(folder / "rows.parquet")
        paths = (f"data.path={folder}/rows.parquet", f"output_dir={tempfile.mkdtemp(dir=folder)}")
        command = [sys.executable, "-c", MEASURED_RUN, *paths, "baselines=false", *settings]
        output = subprocess.run(command, capture_output=True, check=True, text=True).stdout
        figures.append(list(map(float, output.split())))
    (small_time, small_memory), (time, memory) = figures
    print(f"ten times the {what}: {small_time:.0f} s to {time:.0f} s", end=", ")
    print(f"{small_memory / 1e3:.0f} MB to {memory / 1e3:.0f} MB")
