"""Dates as people write them."""

import warnings

import numpy as np
import pandas as pd

from advgame.data.tables.numbers import GAPS
from advgame.errors import InputError

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?:[a-z]{3,9},? )?(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    rf"|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} +\d\d?,? (?:[\d:]+ )?\d{{4}})"
    r"(?:,?[ t]+\d\d?:\d\d.{0,24})?"
)
# The range of a number that can be a date, with its unit and origin.
_COUNTS = ((2e4, 8e4, "D", "1899-12-30"), (1e8, 1e10, "s", "unix"), (1e11, 1e13, "ms", "unix"))


def date_share(cells: pd.Series) -> float:
    """Return the share of dates among the cells that are no gaps."""
    cells = cells.str.lower()
    cells = cells[~cells.isin(GAPS)]
    return float(cells.str.fullmatch(_DATE).mean()) if len(cells) else 0.0


def counted_dates(cells: pd.Series) -> pd.Series | None:
    """Read numbers as 20240131, as a spreadsheet's days or as Unix time, if they can be that."""
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").astype(float)
    low, high = numbers.min(), numbers.max()
    if low > 19e6 and high < 22e6:
        return pd.to_datetime(cells, format="%Y%m%d", errors="coerce", utc=True)
    for least, most, unit, origin in _COUNTS:
        if low > least and high < most:
            return pd.to_datetime(numbers, unit=unit, origin=origin, utc=True)
    return None


def parse_dates(cells: pd.Series, day_first: bool | None) -> np.ndarray:
    """Return dates in UTC, with NaT for the cells that hold none."""
    dates = None if date_share(cells) > 0.5 else counted_dates(cells)
    if dates is None:
        written = cells.where(cells.str.lower().str.fullmatch(_DATE))
        year_first = written.str.match(r"\d{4}").fillna(False).astype(bool)
        if day_first is None:
            day_first = _day_is_first(written.dropna())
        with warnings.catch_warnings(action="ignore"):
            early, late = (
                pd.to_datetime(
                    written.where(mask), format="mixed", dayfirst=order, errors="coerce", utc=True
                )
                for mask, order in ((year_first, False), (~year_first, day_first))
            )
        dates = early.dt.as_unit("s").where(year_first, late.dt.as_unit("s"))
    return dates.dt.tz_localize(None).to_numpy("datetime64[s]")


def _day_is_first(cells: pd.Series) -> bool:
    parts = cells.str.extract(r"^(\d\d?)([-/.])(\d\d?)[-/.]").dropna()
    if parts.empty:
        return False
    days, months = (parts[k].astype(int).max() > 12 for k in (0, 2))
    if days != months:
        return bool(days)
    if not days and (parts[1] == ".").all():
        return True
    raise InputError(
        f"the date {cells.loc[parts.index[0]]!r} in {cells.name!r} may have the day or the month "
        "first: give data.day_first=true or false"
    )
