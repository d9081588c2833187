"""Guesses what one column holds, from its name and its cells."""

import re
from enum import Enum, auto

import pandas as pd

from advgame.data.classes import name_words, plain
from advgame.data.tables.dates import date_share, numeric_dates
from advgame.data.tables.header import TEXT_NAMES
from advgame.data.tables.numbers import GAPS, numeric_share, tidy_numbers
from advgame.errors import InputError

DATE_NAMES = {"date", "time", "timestamp", "datetime", "received", "created", "sent", "datum"}
ID_NAMES = {"id", "uuid", "guid", "index", "idx"}
ID_LAST_WORDS = {"id", "uuid", "guid"}  # as in `order_id`

SAMPLE_CELLS = 5000  # about this many, evenly spaced, stand for a long column
MIN_TYPED_SHARE = 0.6  # a column with this share of numbers or dates is meant to hold nothing else
MIN_PATTERN_SHARE = (
    0.9  # of the cells must be codes, row numbers or amounts, to make a column of those
)
MAX_STRAY_SHARE = 0.05  # a nameless column that is filled less holds what spilled from another
MIN_TEXT_SPACES = 3  # in the average cell
MAX_CATEGORY_VARIETY = 0.5  # the share of distinct cells; ids and texts have more
MIN_CELLS_FOR_VARIETY = 51  # among fewer, even the levels of a category need not repeat
MIN_ROW_NUMBERS = 21  # fewer can count up by chance

_DEFAULT_NAME = r"column\d+|Unnamed: \d+"  # ours, or pandas'
_ROW_NUMBER = r"[0-9]{1,15}"  # short enough for an int64
_AMOUNT_WITH_UNIT = r"^[-+]?[\d.,]+ ?(?P<unit>[^\d\s]{1,6})$"  # "12.5 kg"
_CODE = r"(?=.*[0-9])[!-~]+|[0-9a-fA-F]{8,}"  # one ASCII token with a digit, or a hash
_FILE_NAME = (
    r"(?i)(?:[/\\]|[a-z]:\\|\.{1,2}/).*"  # it starts as a path does
    r"|.*\.(?:pdf|exe|dll|apk|docx?|xlsx?|zip|txt|eml|png|jpe?g)"  # or has a common extension
)
_ADDRESS = r"(?i)://|^www\.|@|^[a-z0-9.-]+\.[a-z]{2,}/"  # a link or a mail address


class Role(Enum):
    """What a column holds."""

    ID = auto()
    CODE = auto()  # invoice numbers, hashes or file names, under a name that does not say id
    DATE = auto()
    TEXT = auto()
    NUMBER = auto()
    CATEGORY = auto()
    EMPTY = auto()
    STRAY = auto()  # a few cells without a name


def guess_role(column: pd.Series, is_first_column: bool) -> Role:
    """Return the role of a column of text cells. Only the first can be the rows' numbers."""
    name = str(column.name)
    filled = column[column != ""]
    if all(cell.lower() in GAPS for cell in filled.unique()):
        return Role.EMPTY
    if re.fullmatch(_DEFAULT_NAME, name) and len(filled) < MAX_STRAY_SHARE * len(column):
        return Role.STRAY

    sample = filled.iloc[:: max(1, len(filled) // SAMPLE_CELLS)]
    is_varied = sample.nunique() / len(sample) > MAX_CATEGORY_VARIETY
    words = name_words(name)
    first_word = words[0] if words else ""
    last_word = words[-1] if words else ""

    name_suggests_id = first_word == "id" or last_word in ID_LAST_WORDS
    if plain(name) in ID_NAMES or (name_suggests_id and is_varied):
        return Role.ID
    if is_first_column and _are_row_numbers(filled):
        return Role.ID
    if numeric_share(sample) > MIN_TYPED_SHARE:
        if DATE_NAMES.intersection(words) and numeric_dates(sample) is not None:
            return Role.DATE
        if last_word == "id":  # one that repeats, such as `shop_id`, is no quantity
            return Role.CATEGORY
        return Role.NUMBER
    if date_share(sample) > MIN_TYPED_SHARE:
        return Role.DATE
    _refuse_units(sample, name)
    if sample.str.count(" ").mean() >= MIN_TEXT_SPACES or last_word in TEXT_NAMES:
        return Role.TEXT
    if not is_varied or len(sample) < MIN_CELLS_FOR_VARIETY:
        return Role.CATEGORY
    return Role.CODE if _are_codes(sample) else Role.TEXT


def _refuse_units(cells: pd.Series, name: str) -> None:
    """Refuse amounts that all have one unit, which would otherwise pass for text."""
    if cells.nunique() <= 2:  # as "3G" and "4G": a flag works as well as a number
        return
    units = tidy_numbers(cells).str.extract(_AMOUNT_WITH_UNIT)["unit"]
    if units.notna().mean() > MIN_PATTERN_SHARE and units.nunique() == 1:
        raise InputError(
            f"the column {name!r} has a unit in its cells, as in {cells.iloc[0]!r}: remove the "
            "unit, or list the column in data.categorical"
        )


def _are_codes(cells: pd.Series) -> bool:
    """Whether the cells name their rows, as invoice numbers, hashes and file names do."""
    texts = cells.astype(object)  # Arrow's regular expressions have no lookahead
    is_name = texts.str.fullmatch(_CODE) | texts.str.fullmatch(_FILE_NAME)
    is_address = texts.str.contains(_ADDRESS)  # whose words are worth learning from
    return bool((is_name & ~is_address).mean() > MIN_PATTERN_SHARE)


def _are_row_numbers(cells: pd.Series) -> bool:
    """Whether the cells count up from 0 or 1, perhaps with a few numbers left out."""
    if len(cells) < MIN_ROW_NUMBERS or not cells.str.fullmatch(_ROW_NUMBER).all():
        return False
    numbers = cells.astype(int)
    return bool(numbers.iloc[0] <= 1 and (numbers.diff() == 1).mean() > MIN_PATTERN_SHARE)
