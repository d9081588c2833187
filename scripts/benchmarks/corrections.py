"""Mail in order of arrival with each day's mistakes corrected, and the cost of wrong labels."""

import shutil
import subprocess
import tempfile
from argparse import Namespace
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

import advgame
from advgame.data.mail.message import parse_message
from advgame.filter.threshold import matched_threshold
from benchmarks.raw_attacks import split_mail

BOGOFILTER_CUT = 0.5
N_CORRECTIONS = 1000
N_WRONG = 50


@dataclass(frozen=True)
class Mail:
    path: Path
    is_spam: bool
    day: str


def run(options: Namespace) -> None:
    if options.mail is None or options.quick or not shutil.which("bogofilter"):
        print("skipped: it needs bogofilter, and --mail with the SpamAssassin folders")
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        split_mail(options.mail, folder)
        advgame.train(f"data.path={folder}/mail", "baselines=false", f"output_dir={folder}/run")
        later = _in_order(folder / "later")
        _wrong_labels(folder, later)
        _replay(folder, later)


def _in_order(root: Path) -> list[Mail]:
    dated = sorted((str(parse_message(p.read_bytes()).date), p) for p in root.glob("*/*"))
    return [Mail(path, path.parent.name == "spam", date[:10]) for date, path in dated]


def _margins(run_folder: Path, mail: list[Mail]) -> np.ndarray:
    model = advgame.load(run_folder)
    return model.decision_function([each.path.read_bytes() for each in mail]) - model.threshold


def _learn(run_folder: Path, mail: list[Mail], labels: list[bool]) -> None:
    spam, ham = (
        [each.path for each, label in zip(mail, labels, strict=True) if label == wanted]
        for wanted in (True, False)
    )
    if mail and (shortfall := advgame.learn(run_folder, spam, ham).shortfall):
        print(f"refused: {shortfall}")


def _wrong_labels(folder: Path, later: list[Mail]) -> None:
    rng = np.random.default_rng(0)
    order = rng.permutation(len(later))
    told, tested = ([later[k] for k in part] for part in np.split(order, [N_CORRECTIONS]))
    is_spam = np.array([each.is_spam for each in tested])
    for n_wrong in (0, N_WRONG):
        run_folder = shutil.copytree(folder / "run", folder / f"wrong{n_wrong}")
        _learn(run_folder, told, [each.is_spam != (k < n_wrong) for k, each in enumerate(told)])
        margins = _margins(run_folder, tested)
        matched = margins[is_spam] > matched_threshold(margins[~is_spam], 0.01)
        print(
            f"{n_wrong} wrong labels: recall {(margins[is_spam] > 0).mean():.3f} at "
            f"{(margins[~is_spam] > 0).mean():.4f} false positives, and {matched.mean():.3f} at 1%",
            flush=True,
        )


def _replay(folder: Path, later: list[Mail]) -> None:
    bogofilter = ["bogofilter", "-C", "-d", str(folder)]

    def ask(options: list[str], paths: list[Path]) -> list[str]:
        names = "".join(f"{path}\n" for path in paths)
        command = [*bogofilter, *options, "-b"]
        return subprocess.run(command, input=names, capture_output=True, text=True).stdout.split()

    for flag, label in (("-s", "spam"), ("-n", "ham")):
        ask([flag], sorted(folder.glob(f"mail/{label}/*")))
    uncorrected = _margins(folder / "run", later)
    ours, theirs = [], []
    for _, of_day in groupby(later, lambda each: each.day):
        mail = list(of_day)
        ours += list(_margins(folder / "run", mail))
        theirs += [float(p) - BOGOFILTER_CUT for p in ask(["-TT"], [m.path for m in mail])[1::2]]
        our_mistakes, their_mistakes = (
            [
                m
                for m, margin in zip(mail, own[-len(mail) :], strict=True)
                if (margin > 0) != m.is_spam
            ]
            for own in (ours, theirs)
        )
        _learn(folder / "run", our_mistakes, [each.is_spam for each in our_mistakes])
        for flag, is_spam in (("-s", True), ("-n", False)):
            ask([flag], [each.path for each in their_mistakes if each.is_spam == is_spam])

    is_spam = np.array([each.is_spam for each in later])
    print(f"Missed of {is_spam.sum()} spams, beside {(~is_spam).sum()} hams")
    for title, own in (("advgame", ours), ("bogofilter", theirs), ("uncorrected", uncorrected)):
        margins = np.array(own)
        cuts = (0, *(matched_threshold(margins[~is_spam], rate) for rate in (0.01, 0.005, 0.002)))
        counts = (
            f"{(margins[is_spam] <= cut).sum()} at {(margins[~is_spam] > cut).sum()} false"
            for cut in cuts
        )
        print(f"{title}: {', '.join(counts)}")
