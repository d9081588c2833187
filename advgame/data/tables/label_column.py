"""Finds the column that holds a table's labels."""

from advgame.data.classes import NEGATIVE, POSITIVE, class_named, class_words, name_words, plain
from advgame.data.options import DataOptions, listed
from advgame.data.questions import AmbiguousDataError, Question
from advgame.data.tables.chunks import Chunk
from advgame.data.tables.columns import ColumnNames, quoted_names
from advgame.data.tables.frames import column_text
from advgame.data.tables.numbers import MISSING

LABEL_NAMES = {"label", "labels", "class", "target", "y", "result", "verdict"}
# As in `is_fraud`, `spam_flag` and `FraudFound_P`, where a single letter means nothing either.
FILLER_WORDS = {
    *("is", "was", "flag", "label", "class", "bool", "ind", "indicator"),
    *("found", "reported", "detected", "confirmed"),
}
MAX_LABEL_VALUES = 60  # a column with more distinct cells is not taken for the label
PREVIEW_CELLS = 500  # which rule out most columns at little cost

ValuesByColumn = dict[str, set[str]]


def find_label(table: Chunk, options: DataOptions, last_by_convention: bool) -> str:
    """Return the label column, if the user has named it or there is no doubt.

    `last_by_convention` is for formats that put the label last, as ARFF does.
    """
    frame = table.cells
    if options.label is not None:
        return ColumnNames(frame.columns).find(options.label, "data.label")
    values_by_column = _columns_with_few_values(table, options)
    candidates = _likeliest_labels(values_by_column)
    if not candidates and last_by_convention:
        candidates = list(frame.columns[-1:])
    if len(candidates) == 1:
        return candidates[0]
    offered = _by_likelihood(candidates, values_by_column) or _suggestions(values_by_column)
    offered = offered or list(frame.columns[::-1])
    text = "say which column is the label, with data.label: the candidates are "
    raise AmbiguousDataError(Question(text + quoted_names(offered), "label", offered[0]))


def _columns_with_few_values(table: Chunk, options: DataOptions) -> ValuesByColumn:
    """Return the plain values of each column that could be the label."""
    frame = table.cells
    dropped = ColumnNames(frame.columns).match(listed(options.drop)).values()
    values_by_column = {}
    for name in frame.columns.difference(list(dropped), sort=False):
        distinct = column_text(frame[name].iloc[:PREVIEW_CELLS]).unique()
        if len(distinct) <= MAX_LABEL_VALUES:
            distinct = column_text(frame[name]).unique()
        values = set().union(*table.shard.ranks.gathered(distinct[: MAX_LABEL_VALUES + 1].tolist()))
        if len(values) <= MAX_LABEL_VALUES:
            values_by_column[name] = set(map(plain, values)) - MISSING
    return values_by_column


def _likeliest_labels(values_by_column: ValuesByColumn) -> list[str]:
    """Return the columns with the best evidence: name and values, or else name, or else values."""
    by_name = [name for name in values_by_column if _is_label_name(name)]
    by_values = [name for name, values in values_by_column.items() if _are_class_names(values)]
    surest = [name for name in by_name if name in by_values or plain(name) == "label"]
    with_two_values = [name for name in by_name if len(values_by_column[name]) == 2]
    return surest or with_two_values or by_name or by_values


def _suggestions(values_by_column: ValuesByColumn) -> list[str]:
    """Return the columns that might be the label. None is taken unasked, even if it is alone."""
    last_column = list(values_by_column)[-1:]
    candidates = [
        name
        for name, values in values_by_column.items()
        if len(values) == 2 or _has_hint(name, values) or (name in last_column and len(values) > 2)
    ]
    return _by_likelihood(candidates, values_by_column)


def _by_likelihood(candidates: list[str], values_by_column: ValuesByColumn) -> list[str]:
    """Put those first that mention a class, then those of two values, and then the later ones."""

    def evidence(name: str) -> tuple[bool, bool, int]:
        values = values_by_column[name]
        return _has_hint(name, values), len(values) == 2, candidates.index(name)

    return sorted(candidates, key=evidence, reverse=True)


def _has_hint(name: str, values: set[str]) -> bool:
    mentions_a_class = any(class_named(text) is not None for text in (name, *values))
    return len(values) > 1 and (mentions_a_class or not LABEL_NAMES.isdisjoint(name_words(name)))


def _is_label_name(name: str) -> bool:
    subject = " ".join(w for w in class_words(name) if w not in FILLER_WORDS and len(w) > 1)
    return plain(name) in LABEL_NAMES or subject in POSITIVE | NEGATIVE


def _are_class_names(values: set[str]) -> bool:
    """Whether every value names a class, and both classes occur."""
    return {class_named(value) for value in values} == {True, False}
