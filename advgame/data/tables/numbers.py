"""Numbers as people write them."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from advgame.data.classes import plain
from advgame.data.tables.cells import is_typed_number
from advgame.data.tables.currencies import fits_currency, is_currency

# The spellings of a missing value, in lower case.
MISSING = {
    *("", "na", "n/a", "nan", "null", "none", "nat", "<na>", "?", "-"),
    "\\n",  # MySQL's \N, in lower case
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!"),
}
# Among numbers these are missing values too. Elsewhere they may name a class or a level.
MISSING_NUMBERS = MISSING | {
    *("unknown", "missing", "undefined", "not available", "not applicable", "nil", "n.a."),
    *("--", ".", "\N{EN DASH}", "\N{EM DASH}"),
}
FLAGS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
SHORT_FLAGS = {"t": "1", "f": "0", "y": "1", "n": "0"}  # alone, these make no column one of numbers
MAX_MAGNITUDE = 1e100  # its square still fits in float64
DECIMAL_MARKS = (".", ",")
CHARACTERS_SHOWN = 40  # of a cell that is no number

# By decimal mark, what may separate the thousands: 1,234.5 or 1 234,5 or 1'234.5
_THOUSANDS_MARK = {".": "[, '’]", ",": "[. '’]"}
_ACCOUNTING_NEGATIVE = re.compile(r"^\((.*)\)$|^(.*)-$")  # "(12)" or "12-"
_UNIT = r"[^-+.,\d\s][^-+,\d\s]{0,5}"
_WITH_UNIT = re.compile(rf"([-+]?)(?:({_UNIT}) ?)?([-+]?[.,\d][-+.,'’e \d]*?) ?({_UNIT})?")
_MAX_NUMBER_LENGTH = 400
_LETTERS_THEN_DIGITS = re.compile("[A-Za-z]+-?[0-9]+")  # a code, even if "TRY" is a currency
_CLEARLY_A_FRACTION = re.compile(r"-?[0-9]+([.,])(?:[0-9][0-9]?|[0-9]{4,})")


def _number_pattern(decimal_mark: str) -> re.Pattern[str]:
    """Return a regular expression for the numbers with this decimal mark, in lower case."""
    in_threes = "[1-9][0-9]{0,2}(?:" + _THOUSANDS_MARK[decimal_mark] + "[0-9]{3})+"
    if decimal_mark == ".":
        in_threes += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # India's 1,23,456
    with_whole_part = f"(?:[0-9]+|{in_threes})(?:[{decimal_mark}][0-9]*)?"
    fraction_only = f"[{decimal_mark}][0-9]+"
    exponent = "e[-+]?[0-9]+"
    return re.compile(f"[-+]?(?:{with_whole_part}|{fraction_only})(?:{exponent})?")


_NUMBER = {mark: _number_pattern(mark) for mark in DECIMAL_MARKS}


@dataclass(slots=True)
class WrittenNumber:
    """`values` has a cell's value under each decimal mark that it fits. `unit` may be empty."""

    values: dict[str, float]
    unit: str = ""

    @property
    def is_amount(self) -> bool:
        """Whether it is a bare number, a percentage or money. "12 kg" and "A12" are none."""
        return self.unit in ("", "%") or is_currency(self.unit)


def written_number(cell: str) -> WrittenNumber | None:
    """Return the number in a cell, if it holds one and at most a unit beside it."""
    if cell.isdigit() and cell.isascii():
        return WrittenNumber(dict.fromkeys(DECIMAL_MARKS, float(cell)))
    if fraction := _CLEARLY_A_FRACTION.fullmatch(cell):
        return WrittenNumber({fraction[1]: float(cell.replace(",", "."))})
    if len(cell) > _MAX_NUMBER_LENGTH or _LETTERS_THEN_DIGITS.fullmatch(cell):
        return None
    text = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-").lower()
    text = _ACCOUNTING_NEGATIVE.sub(r"-\1\2", FLAGS.get(text, text))
    parts = _WITH_UNIT.fullmatch(text)
    if parts is None:
        return None
    sign, unit_before, digits, unit_after = parts.groups("")
    unit = max(unit_before, unit_after, key=len)  # "$5 CAD" is in CAD
    if unit_before and unit_after and not (is_currency(unit_before) and is_currency(unit_after)):
        return None
    divisor = 100 if unit == "%" else 1  # as a spreadsheet stores it
    values = {
        mark: float(re.sub(_THOUSANDS_MARK[mark], "", sign + digits).replace(",", ".")) / divisor
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(sign + digits)
    }
    return WrittenNumber(values, unit) if values else None


def is_number(cell: str) -> bool:
    """Whether a cell is a number or an amount, with either decimal mark. A flag is none."""
    number = written_number(cell)
    return number is not None and number.is_amount and cell.lower() not in FLAGS


def numbers_among(spellings: Iterable[str], decimal: str | None) -> list[float]:
    """Return the values of those spellings that are numbers."""
    values = (to_number(each, decimal) for each in spellings if is_number(each))
    return [value for value in values if value is not None]


def to_number(
    cell: Any,
    decimal: str | None,
    missing_values: Collection[str] = (),
    currency: str | None = None,
) -> float | None:
    """Return a cell's value, NaN if it is missing, or else None. `missing_values` are plain words.

    Without a `decimal` mark, the cell is read by the one that it fits, or else by the point.
    An amount in another unit than the `currency` has no value.
    """
    if cell is None:
        return math.nan
    if missing_values and plain(cell) in missing_values:
        return math.nan
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if not isinstance(cell, str):
        return float(cell) if is_typed_number(cell) and abs(cell) <= MAX_MAGNITUDE else None
    number = written_number(SHORT_FLAGS.get(cell.lower(), cell))
    if number is None or not number.is_amount:
        return math.nan if plain(cell) in MISSING_NUMBERS else None
    if currency is not None and not fits_currency(number.unit, currency):
        return None
    value = number.values.get(decimal or next(iter(number.values)), math.inf)
    return value if abs(value) <= MAX_MAGNITUDE else None


def not_a_number(cell: str, column: str, decimal: str | None, currency: str | None) -> str:
    """Say what is wrong with a cell that `to_number` has refused."""
    shown = f"{cell[:CHARACTERS_SHOWN]!r} in {column!r}"
    if currency is not None and to_number(cell, decimal) is not None:
        return f"{shown} is not in {currency.upper()}, the column's currency"
    problem = f"{shown} is not a finite number"
    has_other_mark = to_number(cell, None) is not None
    return f"{problem} with the decimal mark {decimal!r}" if has_other_mark else problem
