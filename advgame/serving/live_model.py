"""A model file that may be replaced while it is in use."""

import logging
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from advgame.data.corrections.campaigns import KnownCampaigns
from advgame.errors import InputError
from advgame.filter.decision_rule import DecisionRule
from advgame.filter.file import load, locate
from advgame.filter.senders import SenderLists

logger = logging.getLogger(__name__)


class LiveModel:
    """The latest version of the files that has loaded, and that supports the rates.

    `lists` are the files of allowed and of blocked senders. A run that `is_learning` may have no
    model yet, or one that has seen too little for the rates.
    """

    def __init__(
        self,
        path: str,
        fpr: float | None,
        unsure_fpr: float | None,
        learner: Any,
        lists: tuple[Path | None, Path | None] = (None, None),
        is_learning: bool = False,
    ) -> None:
        if not all(rate is None or 0 < rate < 1 for rate in (fpr, unsure_fpr)):
            raise InputError("a false-positive rate must lie between 0 and 1")
        if fpr is not None and unsure_fpr is not None and unsure_fpr <= fpr:
            raise InputError("--unsure-fpr must be above the rate for flagging")
        self.file: Path = locate(path)
        self._learner = learner
        self._rates = (fpr, unsure_fpr)
        self._lists = lists
        self._is_learning = is_learning
        self._lock = threading.Lock()
        self._seen = self._signatures()
        self._rule = replace(self._loaded(may_be_missing=is_learning), senders=self._senders())

    def current(self) -> DecisionRule:
        """While one request loads a new model, the others go on with the old one."""
        if self._signatures() != self._seen and self._lock.acquire(blocking=False):
            try:
                self._catch_up()
            finally:
                self._lock.release()
        return self._rule

    def _catch_up(self) -> None:
        seen, self._seen = self._seen, self._signatures()
        try:
            if self._seen[0] != seen[0]:
                self._rule = replace(self._loaded(), senders=self._rule.senders)
                logger.info("Loaded the new %s", self.file)
        except (InputError, OSError) as error:
            logger.warning("Keeping the old model: %s", error)
        try:
            if self._seen[1:] != seen[1:]:
                self._rule = replace(self._rule, senders=self._senders())
                logger.info("Loaded the new lists of senders")
        except (InputError, OSError) as error:
            logger.warning("Keeping the old lists of senders: %s", error)

    def _senders(self) -> SenderLists:
        return SenderLists.read(*self._lists)

    def _loaded(self, may_be_missing: bool = False) -> DecisionRule:
        if may_be_missing and not self.file.exists():
            return DecisionRule(None, campaigns=KnownCampaigns(self.file.parent.absolute()))
        model = load(self.file, self._learner)
        model.schema.check_takes("mail")
        make_rule = DecisionRule.while_learning if self._is_learning else DecisionRule.of
        rule = make_rule(model, *self._rates)
        if not rule.may_flag:
            logger.warning("The model needs more ham for --fpr, and is unsure until it has that")
        return rule

    def _signatures(self) -> list[tuple[int, ...] | None]:
        return [_signature(file) for file in (self.file, *self._lists) if file is not None]


def _signature(file: Path) -> tuple[int, ...] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
