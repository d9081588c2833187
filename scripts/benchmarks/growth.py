"""A default run on generated messages, on ten times as many, and its memory beside a checkout's."""

import tempfile
from argparse import Namespace
from pathlib import Path

from benchmarks import datasets
from benchmarks.processes import COMMAND, Usage, import_megabytes, usage

N_MESSAGES = 2000


def run(options: Namespace) -> None:
    if options.quick:
        print("skipped: it takes long")
        return
    small = _default_run(N_MESSAGES)
    large = _default_run(10 * N_MESSAGES)
    print(f"time {large.seconds / small.seconds:.1f}×", end=", ")
    print(f"memory {sum(large.peaks) / sum(small.peaks):.1f}×")
    if options.checkout is not None:
        theirs = _default_run(10 * N_MESSAGES, options.checkout)
        ours_above = sum(large.peaks) - import_megabytes()
        theirs_above = sum(theirs.peaks) - import_megabytes(options.checkout)
        print(f"above the first process's imports: {ours_above:,} MB", end=", ")
        print(f"the checkout {theirs_above:,} MB, ratio {ours_above / theirs_above:.2f}")


def _default_run(n_messages: int, package: Path | None = None) -> Usage:
    with tempfile.TemporaryDirectory() as scratch:
        mail = datasets.write_mailboxes(Path(scratch, "mail"), n_messages)
        command = [*COMMAND, "train", f"data.path={mail}", f"output_dir={scratch}/run"]
        used = usage(command, package)
    name = "advgame" if package is None else "the checkout"
    print(f"{name}, {n_messages:,} messages: {used.seconds:.0f} s, {used.peaks} MB", flush=True)
    return used
