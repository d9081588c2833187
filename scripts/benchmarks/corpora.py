"""Default runs on several corpora, at two false-positive rates, beside the plain member alone."""

import shutil
import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np

import advgame
from advgame.data.encoder import EncodedRows
from advgame.data.options import DataOptions, RunLog
from advgame.data.read import read
from advgame.filter.threshold import matched_threshold
from benchmarks.raw_attacks import split_mail, trained_bogofilter

RATES = (0.01, 0.002)
HEADER = (
    "clean at 1% and 0.2% | the plain member alone, at both | proven at 1%: 10/2, 20/5 and 50/10 "
    "added/removed, any pasted, 5 misspelt and 500 pasted | false positives at its own threshold"
)


def run(options: Namespace) -> None:
    if options.quick:
        print("skipped: it takes long")
        return
    print(HEADER)
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.mail is not None:
            split_mail(options.mail, folder)
            rows.append(_measure("raw mail", folder / "mail", folder / "later", folder / "run"))
            if shutil.which("bogofilter"):
                _measure_bogofilter(folder)
        for number, training in enumerate(options.corpora):
            test = training.with_name(training.name.replace("train", "test"))
            rows.append(_measure(str(training), training, test, folder / str(number)))
    if rows:
        _print_row("mean", np.mean(rows, axis=0))


def _measure(title: str, training: Path, test: Path, folder: Path) -> list[float]:
    paths = (f"data.path={training}", f"data.test_path={test}", f"output_dir={folder}")
    model = advgame.train(*paths, "baselines=false").model
    data = read(DataOptions(str(test)), RunLog(quiet=True), model.schema)
    scores = model.member_scores(EncodedRows(data.records))
    figures = _recalls(scores.max(axis=0), data.labels) + _recalls(scores[-1], data.labels)

    report = advgame.evaluate(model, str(test))["models"]["advgame"]
    proven = {name: attack["matched"]["recall"] for name, attack in report["attacks"].items()}
    figures += [*proven["edits"][1:], proven["paste"][-1], proven["paste_and_misspell"][2]]
    figures.append(report["fpr"])
    _print_row(title, figures)
    return figures


def _measure_bogofilter(folder: Path) -> None:
    paths = sorted(folder.glob("later/*/*"))
    scores = trained_bogofilter(folder).scores([path.read_bytes() for path in paths])
    is_spam = np.array([path.parent.name == "spam" for path in paths])
    _print_row("bogofilter on raw mail", _recalls(scores, is_spam))


def _recalls(scores: np.ndarray, y: np.ndarray) -> list[float]:
    return [(scores[y] > matched_threshold(scores[~y], rate)).mean() for rate in RATES]


def _print_row(title: str, figures: list[float]) -> None:
    print(*(f"{figure:.3f}" for figure in figures), title, flush=True)
