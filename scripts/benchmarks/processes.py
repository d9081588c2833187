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

POLL_SECONDS = 0.1
# Without -P, the working folder's advgame would come before another checkout's.
COMMAND = [sys.executable, "-P", "-c", "from advgame.cli.main import main; exit(main())"]


@dataclass(frozen=True)
class Usage:
    """`peaks` has each process's highest resident memory in MB, the largest first."""

    seconds: float
    peaks: list[int]


def environment(package: Path | None = None) -> dict[str, str]:
    """Return one with a command's own choice of threads, and advgame from `package` if given."""
    variables = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    return variables if package is None else variables | {"PYTHONPATH": str(package)}


def usage(command: Sequence, package: Path | None = None, codes: Sequence[int] = (0,)) -> Usage:
    """Run a command in the `environment` of a package."""
    peaks = {}
    start = time.perf_counter()
    process = subprocess.Popen(command, env=environment(package), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(OSError, TypeError):  # a process may end at any moment
            peaks |= {member: megabytes(member, "VmHWM") for member in family(process.pid)}
        time.sleep(POLL_SECONDS)
    if process.returncode not in codes:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Usage(time.perf_counter() - start, sorted(peaks.values(), reverse=True))


def import_megabytes(package: Path | None = None) -> int:
    """Return the memory of a process that has imported what a run does."""
    code = "import time; from advgame import train; time.sleep(1)"
    return usage([sys.executable, "-P", "-c", code], package).peaks[0]


def family(process: int) -> list[int]:
    """Return a process and its children."""
    tasks = Path(f"/proc/{process}/task").glob("*/children")
    return [process, *(int(child) for task in tasks for child in task.read_text().split())]


def megabytes(process: int, field: str) -> int:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) // 1000
