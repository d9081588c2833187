"""Numbers as people write them."""

import re

import numpy as np
import pandas as pd

from advgame.errors import InputError

GAPS = {
    *("", "na", "n/a", "nan", "null", "none", "nat", "<na>", "?", "-", "\\n"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!"),
}
FLAGS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
MAX_MAGNITUDE = 1e100  # its square still fits in float64


def _pattern(decimal: str, thousands: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} '][0-9]{{3}})+)"
    return rf"[-+]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:e[-+]?[0-9]+)?"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_EITHER = "|".join(PATTERNS.values())


def is_number(cell: str) -> bool:
    """Whether a plain cell is a number, with either decimal mark."""
    return bool(re.fullmatch(_EITHER, cell))


def tidy(cells: pd.Series) -> pd.Series:
    """Return the cells that are no gaps, without currency signs and with the minus in front."""
    if not cells.str.isascii().all():
        cells = cells.str.normalize("NFKC").str.replace("−", "-")
    cells = cells.str.lower()
    cells = cells[~cells.isin(GAPS)]
    odd = ~cells.str.fullmatch(_EITHER)
    if odd.any():
        mended = cells[odd].replace(FLAGS).str.replace(r" ?[$€£¥] ?", "", regex=True)
        cells = cells.mask(odd, mended.str.replace(r"^\((.*)\)$|^(.*)-$", r"-\1\2", regex=True))
    return cells


def numeric_share(cells: pd.Series) -> float:
    """Return the share of numbers among the cells that are no gaps."""
    if not cells.str.fullmatch(_EITHER).all():
        cells = tidy(cells)
    return float(cells.str.fullmatch(_EITHER).mean()) if len(cells) else 0.0


def decimal_mark(cells: pd.Series, doubt_points: bool) -> str | None:
    """Return the decimal mark that the cells prove, or None if it makes no difference.

    1,234 alone proves nothing. Nor does 1.234 with `doubt_points`, as among semicolons.
    """
    cells = tidy(cells[cells.str.contains(r"[.,]")])
    point, comma = (cells.str.fullmatch(pattern) for pattern in PATTERNS.values())
    masks = {".": point & ~comma, ",": comma & ~point}
    proofs = {mark: repr(cells[mask].iloc[0]) for mark, mask in masks.items() if mask.any()}
    doubts = cells[point & comma & (cells.str.contains(",") | doubt_points)]
    if len(proofs) > 1:
        raise InputError(f"the table has two decimal marks: {proofs['.']} and {proofs[',']}")
    if len(doubts) and not proofs:
        raise InputError(
            f"{doubts.iloc[0]!r} may have a decimal or a thousands mark: give data.decimal"
        )
    return next(iter(proofs), None)


def parse_numbers(
    written: pd.Series, mark: str | None, doubt_points: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers, with NaN for gaps, and a mask of the cells that are neither."""
    if mark not in (None, ".", ","):
        raise InputError(f"data.decimal must be '.' or ',', not {mark!r}")
    codes, distinct = pd.factorize(written)
    column = pd.Series(distinct, dtype="str")
    cells, mark = tidy(column), mark or decimal_mark(column, doubt_points) or "."
    valid = cells[cells.str.fullmatch(PATTERNS[mark])]
    digits = valid.str.replace("[ ',]" if mark == "." else "[ '.]", "", regex=True)
    numbers, bad = np.full(len(column), np.nan), np.zeros(len(column), bool)
    numbers[valid.index] = digits.str.replace(",", ".").to_numpy(float)
    bad[cells.index] = ~(np.abs(numbers[cells.index]) <= MAX_MAGNITUDE)
    return np.where(bad, np.nan, numbers)[codes], bad[codes]
