"""One verdict for each row, whether it can be read or not. Files are read some rows at a time."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from advgame.data.batch import RowBatch
from advgame.data.dataset import Schema
from advgame.data.encoder import EncodedRows
from advgame.data.mail.stores import StoredMessage, read_message_bytes, stored_messages
from advgame.data.options import DataOptions, RunLog
from advgame.data.sources import FileFormat, find_sources, format_of, suffix
from advgame.errors import InputError
from advgame.filter.batches import mail_batches
from advgame.filter.drift import drift_warnings, warn_of_drift
from advgame.filter.guarantee import check_has_guarantee, safe_edits, safe_pasting
from advgame.filter.model import Filter
from advgame.filter.rows import read_rows
from advgame.filter.senders import BLOCKED, SenderLists

STDIN = "-"


@dataclass(frozen=True)
class Verdict:
    """One row's result. A row that cannot be read has a `problem`, and no score or flag.

    With `explain`, it names the `member` that decided, any `passage` that this one scored, its
    weightiest `reasons`, and the `rest` of the score.
    """

    id: str
    score: float | None = None
    flagged: bool | None = None
    reasons: list[tuple[str, float]] = field(default_factory=list)
    problem: str | None = None
    safe_edits: int | None = None
    safe_pasting: bool | None = None
    member: str | None = None
    passage: str | None = None
    rest: float | None = None


def score_files(
    model: Filter,
    paths: Iterable[str | PathLike],
    explain: bool = False,
    options: DataOptions | None = None,
    jobs: int = 1,
    guarantee: bool = False,
    senders: SenderLists | None = None,
) -> Iterator[Verdict]:
    """Yield a verdict for each message or row, in order.

    Args:
        model: A `Filter`.
        paths: Files or folders. The path `-` is one message on stdin.
        explain: Fill in each verdict's `reasons`.
        options: How to read tables, where they differ from the training files.
        jobs: A large folder or mbox is read by up to so many processes.
        guarantee: Fill in `safe_edits` and `safe_pasting`.
        senders: Lists that overrule the model on mail. `member` is then "allowed" or "blocked".
    """
    senders = senders or SenderLists()
    options = options or DataOptions()
    options.check()
    log = RunLog()
    if guarantee:
        check_has_guarantee(model.encoder)
    for path in _find_inputs(paths, log):
        if path is None:
            batches = _stdin_batches(model.schema, senders)
        else:
            batches = _file_batches(path, model.schema, options, log, jobs, senders)
        for batch in batches:
            for line in drift_warnings(model.encoder, batch.records):
                log.say(line)
            yield from _score_batch(model, batch, explain, guarantee)
    log.sum_up()


def score_rows(
    model: Filter, rows: Any, explain: bool = False, guarantee: bool = False
) -> list[Verdict]:
    """Return a verdict for each row, with its place as its id. A bad row spoils no other.

    Args:
        model, explain, guarantee: As for `score_files`.
        rows: As for `Filter`.
    """
    batch = read_rows(rows, model.schema)
    warn_of_drift(model.encoder, batch.records)
    return list(_score_batch(model, batch, explain, guarantee))


def _find_inputs(names: Iterable[str | PathLike], log: RunLog) -> list[Path | None]:
    """Return the sources, with None for stdin. A missing one is refused before any is scored."""
    inputs: list[Path | None] = []
    for name in names:
        if name == STDIN:
            inputs.append(None)
        else:
            inputs += find_sources([str(name)], log)
    return inputs


def _score_batch(
    model: Filter, batch: RowBatch, explain: bool, guarantee: bool
) -> Iterator[Verdict]:
    rows = EncodedRows(batch.records)
    scores = model.score(rows)
    explanations = model.explanations(rows) if explain else None
    edits = pasting = [None] * len(scores)
    if guarantee:
        edits = safe_edits(model.members, rows, scores, model.threshold).tolist()
    if guarantee and model.encoder.has_word_presence:
        pasting = safe_pasting(model.members, rows, scores, model.threshold).tolist()

    for row, row_id in enumerate(batch.ids):
        if batch.listings is not None and (listing := batch.listings[row]) is not None:
            score = model.threshold + (1 if listing == BLOCKED else -1)
            yield Verdict(row_id, score, listing == BLOCKED, member=listing, rest=score)
        elif batch.problems[row]:
            yield Verdict(id=row_id, problem=batch.problems[row])
        elif not np.isfinite(scores[row]):
            yield Verdict(id=row_id, problem="the score is not finite")
        else:
            score = float(scores[row])
            yield Verdict(
                id=row_id,
                score=score,
                flagged=score > model.threshold,
                safe_edits=edits[row],
                safe_pasting=pasting[row],
                **(vars(explanations[row]) if explanations else {}),
            )


def _stdin_batches(schema: Schema, senders: SenderLists) -> Iterator[RowBatch]:
    schema.check_takes("mail")
    message = StoredMessage(id=STDIN, file=Path(STDIN), raw=read_message_bytes(sys.stdin.buffer))
    return mail_batches([message], schema.tokeniser, 1, senders)


def _file_batches(
    path: Path, schema: Schema, options: DataOptions, log: RunLog, jobs: int, senders: SenderLists
) -> Iterator[RowBatch]:
    file_format = format_of(path)
    may_be_plain_text = file_format is FileFormat.DELIMITED and suffix(path) not in (".csv", ".tsv")
    if may_be_plain_text and schema.kind == "mail":
        file_format = FileFormat.MAIL  # a message without headers
    schema.check_takes(file_format.kind)
    if file_format is not FileFormat.MAIL and senders != SenderLists():
        raise InputError(f"lists of senders are for mail, and {path} is none")
    if file_format is FileFormat.MAIL:
        return mail_batches(stored_messages(path, log), schema.tokeniser, jobs, senders)
    if file_format is FileFormat.SVMLIGHT:
        from advgame.data.svmlight import svmlight_batches  # mail need not wait for scikit-learn

        return svmlight_batches(path, schema, options, log)
    from advgame.data.tables.new_rows import file_batches  # nor for pandas

    return file_batches(path, schema, options, log)
