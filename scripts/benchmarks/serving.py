"""`serve` through spamc ÷ bogofilter as a command, a model replaced under load, and `learn`."""

import shutil
import statistics
import subprocess
import tempfile
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import advgame
from advgame.data.classes import class_named
from benchmarks.processes import COMMAND, family, megabytes
from benchmarks.timing import seconds

N_CLIENTS = 8
N_TIMED = 600
N_CORRECTIONS = 20
MAX_SIZE = "67108864"


def run(options: Namespace) -> None:
    if options.mail is None or not (shutil.which("spamc") and shutil.which("bogofilter")):
        print("skipped: it needs Linux, spamc, bogofilter, and --mail with one message a file")
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run_folder = folder / "run"
        training = [*COMMAND, "train", f"data.path={options.mail}", f"output_dir={run_folder}"]
        first_run = seconds(lambda: subprocess.run(training, check=True, capture_output=True))
        measure(options.mail, run_folder, folder, first_run)


def measure(mail: Path, run_folder: Path, scratch: Path, first_run: float) -> None:
    old = advgame.load(run_folder)
    verdicts = list(advgame.score_files(old, [mail]))
    _learn(verdicts, run_folder, first_run)
    new = replace(advgame.load(run_folder), campaigns=None)
    _tell(verdicts, run_folder, scratch)
    served = scratch / "served.safetensors"
    advgame.save(old, served)
    socket = scratch / "socket"
    server = subprocess.Popen(
        [*COMMAND, "serve", served, "--socket", socket], stderr=subprocess.PIPE
    )
    try:
        server.stderr.readline()  # "Listening"
        spamc = ["spamc", "-x", "-s", MAX_SIZE, "-U", socket]
        _one_message(verdicts, spamc, scratch)

        def is_spam(verdict) -> int:
            message = Path(verdict.id).read_bytes()
            return subprocess.run([*spamc, "-c"], input=message, capture_output=True).returncode

        later = [verdict.flagged for verdict in advgame.score_files(new, [mail])]
        answers = []
        memory = []
        start = time.perf_counter()
        with ThreadPoolExecutor(N_CLIENTS) as clients:
            for answer in clients.map(is_spam, verdicts):
                answers.append(answer)
                if len(answers) == len(verdicts) // 2:
                    advgame.save(new, served)
                if len(answers) % (len(verdicts) // 6) == 0:
                    memory.append(_megabytes(server.pid))
        rate = len(verdicts) / (time.perf_counter() - start)
        half = len(verdicts) // 2
        settled = half + 4 * N_CLIENTS  # requests in between may have met either model
        allowed = [
            {verdict.flagged} if k < half else {after} if k > settled else {verdict.flagged, after}
            for k, (verdict, after) in enumerate(zip(verdicts, later, strict=True))
        ]
        n_right = sum(answer in own for answer, own in zip(answers, allowed, strict=True))
        n_differing = sum(v.flagged != after for v, after in zip(verdicts, later, strict=True))
        print(
            f"{N_CLIENTS} clients: {n_right:,} of {len(verdicts):,} verdicts equal predict's",
            end="",
        )
        print(f" (the models differ on {n_differing}), {rate:.0f} a second, MB on the way {memory}")
    finally:
        server.terminate()
        server.communicate()


def _tell(verdicts: list, run_folder: Path, scratch: Path) -> None:
    """Time `spamc -L` beside a check of the same messages."""
    socket = scratch / "telling"
    command = [*COMMAND, "serve", run_folder, "--socket", socket, "--allow-tell"]
    times: dict[str, list[float]] = {"-c": [], "-L": []}
    with subprocess.Popen(command, stderr=subprocess.PIPE) as server:
        server.stderr.readline()  # "Listening"
        for verdict in verdicts[:: max(1, len(verdicts) // N_TIMED)]:
            message = Path(verdict.id).read_bytes()
            for options in (["-c"], ["-L", "spam" if verdict.flagged else "ham"]):
                start = time.perf_counter()
                spamc = ["spamc", "-x", "-s", MAX_SIZE, "-U", socket, *options]
                subprocess.run(spamc, input=message, capture_output=True)
                times[options[0]].append(time.perf_counter() - start)
        server.terminate()
        server.communicate()
    check, tell = (1000 * statistics.median(own) for own in times.values())
    print(f"spamc -L, median: {tell:.1f} ms, a check {check:.1f} ms, ratio {tell / check:.1f}")


def _learn(verdicts: list, run_folder: Path, first_run: float) -> None:
    """Correct the model's mistakes, half of each kind."""
    arguments = []
    for option, is_spam in (("--spam", True), ("--ham", False)):
        own = [v for v in verdicts if class_named(Path(v.id).parent.name) is is_spam]
        own.sort(key=lambda verdict: verdict.flagged == is_spam)
        arguments += [option, *(verdict.id for verdict in own[: N_CORRECTIONS // 2])]
    start = time.perf_counter()
    output = subprocess.run(
        [*COMMAND, "learn", run_folder, *arguments], capture_output=True, text=True
    )
    duration = time.perf_counter() - start
    print(f"learn of {N_CORRECTIONS}: {duration:.0f} s, the first run {first_run:.0f} s", end=", ")
    print(
        f"ratio {duration / first_run:.2f}, exit code {output.returncode}\n{output.stdout}", end=""
    )


def _one_message(verdicts: list, spamc: list, scratch: Path) -> None:
    bogofilter = ["bogofilter", "-C", "-d", scratch]
    for flag, is_spam in (("-s", True), ("-n", False)):
        names = "\n".join(verdict.id for verdict in verdicts if verdict.flagged == is_spam)
        subprocess.run([*bogofilter, flag, "-b"], input=names.encode(), check=True)
    times: dict[str, list[float]] = {"spamc": [], "bogofilter": []}
    for verdict in verdicts[:: max(1, len(verdicts) // N_TIMED)]:
        message = Path(verdict.id).read_bytes()
        for command in (spamc, [*bogofilter, "-p", "-e"]):  # both write the message back
            start = time.perf_counter()
            subprocess.run(command, input=message, capture_output=True, check=True)
            times[command[0]].append(time.perf_counter() - start)
    ours, theirs = (1000 * statistics.median(own) for own in times.values())
    print(f"one message, median: spamc {ours:.1f} ms, bogofilter {theirs:.1f} ms", end=", ")
    print(f"ratio {ours / theirs:.2f}")


def _megabytes(server: int) -> int:
    """Return the resident memory of the server and its workers."""
    return sum(megabytes(process, "VmRSS") for process in family(server))
