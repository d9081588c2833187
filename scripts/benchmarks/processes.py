"""The time and the memory of a command with all of its processes, on Linux."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Usage:
    """`peaks` has each process's highest resident memory in MB, the largest first."""

    seconds: float
    peaks: list[int]


def usage(command: Sequence, package: Path | None = None, codes: Sequence[int] = (0,)) -> Usage:
    """Run a command with its own choice of threads, and with advgame from `package` if given."""
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    if package is not None:
        environment["PYTHONPATH"] = str(package)
    peaks = {}
    start = time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(OSError, TypeError):  # a process may end at any moment
            peaks |= {member: megabytes(member, "VmHWM") for member in family(process.pid)}
        time.sleep(POLL_SECONDS)
    if process.returncode not in codes:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Usage(time.perf_counter() - start, sorted(peaks.values(), reverse=True))


def import_megabytes() -> int:
    """Return the memory of a process that has imported what a run does."""
    code = "import advgame.jobs.train, time; time.sleep(1)"
    return usage([sys.executable, "-c", code]).peaks[0]


def family(process: int) -> list[int]:
    """Return a process and its children."""
    tasks = Path(f"/proc/{process}/task").glob("*/children")
    return [process, *(int(child) for task in tasks for child in task.read_text().split())]


def megabytes(process: int, field: str) -> int:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) // 1000
