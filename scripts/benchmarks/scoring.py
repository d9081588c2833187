"""Scoring raw mail ÷ bogofilter and ÷ another checkout, as whole commands."""

import shutil
import subprocess
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

import advgame
from benchmarks.processes import COMMAND, environment, usage
from benchmarks.timing import in_turns


def run(options: Namespace) -> None:
    if options.mail is None or not shutil.which("bogofilter"):
        print("skipped: it needs bogofilter, and --mail with folders of spam and ham")
        return
    with tempfile.TemporaryDirectory() as folder:
        advgame.train(f"data.path={options.mail}", "tune=false", f"output_dir={folder}")
        verdicts = [
            v
            for v in advgame.score_files(advgame.load(folder), [options.mail])
            if Path(v.id).is_file()
        ]
        bogofilter = ["bogofilter", "-C", "-d", folder]
        call = partial(subprocess.run, capture_output=True)
        for flag, spam in (("-s", True), ("-n", False)):
            names = "\n".join(v.id for v in verdicts if v.flagged == spam)
            call([*bogofilter, flag, "-b"], input=names.encode(), check=True)
        paths, one = "\n".join(v.id for v in verdicts).encode(), Path(verdicts[0].id).read_bytes()
        for title, ours, theirs in (
            (
                f"{len(verdicts):,} messages",
                partial(call, [*COMMAND, "predict", folder, options.mail], check=True),
                partial(call, [*bogofilter, "-T", "-b"], input=paths),
            ),
            (
                "one message",
                partial(call, [*COMMAND, "predict", folder, "-"], input=one, check=True),
                partial(call, [*bogofilter, "-T"], input=one),
            ),
        ):
            times = in_turns(ours, theirs, budget=20)
            print(f"{title}: advgame {times[0]:.2f} s, bogofilter {times[1]:.3f} s", end=", ")
            print(f"ratio {times[0] / times[1]:.2f}")
        if options.checkout is not None:
            _beside_checkout(options, Path(folder), one)


def _beside_checkout(options: Namespace, ours: Path, message: bytes) -> None:
    """Each version scores one message with a model of its own."""
    theirs = ours / "checkout"
    settings = (f"data.path={options.mail}", "tune=false", f"output_dir={theirs}")
    usage([*COMMAND, "train", *settings], options.checkout)
    call = partial(subprocess.run, input=message, capture_output=True, check=True)
    times = in_turns(
        partial(call, [*COMMAND, "predict", ours, "-"], env=environment()),
        partial(call, [*COMMAND, "predict", theirs, "-"], env=environment(options.checkout)),
        rounds=10,
        budget=20,
    )
    print(f"one message: advgame {times[0]:.2f} s, the checkout {times[1]:.2f} s", end=", ")
    print(f"ratio {times[0] / times[1]:.2f}")
