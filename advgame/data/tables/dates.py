"""Dates as people write them."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from advgame.data.tables.numbers import GAPS
from advgame.errors import InputError

# What counts as a date, in lower case. Left to itself, pandas takes almost any cell for one.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WEEKDAY = r"[a-z]{3,9},? "
_CALENDAR_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",  # 2024-01-31
    r"\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)",  # 31.01.2024, 1/31/24
    rf"\d\d?[ -]{_MONTH}[ -]\d{{2,4}}",  # 31 jan 2024
    rf"{_MONTH} +\d\d?,? (?:[\d:]+ )?\d{{4}}",  # jan 31, 2024 and jan 31 12:00:00 2024
)
_TIME = r",?[ t]+\d\d?:\d\d.{0,24}"  # hours and minutes, with room for seconds and a zone
_DATE = f"(?:{_WEEKDAY})?(?:{'|'.join(_CALENDAR_DAYS)})(?:{_TIME})?"
# The start of 31/01/2024 or of 01/31/2024.
_DAY_AND_MONTH = r"^(?P<first>\d\d?)(?P<separator>[-/.])(?P<second>\d\d?)[-/.]"
MONTHS = 12

# Dates such as 20240131, in the years 1900 to 2199.
MIN_COMPACT_DATE = 19_000_000
MAX_COMPACT_DATE = 22_000_000


@dataclass(frozen=True)
class _TimeScale:
    """Dates as a count of `unit` since `origin`. Believable ones lie between `low` and `high`."""

    unit: str
    origin: str
    low: float
    high: float


_TIME_SCALES = (
    _TimeScale(unit="D", origin="1899-12-30", low=2e4, high=8e4),  # spreadsheets, 1954 to 2119
    _TimeScale(unit="s", origin="unix", low=1e8, high=1e10),  # 1973 to 2286
    _TimeScale(unit="ms", origin="unix", low=1e11, high=1e13),
)


def date_share(cells: pd.Series) -> float:
    """Return the share of written dates among the cells that are no gaps."""
    cells = cells.str.lower()
    cells = cells[~cells.isin(GAPS)]
    return float(cells.str.fullmatch(_DATE).mean()) if len(cells) else 0.0


def numeric_dates(cells: pd.Series) -> pd.Series | None:
    """Read numbers as 20240131, as a spreadsheet's days or as Unix time, if they can be that."""
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").astype(float)
    smallest = numbers.min()
    largest = numbers.max()
    if smallest > MIN_COMPACT_DATE and largest < MAX_COMPACT_DATE:
        return pd.to_datetime(cells, format="%Y%m%d", errors="coerce", utc=True)
    for scale in _TIME_SCALES:
        if smallest > scale.low and largest < scale.high:
            return pd.to_datetime(numbers, unit=scale.unit, origin=scale.origin, utc=True)
    return None


def parse_dates(cells: pd.Series, day_first: bool | None) -> np.ndarray:
    """Return dates in UTC, with NaT for the cells that hold none."""
    written_share = date_share(cells)
    are_mostly_written = written_share > 1 - written_share
    dates = None if are_mostly_written else numeric_dates(cells)
    if dates is None:
        dates = _written_dates(cells, day_first)
    return dates.dt.tz_localize(None).to_numpy("datetime64[s]")


def _written_dates(cells: pd.Series, day_first: bool | None) -> pd.Series:
    written = cells.where(cells.str.lower().str.fullmatch(_DATE))
    if day_first is None:
        day_first = _infer_day_first(written.dropna())
    # With `dayfirst`, pandas would read 2024-01-02 as 1 February, so those are parsed apart.
    starts_with_year = written.str.match(r"\d{4}").fillna(False).astype(bool)
    year_first_dates = _to_datetime(written.where(starts_with_year), day_first=False)
    other_dates = _to_datetime(written.where(~starts_with_year), day_first=day_first)
    return year_first_dates.where(starts_with_year, other_dates)


def _to_datetime(cells: pd.Series, day_first: bool) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):  # pandas warns of each guess that it makes
        dates = pd.to_datetime(cells, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    return dates.dt.as_unit("s")


def _infer_day_first(cells: pd.Series) -> bool:
    """Tell 31/01/2024 from 01/31/2024 by a number that is too large for a month."""
    fields = cells.str.extract(_DAY_AND_MONTH).dropna()
    if fields.empty:
        return False
    first_is_day = fields["first"].astype(int).max() > MONTHS
    second_is_day = fields["second"].astype(int).max() > MONTHS
    if first_is_day != second_is_day:
        return bool(first_is_day)
    if not first_is_day and (fields["separator"] == ".").all():
        return True  # those who write 01.02.2024 put the day first
    raise InputError(
        f"the date {cells.loc[fields.index[0]]!r} in {cells.name!r} may have the day or the month "
        "first: give data.day_first=true or false"
    )
