"""A default run on generated messages, and on ten times as many."""

import tempfile
from argparse import Namespace
from pathlib import Path

from benchmarks import datasets
from benchmarks.processes import usage
from benchmarks.scoring import COMMAND

N_MESSAGES = 3000


def run(options: Namespace) -> None:
    if options.quick:
        print("skipped: it takes long")
        return
    usages = []
    for n_messages in (N_MESSAGES, 10 * N_MESSAGES):
        with tempfile.TemporaryDirectory() as scratch:
            mail = datasets.write_mailboxes(Path(scratch, "mail"), n_messages)
            used = usage([*COMMAND, "train", f"data.path={mail}", f"output_dir={scratch}/run"])
        print(f"{n_messages:,} messages: {used.seconds:.0f} s, {sum(used.peaks):,} MB", flush=True)
        usages.append(used)
    small, large = usages
    print(f"time {large.seconds / small.seconds:.1f}×", end=", ")
    print(f"memory {sum(large.peaks) / sum(small.peaks):.1f}×")
