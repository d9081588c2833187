"""Whole runs on raw mail: beside another checkout, beside bogofilter, and two at once."""

import shutil
import subprocess
import tempfile
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from advgame.data.classes import class_named
from benchmarks.processes import COMMAND, usage
from benchmarks.timing import seconds

N_TURNS = 2  # the machine's speed drifts


def run(options: Namespace) -> None:
    if options.mail is None:
        print("skipped: it needs Linux, and --mail with one message a file")
        return
    with tempfile.TemporaryDirectory() as scratch:

        def settings(name: str) -> list[str]:
            return [f"data.path={options.mail}", f"output_dir={scratch}/{name}"]

        def without_baselines(name: str) -> float:
            return usage([*COMMAND, "train", *settings(name), "baselines=false"]).seconds

        for turn in range(N_TURNS):
            default = usage([*COMMAND, "train", *settings(f"default-{turn}")])
            print(f"a default run: {default.seconds:.0f} s, {sum(default.peaks):,} MB", flush=True)
            if options.checkout is not None:
                command = [*COMMAND, "train", *settings(f"theirs-{turn}")]
                theirs = usage(command, options.checkout).seconds
                print(f"the checkout's: {theirs:.0f} s, ratio {default.seconds / theirs:.2f}")

        alone = min(without_baselines(f"alone-{turn}") for turn in range(N_TURNS))
        print(f"without baselines: {alone:.0f} s", flush=True)
        if shutil.which("bogofilter"):
            theirs = seconds(lambda: _train_bogofilter(options.mail, scratch))
            print(f"bogofilter: {theirs:.2f} s, ratio {alone / theirs:.1f}")
        with ThreadPoolExecutor() as threads:
            together = max(threads.map(without_baselines, ["first", "second"]))
        print(f"two such runs at once: {together:.0f} s, ratio {together / alone:.1f}")


def _train_bogofilter(mail: Path, folder: str) -> None:
    for flag, is_spam in (("-s", True), ("-n", False)):
        files = [path for path in mail.rglob("*") if class_named(path.parent.name) is is_spam]
        names = "\n".join(map(str, files)).encode()
        subprocess.run(["bogofilter", "-C", "-d", folder, flag, "-b"], input=names, check=True)
