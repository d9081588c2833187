"""A model file that may be replaced while it is in use."""

import logging
import threading
from pathlib import Path
from typing import Any

from advgame.errors import InputError
from advgame.filter.decision_rule import DecisionRule
from advgame.filter.file import load, locate

logger = logging.getLogger(__name__)


class LiveModel:
    """The latest version of the file that has loaded, and that supports the rates."""

    def __init__(
        self, path: str, fpr: float | None, unsure_fpr: float | None, learner: Any
    ) -> None:
        self.file: Path = locate(path)
        self._learner = learner
        self._rates = (fpr, unsure_fpr)
        self._lock = threading.Lock()
        self._seen = self._signature()
        self._rule = self._loaded()

    def current(self) -> DecisionRule:
        with self._lock:
            signature = self._signature()
            if signature != self._seen:
                self._seen = signature
                try:
                    self._rule = self._loaded()
                    logger.info("Loaded the new %s", self.file)
                except (InputError, OSError) as error:
                    logger.warning("Keeping the old model: %s", error)
            return self._rule

    def _loaded(self) -> DecisionRule:
        model = load(self.file, self._learner)
        model.schema.check_takes("mail")
        return DecisionRule.of(model, *self._rates)

    def _signature(self) -> tuple[int, ...] | None:
        try:
            status = self.file.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
