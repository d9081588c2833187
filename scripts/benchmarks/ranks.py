"""Peak memory above the imports, of each of two ranks ÷ one process, up to the first steps."""

import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from advgame.cli.main import FELL_SHORT
from benchmarks import datasets
from benchmarks.processes import import_megabytes, usage

# Lightning starts the other rank by running the script again.
TRAIN = (sys.executable, Path(__file__).parents[1] / "train.py")
SETTINGS = ("jobs=1", "tune=false", "baselines=false", "max_steps=3")


def run(options: Namespace) -> None:
    if options.quick:
        print("skipped: it takes long")
        return
    imports = import_megabytes()
    peaks = []
    with tempfile.TemporaryDirectory() as scratch:
        mail = datasets.write_mailboxes(Path(scratch, "mail"), options.messages)
        for n_ranks in (1, 2):
            command = [*TRAIN, f"data.path={mail}", f"output_dir={scratch}/{n_ranks}"]
            used = usage([*command, *SETTINGS, f"trainer.devices={n_ranks}"], codes=[FELL_SHORT])
            peaks.append([peak - imports for peak in used.peaks[:n_ranks]])
            print(f"{n_ranks} ranks: {used.seconds:.0f} s, {peaks[-1]} MB", flush=True)
    alone, shared = map(max, peaks)
    print(f"ratio {shared / alone:.2f}, {1000 * alone / options.messages:.0f} kB a message")
