"""Guesses what one column holds, from its name, its cells and what its file declares."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pandas as pd

from advgame.data.classes import name_words, plain
from advgame.data.options import shortened
from advgame.data.questions import AmbiguousDataError, Question
from advgame.data.tables.dates import date_share, numeric_dates
from advgame.data.tables.frames import column_text
from advgame.data.tables.header import TEXT_NAMES
from advgame.data.tables.numbers import MISSING, MISSING_NUMBERS, written_number
from advgame.data.tables.records import currencies_in
from advgame.data.tables.source import Declared

DATE_NAMES = {"date", "time", "timestamp", "datetime", "received", "created", "sent", "datum"}
ID_NAMES = {"id", "uuid", "guid", "index", "idx"}
ID_LAST_WORDS = {"id", "uuid", "guid"}  # as in `order_id`
SERIAL_LAST_WORDS = {"number", "no", "nr", "num"}  # as in `PolicyNumber`
# With one of these words, digits are no code and no date, whatever they look like.
QUANTITY_NAMES = {
    *("amount", "amt", "balance", "price", "fee", "value", "total", "size", "length", "count"),
    *("age", "duration", "byte", "bytes", "packets", "score", "rank"),
}
LEVEL_OR_TEXT_NAMES = {"title", "description"}  # a `job_title` has few values

SAMPLE_CELLS = 5000  # about this many, evenly spaced, stand for a long column
MIN_TYPED_SHARE = 0.6  # a column with this share of numbers or dates is meant to hold nothing else
MIN_PATTERN_SHARE = 0.9  # of the cells must follow a pattern, such as that of codes
MAX_STRAY_SHARE = 0.05  # a nameless column that is filled less holds what spilled from another
MIN_PROSE_SPACES = 3  # in the average cell
MAX_LEVEL_SPACES = 6  # a level may be a phrase, such as "card not present at all"
MAX_PHRASE_LEVELS = 50
MAX_MIXED_LEVELS = 20  # a category such as 1, 2, 3, "more"
MIN_LEVEL_SHARE = 0.02  # a word that is rarer among numbers is a slip, and no level
MAX_PLACEHOLDERS = 5  # words such as "pending" that stand among numbers
MAX_CATEGORY_VARIETY = 0.5  # the share of distinct cells; ids and texts have more
MIN_CELLS_FOR_VARIETY = 51  # among fewer, even the levels of a category need not repeat
MIN_SERIAL_CELLS = 21  # fewer can count up, or all differ, by chance

_DEFAULT_NAME = r"column\d+|Unnamed: \d+"  # ours, or pandas'
_SERIAL = r"[0-9]{1,18}"  # short enough for an int64
_CARD_NUMBER = r"[1-9][0-9]{14,15}"
_ZERO_PADDED = r"0[0-9]{3,}"  # a postcode, and no month or hour
_CODE = r"(?=.*[0-9])[!-~]+|[0-9a-fA-F]{8,}|[A-Z]{5,}"  # one ASCII token with a digit, or a hash
_FILE_NAME = (
    r"(?i)(?:[/\\]|[a-z]:\\|\.{1,2}/).*"  # it starts as a path does
    r"|.*\.(?:pdf|exe|dll|apk|docx?|xlsx?|zip|txt|eml|png|jpe?g)"  # or has a common extension
)
_ADDRESS = r"(?i)://|^www\.|@|^[a-z0-9.-]+\.[a-z]{2,}/"  # a link or a mail address
_UNSPACED_SCRIPT = "[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff].{4}"  # Thai, Japanese, Chinese


class Role(Enum):
    """What a column holds."""

    ID = auto()
    CODE = auto()  # invoice numbers, hashes or file names, under a name that does not say id
    SERIAL = auto()  # whole numbers that name the rows
    DATE = auto()
    TEXT = auto()
    NUMBER = auto()
    CATEGORY = auto()
    EMPTY = auto()
    STRAY = auto()  # a few cells without a name
    NESTED = auto()
    DOUBTFUL = auto()  # short strings that seldom repeat, such as people's names


@dataclass(frozen=True)
class _Column:
    """`cells` are the filled ones, and `sample` is some of those, written out."""

    name: str
    cells: pd.Series
    sample: pd.Series
    declared: Declared | None

    @property
    def last_word(self) -> str:
        return "".join(name_words(self.name)[-1:])

    @property
    def is_named_id(self) -> bool:
        """As `order_id` is. In `id_02`, the name of a feature ends with a digit."""
        return self.last_word in ID_LAST_WORDS and not self.name[-1].isdigit()

    @property
    def is_named_quantity(self) -> bool:
        return not QUANTITY_NAMES.isdisjoint(name_words(self.name))

    @property
    def is_varied(self) -> bool:
        return self.sample.nunique() / len(self.sample) > MAX_CATEGORY_VARIETY

    @property
    def seldom_repeats(self) -> bool:
        return self.is_varied and len(self.sample) >= MIN_CELLS_FOR_VARIETY

    @property
    def never_repeats(self) -> bool:
        return len(self.sample) >= MIN_SERIAL_CELLS and self.sample.is_unique

    def mostly_matches(self, pattern: str) -> bool:
        return bool(self.sample.str.fullmatch(pattern).mean() > MIN_PATTERN_SHARE)


def guess_role(
    values: pd.Series,
    declared: Declared | None = None,
    missing_values: frozenset[str] = frozenset(),
) -> Role:
    """Return a column's role. `missing_values` are the plain words of `data.gaps`."""
    name = str(values.name)
    if declared is Declared.NESTED:
        return Role.NESTED
    is_typed = pd.api.types.is_numeric_dtype(values)
    if is_typed and not missing_values:
        filled = values.dropna()
    else:
        texts = column_text(values)
        filled = texts[~texts.str.lower().isin(MISSING | missing_values)]
    if filled.empty:
        return Role.EMPTY
    if re.fullmatch(_DEFAULT_NAME, name) and len(filled) < MAX_STRAY_SHARE * len(values):
        return Role.STRAY
    sample = column_text(filled.iloc[:: max(1, len(filled) // SAMPLE_CELLS)])
    column = _Column(name, filled, sample, declared)

    if plain(name) in ID_NAMES:
        return Role.ID
    if pd.api.types.infer_dtype(values).startswith("timedelta"):
        return Role.NUMBER
    if is_typed or _holds_numbers(column):
        return _role_of_numbers(column)
    if (column.is_named_id or name_words(name)[:1] == ["id"]) and column.is_varied:
        return Role.ID
    if date_share(sample) > MIN_TYPED_SHARE and "version" not in name_words(name):
        return Role.DATE
    return Role.ID if declared is Declared.INDEX else _role_of_strings(column)


def _holds_numbers(column: _Column) -> bool:
    """Whether a column is meant to hold numbers. The cells that are none are asked about later."""
    amounts: Counter[str] = Counter()
    words: Counter[str] = Counter()
    units: Counter[str] = Counter()
    for cell, count in Counter(column.sample.tolist()).items():
        number = written_number(cell)
        if number is not None and cell[0].isdigit():
            units[number.unit] += count
        if number is not None and number.is_amount:
            amounts[cell] = count
        elif cell.lower() not in MISSING_NUMBERS:
            words[cell] = count
    if not amounts:
        _refuse_one_unit(column, units)
        return False
    has_few_levels = len(amounts) + len(words) <= MAX_MIXED_LEVELS
    if has_few_levels and words.total() > max(1, MIN_LEVEL_SHARE * len(column.sample)):
        return False
    has_placeholders = len(words) <= MAX_PLACEHOLDERS and len(amounts) > MAX_MIXED_LEVELS
    return has_placeholders or amounts.total() > MIN_TYPED_SHARE * (amounts + words).total()


def _role_of_numbers(column: _Column) -> Role:
    is_quantity = column.is_named_quantity
    has_date_name = not (is_quantity or DATE_NAMES.isdisjoint(name_words(column.name)))
    if has_date_name and numeric_dates(column.sample) is not None:
        return Role.DATE
    if column.declared is Declared.INDEX:
        return Role.ID
    if column.is_named_id and column.mostly_matches(r"-?[0-9]+(?:\.0)?"):
        return Role.ID if column.is_varied else Role.CATEGORY  # `shop_id` is no quantity
    if not is_quantity and _are_serial_numbers(column):
        return Role.SERIAL
    is_spelt_as_code = column.mostly_matches("[0-9]+") and (
        column.declared is Declared.STRING or column.sample.str.fullmatch(_ZERO_PADDED).any()
    )
    if is_spelt_as_code and not is_quantity:
        return Role.SERIAL if column.seldom_repeats else Role.CATEGORY
    if column.declared is Declared.NOMINAL:
        return Role.CATEGORY
    if column.cells.dtype == "str":
        _refuse_several_currencies(column)
    return Role.NUMBER


def _role_of_strings(column: _Column) -> Role:
    sample = column.sample
    spaces = sample.str.count(" ").mean()
    has_few_levels = sample.nunique() <= MAX_PHRASE_LEVELS and not column.is_varied
    are_levels = has_few_levels and len(sample) >= MIN_CELLS_FOR_VARIETY
    if column.last_word in TEXT_NAMES - LEVEL_OR_TEXT_NAMES or spaces > MAX_LEVEL_SPACES:
        return Role.TEXT
    if (spaces >= MIN_PROSE_SPACES or column.last_word in TEXT_NAMES) and not are_levels:
        return Role.TEXT
    texts = sample.astype(object)  # Arrow's regular expressions have no lookahead
    is_address = texts.str.contains(_ADDRESS)  # whose words are worth learning from
    is_code = (texts.str.fullmatch(_CODE) | texts.str.fullmatch(_FILE_NAME)) & ~is_address
    if is_code.mean() > MIN_PATTERN_SHARE and (column.seldom_repeats or column.never_repeats):
        return Role.CODE
    if not column.seldom_repeats or column.declared is Declared.NOMINAL:
        return Role.CATEGORY
    is_prose = is_address | texts.str.contains(_UNSPACED_SCRIPT)
    return Role.TEXT if is_prose.mean() > MIN_TYPED_SHARE else Role.DOUBTFUL


def _are_serial_numbers(column: _Column) -> bool:
    """Whether whole numbers name their rows: they count up, or are long or named so."""
    if len(column.cells) < MIN_SERIAL_CELLS or not column.sample.str.fullmatch(_SERIAL).all():
        return False
    is_named_so = column.last_word in SERIAL_LAST_WORDS
    if column.never_repeats and (is_named_so or column.mostly_matches(_CARD_NUMBER)):
        return True
    if column.sample.nunique() < MIN_PATTERN_SHARE * len(column.sample):
        return False
    numbers = pd.to_numeric(column.cells, errors="coerce").to_numpy(float)
    return bool((np.diff(np.sort(numbers)) == 1).mean() > MIN_PATTERN_SHARE)


def _refuse_one_unit(column: _Column, units: Counter[str]) -> None:
    """Refuse quantities that all have one unit, which would otherwise pass for codes."""
    if column.sample.nunique() <= 2:  # as "3G" and "4G": a flag works as well as a number
        return
    has_one_unit = len(units) == 1 and units.total() > MIN_PATTERN_SHARE * len(column.sample)
    if has_one_unit and column.declared is not Declared.NOMINAL:
        text = (
            f"the column {column.name!r} has a unit in its cells, as in {column.sample.iloc[0]!r}: "
            "remove the unit, or list the column in data.categorical or data.drop"
        )
        key = "drop" if column.sample.nunique() > MAX_PHRASE_LEVELS else "categorical"
        raise AmbiguousDataError(Question(text, key, [column.name]))


def _refuse_several_currencies(column: _Column) -> None:
    currencies = [unit.upper() for unit in currencies_in(column.cells)]
    if len(currencies) > 1:
        text = (
            f"the column {column.name!r} has amounts in {shortened(currencies)}: convert them, "
            "list it in data.numeric to take them as they stand, or list it in data.drop"
        )
        raise AmbiguousDataError(Question(text, "numeric", [column.name]))
