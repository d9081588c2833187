"""Labelled data from any source."""

from dataclasses import replace

from advgame.data.dataset import Dataset, Schema
from advgame.data.mail.read import read_mail
from advgame.data.options import DataOptions, Notes, listed
from advgame.data.sample import load_sample
from advgame.data.sources import format_of, sources
from advgame.data.svmlight import read_svmlight
from advgame.data.tables.read import read_tables
from advgame.errors import InputError

TABLE_KEYS = ("label", "text", "categorical", "date", "id", "learner_cost", "adversary_cost")


def read(options: DataOptions, notes: Notes, model: Schema | None = None) -> Dataset:
    """Read `options.path`, or the shipped sample. With a `model`, read what that one needs."""
    paths = sources(listed(options.path))
    paths = list({path.resolve(): path for path in paths}.values())
    kinds = {kind if kind in ("mail", "svmlight") else "table" for kind in map(format_of, paths)}
    if len(kinds) > 1:
        raise InputError(f"data.path mixes {' and '.join(sorted(kinds))} files")
    kind = kinds.pop() if kinds else "mail"
    for key in TABLE_KEYS:
        if kind != "table" and getattr(options, key) is not None:
            raise InputError(f"data.{key} names a column, but the data is {kind} and has none")
    if model is not None:
        model.check_takes(kind)
        if kind == model.kind and options.positive is None and options.negative is None:
            options = replace(options, positive=model.positive, negative=model.negative)
    if not paths:
        data = load_sample()
    elif kind == "table":
        data = read_tables(paths, options, notes, model)
    else:
        data = (read_mail if kind == "mail" else read_svmlight)(paths, options, notes)
    notes.sum_up()
    notes.say(f"Read {data.describe()}" + ("" if paths else ", from the shipped sample"))
    if data.labels.all() or not data.labels.any():
        raise InputError("the data holds only one class, and a classifier needs two")
    return data
