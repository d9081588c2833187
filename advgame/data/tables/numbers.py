"""Numbers as people write them."""

import re
from collections.abc import Iterable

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
    cells = tidy(cells)
    return float(cells.str.fullmatch(_EITHER).mean()) if len(cells) else 0.0


def decimal_mark(columns: Iterable[pd.Series], doubt_points: bool) -> str | None:
    """Return the decimal mark that the cells prove, or None if it makes no difference.

    1,234 alone proves nothing. Nor does 1.234 with `doubt_points`, as among semicolons.
    """
    proofs, doubt = {}, None
    for column in columns:
        cells = tidy(column[column.str.contains(r"[.,]")])
        point, comma = (cells.str.fullmatch(pattern) for pattern in PATTERNS.values())
        for mark, proof in ((".", point & ~comma), (",", comma & ~point)):
            if proof.any():
                proofs[mark] = f"{cells[proof].iloc[0]!r} in {column.name!r}"
        open_ = cells[point & comma & (cells.str.contains(",") | doubt_points)]
        if len(open_):
            doubt = f"{open_.iloc[0]!r} in {column.name!r}"
    if len(proofs) > 1:
        raise InputError(f"the table has two decimal marks: {proofs['.']} and {proofs[',']}")
    if doubt and not proofs:
        raise InputError(f"{doubt} may have a decimal mark or a thousands mark: give data.decimal")
    return next(iter(proofs), None)


def parse_numbers(column: pd.Series, mark: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers, with NaN for gaps, and a mask of the cells that are neither."""
    cells = tidy(column.reset_index(drop=True))
    valid = cells[cells.str.fullmatch(PATTERNS[mark])]
    digits = valid.str.replace("[ ',]" if mark == "." else "[ '.]", "", regex=True)
    numbers, bad = np.full(len(column), np.nan), np.zeros(len(column), bool)
    numbers[valid.index] = digits.str.replace(",", ".").to_numpy(float)
    bad[cells.index] = ~(np.abs(numbers[cells.index]) <= MAX_MAGNITUDE)
    return np.where(bad, np.nan, numbers), bad
