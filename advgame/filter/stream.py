"""Scores files of any size, some rows at a time."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from advgame.data.classes import plain
from advgame.data.dataset import Records, Schema
from advgame.data.mail.stores import Stored, stored_messages
from advgame.data.options import DataOptions, Notes, listed
from advgame.data.sources import MAX_RECORD, format_of, sources, suffix
from advgame.data.words import Words
from advgame.errors import InputError
from advgame.filter.model import Filter

BATCH_WORDS = 50_000
BATCH_MESSAGES = 500


@dataclass(frozen=True)
class Verdict:
    """One row's result. A row that cannot be read has a `problem`, and no score or flag."""

    id: str
    score: float | None = None
    flagged: bool | None = None
    reasons: list[tuple[str, float]] = field(default_factory=list)
    problem: str | None = None


class _Part(NamedTuple):
    ids: list[str]
    records: Records
    problems: list[str]


def score_files(
    model: Filter,
    paths: Iterable[str | PathLike],
    explain: bool = False,
    options: DataOptions | None = None,
) -> Iterator[Verdict]:
    """Yield a verdict for each message or row, in order. The path `-` is one message on stdin."""
    options, notes = options or DataOptions(), Notes()
    groups = [[None] if name == "-" else sources([str(name)]) for name in paths]
    for path in (path for group in groups for path in group):
        for ids, records, problems in _parts(path, model.schema, options, notes):
            x = model.encoder.transform(records)
            scores, reasons = model.scorer(x), model.reasons(x) if explain else None
            for k, name in enumerate(ids):
                if problems[k] or not np.isfinite(scores[k]):
                    yield Verdict(name, problem=problems[k] or "the score is not finite")
                else:
                    score = float(scores[k])
                    yield Verdict(
                        name, score, score > model.threshold, reasons[k] if reasons else []
                    )
    notes.sum_up()


def _parts(
    path: Path | None, schema: Schema, options: DataOptions, notes: Notes
) -> Iterator[_Part]:
    kind = "mail" if path is None else format_of(path)
    if (
        path
        and kind == "delimited"
        and schema.kind == "mail"
        and suffix(path) not in (".csv", ".tsv")
    ):
        kind = "mail"  # a message without headers
    schema.check_takes(kind if kind in ("mail", "svmlight") else "table")
    if path is None:
        yield from _mail_parts([Stored("-", Path("-"), sys.stdin.buffer.read(MAX_RECORD + 1))])
    elif kind == "mail":
        yield from _mail_parts(stored_messages(path, notes))
    elif kind == "svmlight":
        from advgame.data.svmlight import svmlight_chunks  # mail need not wait for these imports

        for ids, words, _ in svmlight_chunks(path):
            yield _Part(ids, Records(words), [""] * len(ids))
    else:
        yield from _table_parts(path, schema, options, notes)


def _mail_parts(messages: Iterable[Stored]) -> Iterator[_Part]:
    ids, bags, problems, size = [], [], [], 0
    for stored in messages:
        try:
            words, problem = stored.parse().words(), ""
        except InputError as error:
            words, problem = set(), str(error)
        ids.append(stored.id)
        bags.append(words)
        problems.append(problem)
        size += len(words)
        if size > BATCH_WORDS or len(ids) >= BATCH_MESSAGES:
            yield _Part(ids, Records(Words.collect(bags)), problems)
            ids, bags, problems, size = [], [], [], 0
    yield _Part(ids, Records(Words.collect(bags)), problems)


def _table_parts(path: Path, schema: Schema, options: DataOptions, notes: Notes) -> Iterator[_Part]:
    from advgame.data.tables.chunks import table_chunks
    from advgame.data.tables.records import match_columns, matched_records
    from advgame.data.tables.roles import find_column

    match, known = None, {*map(plain, schema.columns + listed(options.text))}
    for chunk in table_chunks(path, options, notes, known):
        frame, match = chunk.cells, match or match_columns(chunk, schema, options, notes)
        records = matched_records(chunk, schema, match, options.decimal)
        own = [find_column(frame, options.id, "data.id")] if options.id else []
        own += [
            name
            for name in frame.columns
            if chunk.named and plain(name) == plain(schema.id or "id")
        ]
        yield _Part(
            (frame[own[0]] if own else frame.index).tolist(), records, chunk.problems.tolist()
        )
