"""`TELL`: corrections are stored at once, and a process in the background folds them in."""

import logging
import subprocess
import sys
import threading
import time
from importlib.util import find_spec
from pathlib import Path

from advgame.data.corrections.correction import Correction
from advgame.data.corrections.teacher import Teacher
from advgame.data.tokenisers import TOKENISERS
from advgame.errors import InputError
from advgame.filter.decision_rule import DecisionRule

BATCH_SECONDS = 10.0  # between two looks for corrections that the weights lack
REST_FACTOR = 4  # after a fold, so many times its length, which leaves the cores to scoring
FOLD = "import os, sys; os.nice(10); from advgame.cli.main import main; sys.exit(main())"

logger = logging.getLogger(__name__)


def read_told(raw: bytes, rule: DecisionRule, is_spam: bool | None) -> Correction:
    """Read a message in a worker. One to forget has the label None.

    It is one that a user has moved, and no forward: its sender has chosen what is attached to it.
    """
    if not raw.strip():
        raise InputError("the message is empty")
    correction = Correction(TOKENISERS[rule.tokeniser].parse_message(raw), bool(is_spam))
    return correction if rule.model is None else rule.model.noting_mistakes([correction])[0]


class Telling:
    """Takes a running server's corrections. `learner` is the argument of `--learner`, if any."""

    def __init__(self, folder: Path, learner: str | None) -> None:
        self._teacher = Teacher(folder)
        self._command = [sys.executable, "-P", "-c", FOLD, "learn", str(folder), "--fold"]
        self._command += [] if learner is None else ["--learner", learner]

    def learn(self, correction: Correction) -> bool:
        """Store a correction, and return whether it was new."""
        store = self._teacher.store
        with store.transaction():
            latest = store.latest_label(correction.key)
            is_new = latest is None or latest.is_spam != correction.is_spam
            if is_new or (latest is not None and latest.call):  # a call may yet be taken back
                self._teacher.add([correction])
        return is_new

    def forget(self, correction: Correction) -> bool:
        """Take back the corrections of a message, and return whether there were any."""
        return self._teacher.store.forget(correction.key)

    def keep_folding(self, stopping: threading.Event) -> None:
        """Fold whatever is new, in batches, until the server stops."""
        can_train = find_spec("torch") is not None
        if not can_train:
            logger.warning("Without torch, corrections flag their campaigns and change no weights")
        tried = None  # a fold that fails is not tried again with the same corrections
        wait = BATCH_SECONDS
        while not stopping.wait(wait):
            start = time.monotonic()
            try:
                counters = self._teacher.store.counters()
                if counters.changes not in (counters.folded, tried):
                    tried = counters.changes
                    self._teacher.store.delete_oldest()
                    self._teacher.read_background()
                    if can_train:
                        self._fold(stopping)
            except (InputError, OSError) as error:
                logger.warning("Cannot fold the corrections in: %s", error)
            wait = max(BATCH_SECONDS, REST_FACTOR * (time.monotonic() - start))

    def _fold(self, stopping: threading.Event) -> None:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(self._command, text=True, **pipes) as process:  # type: ignore[call-overload]
            while True:
                try:
                    output, _ = process.communicate(timeout=0.2)
                    break
                except subprocess.TimeoutExpired:
                    if stopping.is_set():  # the corrections stay, for the next start
                        process.terminate()
        for line in output.splitlines():
            logger.info("%s", line)
