"""One verdict for each row, whether it can be read or not. Files are read some rows at a time."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from advgame.data.batch import Batch
from advgame.data.dataset import Schema
from advgame.data.mail.stores import StoredMessage, read_message_bytes, stored_messages
from advgame.data.options import DataOptions, Notes
from advgame.data.sources import FileFormat, find_sources, format_of, suffix
from advgame.filter.batches import mail_batches
from advgame.filter.drift import drift_warnings, warn_of_drift
from advgame.filter.guarantee import check_has_guarantee, safe_edits, safe_pasting
from advgame.filter.model import Filter
from advgame.filter.rows import read_rows

STDIN = "-"


@dataclass(frozen=True)
class Verdict:
    """One row's result. A row that cannot be read has a `problem`, and no score or flag."""

    id: str
    score: float | None = None
    flagged: bool | None = None
    reasons: list[tuple[str, float]] = field(default_factory=list)
    problem: str | None = None
    safe_edits: int | None = None
    safe_pasting: bool | None = None


def score_files(
    model: Filter,
    paths: Iterable[str | PathLike],
    explain: bool = False,
    options: DataOptions | None = None,
    jobs: int = 1,
    guarantee: bool = False,
) -> Iterator[Verdict]:
    """Yield a verdict for each message or row, in order.

    Args:
        model: A `Filter`.
        paths: Files or folders. The path `-` is one message on stdin.
        explain: Fill in each verdict's `reasons`.
        options: How to read tables, where they differ from the training files.
        jobs: A large folder or mbox is read by up to so many processes.
        guarantee: Fill in `safe_edits` and `safe_pasting`.
    """
    options = options or DataOptions()
    options.check()
    notes = Notes()
    if guarantee:
        check_has_guarantee(model.encoder)
    for path in _find_inputs(paths, notes):
        if path is None:
            batches = _stdin_batches(model.schema)
        else:
            batches = _file_batches(path, model.schema, options, notes, jobs)
        for batch in batches:
            for line in drift_warnings(model.encoder, batch.records):
                notes.say(line)
            yield from _score_batch(model, batch, explain, guarantee)
    notes.sum_up()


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


def _find_inputs(names: Iterable[str | PathLike], notes: Notes) -> list[Path | None]:
    """Return the sources, with None for stdin. A missing one is refused before any is scored."""
    inputs: list[Path | None] = []
    for name in names:
        if name == STDIN:
            inputs.append(None)
        else:
            inputs += find_sources([str(name)], notes)
    return inputs


def _score_batch(model: Filter, batch: Batch, explain: bool, guarantee: bool) -> Iterator[Verdict]:
    views = model.encoder.transform_views(batch.records)
    scores = model.scorer.score_views(views)
    reasons = model.reasons(model.scorer.highest_views(views)) if explain else None
    edits = pasting = [None] * len(views)
    if guarantee:
        edits = safe_edits(model.scorer, model.encoder, views, model.threshold).tolist()
    if guarantee and model.encoder.has_word_presence:
        pasting = safe_pasting(model.scorer, model.encoder, views, model.threshold).tolist()
    for row, row_id in enumerate(batch.ids):
        if batch.problems[row]:
            yield Verdict(id=row_id, problem=batch.problems[row])
        elif not np.isfinite(scores[row]):
            yield Verdict(id=row_id, problem="the score is not finite")
        else:
            score = float(scores[row])
            yield Verdict(
                id=row_id,
                score=score,
                flagged=score > model.threshold,
                reasons=reasons[row] if reasons else [],
                safe_edits=edits[row],
                safe_pasting=pasting[row],
            )


def _stdin_batches(schema: Schema) -> Iterator[Batch]:
    schema.check_takes("mail")
    message = StoredMessage(id=STDIN, file=Path(STDIN), raw=read_message_bytes(sys.stdin.buffer))
    return mail_batches([message], schema.tokeniser, jobs=1)


def _file_batches(
    path: Path, schema: Schema, options: DataOptions, notes: Notes, jobs: int
) -> Iterator[Batch]:
    file_format = format_of(path)
    may_be_plain_text = file_format is FileFormat.DELIMITED and suffix(path) not in (".csv", ".tsv")
    if may_be_plain_text and schema.kind == "mail":
        file_format = FileFormat.MAIL  # a message without headers
    schema.check_takes(file_format.kind)
    if file_format is FileFormat.MAIL:
        return mail_batches(stored_messages(path, notes), schema.tokeniser, jobs)
    if file_format is FileFormat.SVMLIGHT:
        from advgame.data.svmlight import svmlight_batches  # mail need not wait for scikit-learn

        return svmlight_batches(path, schema, options, notes)
    from advgame.data.tables.new_rows import file_batches  # nor for pandas

    return file_batches(path, schema, options, notes)
