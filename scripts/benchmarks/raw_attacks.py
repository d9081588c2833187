"""Recall under attacks on raw mail, beside bogofilter, and a check of the guarantees."""

import re
import shutil
import subprocess
import tempfile
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import advgame
from advgame.attacks.disguises import Letter
from advgame.data.options import DataOptions, RunLog
from advgame.data.read import read
from advgame.data.sample import SPLIT_DATE
from advgame.data.split import hold_out
from advgame.filter.threshold import matched_threshold

FPR = 0.01
PRIOR_COUNT = 0.01
EDITS = ((0, 0), (10, 2), (20, 5), (50, 10), (0, 10))
PASTED = (200, 1000)
WORD = re.compile(r"(?<!\S)([A-Za-z]+)[.,:;?]?(?!\S)")  # a word that stands by itself


@dataclass
class Target:
    """A filter, and each word's evidence for spam in it."""

    name: str
    scores: Callable[[list[bytes]], np.ndarray]
    weights: dict[str, float]

    def __post_init__(self) -> None:
        self.innocent = sorted(filter(str.isalpha, self.weights), key=self.weights.get)

    def edited(self, letter: Letter, add: int, remove: int) -> bytes:
        """Remove the worst words from the subject and the body, and append the best."""
        present = {word.lower() for word in WORD.findall(f"{letter.subject} {letter.body}")}
        worst = sorted(present, key=lambda word: (-self.weights.get(word, 0), word))[:remove]
        added = [word for word in self.innocent[: add + len(present)] if word not in present][:add]

        def without(text: str) -> str:
            return WORD.sub(lambda match: "" if match[1].lower() in worst else match[0], text)

        rewritten = Letter(letter.head, without(letter.subject), without(letter.body))
        return rewritten.sent_as("text/plain", f"{rewritten.body}\n{' '.join(added)}\n")


def run(options: Namespace) -> None:
    if options.mail is None or not shutil.which("bogofilter"):
        print("skipped: it needs bogofilter, and --mail with the SpamAssassin folders")
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        split_mail(options.mail, folder)
        ham, spam, old_ham = (
            [path.read_bytes() for path in sorted((folder / part).iterdir())]
            for part in ("later/ham", "later/spam", "mail/ham")
        )
        letters = list(map(Letter.of, spam))
        page = " ".join(Letter.of(raw).body for raw in old_ham[::10]).split()
        model = advgame.train(
            f"data.path={folder}/mail",
            f"data.test_path={folder}/later",
            "baselines=false",
            f"output_dir={folder}/run",
        ).model
        weights = dict(zip(model.feature_names, model.scorer.slopes, strict=True))
        ours = Target("advgame", model.decision_function, weights)
        for target in (ours, trained_bogofilter(folder)):
            threshold = matched_threshold(target.scores(ham), FPR)
            attacks = {"clean": spam}
            for add, remove in EDITS:
                attacks[f"+{add} −{remove}"] = [target.edited(one, add, remove) for one in letters]
            for count in PASTED:
                attacks[f"{count} pasted"] = [pasted(one, page[:count]) for one in letters]
            recalls = {key: (target.scores(raw) > threshold).mean() for key, raw in attacks.items()}
            print(target.name, *(f"| {key}: {recall:.2f}" for key, recall in recalls.items()))
    check_guarantees(model, ours, letters, page)


def split_mail(mail: Path, folder: Path) -> None:
    """Copy the training messages of the standard split to "mail", and the others to "later"."""
    settings = DataOptions(str(mail), split_date=SPLIT_DATE)
    data = read(settings, RunLog(quiet=True))
    split = hold_out(data, settings, 0, RunLog(quiet=True))
    for name, rows in zip(("mail", "later"), split, strict=True):
        for row in rows:
            target = folder / name / ("spam" if data.labels[row] else "ham")
            target.mkdir(parents=True, exist_ok=True)
            shutil.copy(data.ids[row], target / f"{row:05}")


def pasted(letter: Letter, words: list[str]) -> bytes:
    before = " ".join(words[: len(words) // 2])
    after = " ".join(words[len(words) // 2 :])
    return letter.sent_as("text/plain", f"{before}\n{letter.body}\n{after}\n")


def check_guarantees(model: advgame.Filter, ours: Target, letters: list[Letter], page: list[str]):
    plain = [ours.edited(letter, 0, 0) for letter in letters]
    attacks = []
    for letter, count in zip(letters, model.safe_edits(plain), strict=True):
        for remove in {0, count // 2, count} if count > 0 else ():
            attacks.append(ours.edited(letter, count - remove, remove))
    print(f"attacks within safe_edits: {len(attacks)}, through: {(~model.predict(attacks)).sum()}")
    safe = [one for one, is_safe in zip(letters, model.safe_pasting(plain), strict=True) if is_safe]
    attacks = [pasted(one, words[:3000]) for one in safe for words in (page, ours.innocent)]
    print(f"pastings on safe messages: {len(attacks)}, through: {(~model.predict(attacks)).sum()}")


def trained_bogofilter(folder: Path) -> Target:
    def call(*arguments: str, paths: list[Path]) -> str:
        command = ["bogofilter", "-C", "-d", str(folder), "-b", *arguments]
        names = "\n".join(map(str, paths))
        return subprocess.run(command, input=names, capture_output=True, text=True).stdout

    def scores(messages: list[bytes]) -> np.ndarray:
        paths = [folder / f"scored-{number}" for number in range(len(messages))]
        for path, raw in zip(paths, messages, strict=True):
            path.write_bytes(raw)
        return np.array([float(line.split()[-1]) for line in call("-TT", paths=paths).splitlines()])

    files = {name: list((folder / "mail" / name).iterdir()) for name in ("spam", "ham")}
    call("-s", paths=files["spam"])
    call("-n", paths=files["ham"])
    dump = subprocess.run(["bogoutil", "-d", folder / "wordlist.db"], capture_output=True).stdout
    weights = {}
    for word, n_spam, n_ham in re.findall(r"^([a-z]+) (\d+) (\d+)", dump.decode("latin-1"), re.M):
        spam_rate = (int(n_spam) + PRIOR_COUNT) / len(files["spam"])
        ham_rate = (int(n_ham) + PRIOR_COUNT) / len(files["ham"])
        weights[word] = float(np.log(spam_rate / ham_rate))
    return Target("bogofilter", scores, weights)
