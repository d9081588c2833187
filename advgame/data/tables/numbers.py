"""Numbers as people write them."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from advgame.errors import InputError

# A gap is a missing value. These are its spellings, in lower case.
GAPS = {
    *("", "na", "n/a", "nan", "null", "none", "nat", "<na>", "?", "-"),
    "\\n",  # MySQL's \N, in lower case
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!"),
}
FLAGS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
MAX_MAGNITUDE = 1e100  # its square still fits in float64

# By decimal mark, what may separate the thousands: 1,234.5 or 1 234,5 or 1'234.5
_THOUSANDS_MARK = {".": "[, ']", ",": "[. ']"}
_CURRENCY_SIGN = r" ?[$€£¥] ?"
_ACCOUNTING_NEGATIVE = r"^\((.*)\)$|^(.*)-$"  # "(12)" or "12-"


def _number_pattern(decimal_mark: str) -> str:
    """Return a regular expression for the numbers with this decimal mark, in lower case."""
    grouped_digits = "[1-9][0-9]{0,2}(?:" + _THOUSANDS_MARK[decimal_mark] + "[0-9]{3})+"
    with_whole_part = f"(?:[0-9]+|{grouped_digits})(?:[{decimal_mark}][0-9]*)?"
    fraction_only = f"[{decimal_mark}][0-9]+"
    exponent = "e[-+]?[0-9]+"
    return f"[-+]?(?:{with_whole_part}|{fraction_only})(?:{exponent})?"


_NUMBER = {mark: _number_pattern(mark) for mark in ".,"}
_ANY_NUMBER = "|".join(_NUMBER.values())


@dataclass(frozen=True)
class ParsedNumbers:
    """`values` has NaN for gaps, and for the invalid cells, which are neither gaps nor numbers."""

    values: np.ndarray
    is_invalid: np.ndarray


def is_number(cell: str) -> bool:
    """Whether a plain cell is a number, with either decimal mark."""
    return bool(re.fullmatch(_ANY_NUMBER, cell))


def tidy_numbers(cells: pd.Series) -> pd.Series:
    """Drop the gaps and currency signs, write flags as 0 and 1, and put the minus in front."""
    if not cells.str.isascii().all():
        cells = cells.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
    cells = cells.str.lower()
    cells = cells[~cells.isin(GAPS)]
    is_untidy = ~cells.str.fullmatch(_ANY_NUMBER)
    if is_untidy.any():
        tidied = cells[is_untidy].replace(FLAGS)
        tidied = tidied.str.replace(_CURRENCY_SIGN, "", regex=True)
        tidied = tidied.str.replace(_ACCOUNTING_NEGATIVE, r"-\1\2", regex=True)
        cells = cells.mask(is_untidy, tidied)
    return cells


def numeric_share(cells: pd.Series) -> float:
    """Return the share of numbers among the cells that are no gaps."""
    if not cells.str.fullmatch(_ANY_NUMBER).all():
        cells = tidy_numbers(cells)
    return float(cells.str.fullmatch(_ANY_NUMBER).mean()) if len(cells) else 0.0


def parse_numbers(
    cells: pd.Series, decimal_mark: str | None, has_semicolons: bool
) -> ParsedNumbers:
    """Parse cells that share one decimal mark, which is inferred if it is not given.

    `has_semicolons` says whether semicolons separated the cells in their file.
    """
    if decimal_mark not in (None, ".", ","):
        raise InputError(f"data.decimal must be '.' or ',', not {decimal_mark!r}")
    # Cells repeat a lot, so each distinct one is parsed once.
    codes, uniques = pd.factorize(cells)
    distinct = pd.Series(uniques, dtype="str")
    if decimal_mark is None:
        decimal_mark = _infer_decimal_mark(distinct, has_semicolons)

    filled = tidy_numbers(distinct)
    well_formed = filled[filled.str.fullmatch(_NUMBER[decimal_mark])]
    ungrouped = well_formed.str.replace(_THOUSANDS_MARK[decimal_mark], "", regex=True)
    values = np.full(len(distinct), np.nan)
    values[well_formed.index] = ungrouped.str.replace(",", ".").to_numpy(float)

    is_usable = np.abs(values) <= MAX_MAGNITUDE  # False for NaN
    is_invalid = np.zeros(len(distinct), bool)
    is_invalid[filled.index] = ~is_usable[filled.index]
    values[is_invalid] = np.nan
    return ParsedNumbers(values=values[codes], is_invalid=is_invalid[codes])


def _infer_decimal_mark(cells: pd.Series, has_semicolons: bool) -> str:
    """Return the decimal mark that the cells prove, or the point if nothing speaks against it.

    1,234 alone proves nothing. Nor does 1.234 among semicolons, where decimal commas are usual.
    """
    marked = tidy_numbers(cells[cells.str.contains(r"[.,]")])
    fits_point = marked.str.fullmatch(_NUMBER["."])
    fits_comma = marked.str.fullmatch(_NUMBER[","])
    need_point = marked[fits_point & ~fits_comma]
    need_comma = marked[fits_comma & ~fits_point]
    if len(need_point) and len(need_comma):
        raise InputError(
            f"the table has two decimal marks: {need_point.iloc[0]!r} and {need_comma.iloc[0]!r}"
        )
    if len(need_point):
        return "."
    if len(need_comma):
        return ","
    ambiguous = marked[fits_point & fits_comma]
    if not has_semicolons:
        ambiguous = ambiguous[ambiguous.str.contains(",")]
    if len(ambiguous):
        raise InputError(
            f"{ambiguous.iloc[0]!r} may have a decimal or a thousands mark: give data.decimal"
        )
    return "."
