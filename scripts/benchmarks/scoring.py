"""Scoring raw mail ÷ bogofilter, as whole commands."""

import shutil
import subprocess
import sys
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

import advgame
from benchmarks.timing import in_turns

COMMAND = [sys.executable, "-c", "import sys; from advgame.cli.main import main; sys.exit(main())"]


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
            print(f"ratio {times[0] / times[1]:.1f}")
