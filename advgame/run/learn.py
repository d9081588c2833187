"""Adds corrected messages to a run, and folds all of its corrections into its model."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from os import PathLike
from typing import Any

import torch

from advgame.data.corrections.correction import Correction
from advgame.data.corrections.messages import read_corrections
from advgame.data.corrections.migration import import_earlier_corrections
from advgame.data.corrections.rows import as_rows
from advgame.data.corrections.store import CorrectionStore
from advgame.data.corrections.teacher import Teacher
from advgame.data.dataset import Schema
from advgame.data.options import RunLog
from advgame.data.stored_texts import read_shards, write_texts
from advgame.errors import InputError
from advgame.filter.file import learning_folder, load, model_bytes
from advgame.filter.model import Filter
from advgame.run.config import Config, validate
from advgame.run.config_file import read_config, write_config
from advgame.run.folder import Folder
from advgame.run.learn_history import replace_model, taking_turns
from advgame.run.overrides import configure
from advgame.run.refit import refit

FIRST_MODEL_NEEDS = 100  # messages of each class
MAX_LACKING = 50  # of those. A run that began empty and loses more is without a model again
# The threshold is chosen afresh once this share of the messages has changed. That takes most of
# the time, which a small run can always afford.
RECALIBRATED_SHARE = 0.02
SMALL_RUN = 1000


@dataclass(frozen=True)
class Learnt:
    """The run's filter, if it has one yet, and the number of its corrections.

    Attributes:
        recalls: The old filter's and the new one's, on the run's own spam.
        shortfall: Why the new model was refused, if it was. The run is then as it was.
        wanted: Before the first model, how many more spams and hams it needs.
    """

    model: Filter | None
    n_corrections: int
    recalls: tuple[float, ...] = ()
    shortfall: str | None = None
    wanted: tuple[int, int] = (0, 0)


def learn(
    run: str | PathLike,
    spam: Sequence[str | PathLike] = (),
    ham: Sequence[str | PathLike] = (),
    learner: Any = None,
) -> Learnt:
    """Add corrected messages to a run, as `advgame learn` does. A call that fails changes nothing.

    Args:
        run: The folder of a run on mail or text, or an empty folder.
        spam, ham: Lists of files or folders of messages.
        learner: As for `load`.
    """
    if isinstance(spam, str | PathLike) or isinstance(ham, str | PathLike) or not (spam or ham):
        raise InputError("give one or more paths of spam, of ham, or of both")
    folder = Folder(learning_folder(run))
    log = RunLog()
    schema = _schema_of(_present_model(folder, learner))
    told = read_corrections(list(map(str, spam)), list(map(str, ham)), schema, log)
    with taking_turns(folder):
        old = _present_model(folder, learner)
        corrections = list(told.values())
        if old is not None:
            corrections = old.noting_mistakes(corrections)
        teacher = Teacher(folder.path)
        with closing(teacher.store) as store:
            store.count(calls=1)
            call = store.counters().calls
            teacher.add(corrections, call)
            try:
                learnt = _fold(folder, store, old, call)
            except BaseException:
                store.take_back(call)
                raise
            if learnt.shortfall is not None:
                store.take_back(call)
                return replace(learnt, n_corrections=sum(1 for _ in store.corrections()))
            store.delete_oldest()
    return learnt


def fold(
    run: str | PathLike,
    forget: Sequence[str] = (),
    forget_since: datetime | None = None,
    learner: Any = None,
    after_undo: bool = False,
) -> Learnt:
    """Take back the corrections of some messages, or the latest, and fit to those that are left.

    They are deleted for good, whatever becomes of the fit.
    """
    folder = Folder(learning_folder(run))
    with taking_turns(folder), closing(CorrectionStore(folder.path)) as store:
        old = _present_model(folder, learner)
        import_earlier_corrections(folder.path, store)
        if forget_since is not None and not store.forget_since(forget_since):
            raise InputError(f"{folder.path} has no correction since {forget_since}")
        if forget:
            schema = _schema_of(old)
            quiet = RunLog(quiet=True)
            as_spam = read_corrections(forget, [], schema, quiet).values()  # within any forward
            as_ham = read_corrections([], forget, schema, quiet).values()
            if not sum(store.forget(each.key) for each in (*as_spam, *as_ham)):
                raise InputError(f"{folder.path} has no correction of {', '.join(forget)}")
        if forget or forget_since is not None:  # an undo would take back some earlier call
            store.close_calls()
        if (forget or forget_since or after_undo) and _has_lost_its_data(folder, store, old):
            for file in (folder.model, folder.previous_model):
                file.unlink(missing_ok=True)
            old = None
        return _fold(folder, store, old, call=0)


def _has_lost_its_data(folder: Folder, store: CorrectionStore, model: Filter | None) -> bool:
    """Whether a run that began empty has a model, and too few corrections left for one."""
    if model is None or max(_still_wanted(list(store.corrections()))) <= MAX_LACKING:
        return False
    return len(read_shards(folder.messages_of, model.schema)) == 0


def _schema_of(model: Filter | None) -> Schema:
    return Schema("mail") if model is None else model.schema


def _present_model(folder: Folder, learner: Any) -> Filter | None:
    return load(folder.model, learner) if folder.model.exists() else None


def _fold(folder: Folder, store: CorrectionStore, old: Filter | None, call: int) -> Learnt:
    counters = store.counters()
    corrections = list(store.corrections())
    if old is None:
        wanted = _still_wanted(corrections)
        if any(wanted):
            store.set_counters(folded=counters.changes)
            return Learnt(None, len(corrections), wanted=wanted)
        _begin_run(folder)
    training = read_shards(folder.messages_of, _schema_of(old))
    n_rows = len(training) + len(corrections)
    n_changes = counters.changes - counters.calibrated
    recalibrates = n_rows < SMALL_RUN or n_changes > RECALIBRATED_SHARE * n_rows
    with torch.random.fork_rng(devices=[]):
        new = refit(training, corrections, read_config(folder.config).config, old, recalibrates)
    if new.model is None:
        return Learnt(old, len(corrections), recalls=new.recalls, shortfall=new.objection)
    replace_model(folder, model_bytes(new.model))
    store.set_doubted(new.doubted_keys)
    calibrated = counters.changes if recalibrates or old is None else counters.calibrated
    store.set_counters(folded=counters.changes, calibrated=calibrated, undoable=call)
    return Learnt(new.model.following(folder.path), len(corrections), recalls=new.recalls)


def _still_wanted(corrections: list[Correction]) -> tuple[int, int]:
    n_spam = sum(each.is_spam for each in corrections)
    n_ham = len(corrections) - n_spam
    return max(0, FIRST_MODEL_NEEDS - n_spam), max(0, FIRST_MODEL_NEEDS - n_ham)


def _begin_run(folder: Folder) -> None:
    """Give an empty folder the default settings, and no training messages."""
    config = validate(configure("train", ["tune=false"]), Config)
    write_config(folder.config, replace(config, output_dir=str(folder.path)))
    write_texts(folder.messages, as_rows([], Schema("mail")))
