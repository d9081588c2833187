"""Dates as people write them."""

import re
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from advgame.data.questions import AmbiguousDataError, Question
from advgame.data.tables.numbers import MISSING_NUMBERS

# What counts as a date, in lower case. Left to itself, pandas takes almost any cell for one.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_CALENDAR_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",  # 2024-01-31
    r"\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)",  # 31.01.2024, 1/31/24
    rf"{_DAY}[ /-]?{_MONTH},?[ /-]?(?:\d{{4}}|\d\d)",  # 31 jan 2024, 31jan2024
    rf"\d{{4}}[ /-]{_MONTH}[ /-]\d\d?",  # 2024-jan-31
    rf"{_MONTH}[ -]+{_DAY},?[ -](?:[\d:]+ (?:[a-z]+ )?)?\d{{4}}",  # jan 31 12:00:00 cet 2024
)
_TIME = r"(?:,?[ t]+|:)\d\d?:\d\d.{0,32}"  # hours and minutes, with room for seconds and a zone
_DATE = f"(?:{_WEEKDAY})?(?:{'|'.join(_CALENDAR_DAYS)})(?:{_TIME})?"
# The start of 31/01/2024 or of 01/31/2024.
_DAY_AND_MONTH = r"^(?P<first>\d\d?)(?P<separator>[-/.])(?P<second>\d\d?)[-/.]"
MONTHS = 12
MAX_UNREAD_SHARE = 0.05  # of a column's dates. With more, their spelling is not understood

# Hours east of UTC. The American ones are those of RFC 5322; IST and BST mean several zones.
ZONES = {
    **{"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
    **{"wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3},
    **{"sgt": 8, "hkt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11},
}
_ZONE = re.compile(rf"\(?\b({'|'.join(ZONES)})\b\)?")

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


@dataclass(frozen=True)
class ParsedDates:
    """`values` are in UTC, with NaT where a cell is a missing value or is among the `unread` ones.

    `day_first` is None if no date depends on it.
    """

    values: np.ndarray
    unread: pd.Series
    day_first: bool | None


def date_share(cells: pd.Series) -> float:
    """Return the share of written dates among the cells that are no missing values."""
    cells = cells.str.lower()
    cells = cells[~cells.isin(MISSING_NUMBERS)]
    return float(cells.str.fullmatch(_DATE).mean()) if len(cells) else 0.0


def numeric_dates(cells: pd.Series) -> pd.Series | None:
    """Read numbers as 20240131, as a spreadsheet's days or as Unix time, if they can be that."""
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").astype(float)
    smallest = numbers.min()
    largest = numbers.max()
    if smallest > MIN_COMPACT_DATE and largest < MAX_COMPACT_DATE:
        digits = cells.str.removesuffix(".0")
        return pd.to_datetime(digits, format="%Y%m%d", errors="coerce", utc=True)
    for scale in _TIME_SCALES:
        if smallest > scale.low and largest < scale.high:
            return pd.to_datetime(numbers, unit=scale.unit, origin=scale.origin, utc=True)
    return None


def parse_dates(cells: pd.Series, given: bool | None, remembered: bool | None) -> ParsedDates:
    """Read a column of dates. `given` is `data.day_first`, and `remembered` is training's."""
    written_share = date_share(cells)
    are_mostly_written = written_share > 1 - written_share
    dates = None if are_mostly_written else numeric_dates(cells)
    day_first = given
    if dates is None:
        written = _tidy(cells.reset_index(drop=True))
        if day_first is None:
            day_first = _infer_day_first(written.dropna(), remembered)
        dates = _written_dates(written, bool(day_first))
    values = dates.dt.tz_localize(None).to_numpy("datetime64[s]")
    is_filled = ~cells.str.lower().isin(MISSING_NUMBERS).to_numpy()
    unread = cells[np.isnat(values) & is_filled]
    if len(unread) > max(1, MAX_UNREAD_SHARE * is_filled.sum()) or np.isnat(values).all():
        shown = unread if len(unread) else cells
        text = (
            f"{shown.index[0]}: {shown.iloc[0]!r} in {cells.name!r} cannot be read as a date: "
            "write dates as 2024-01-31 12:00+01:00, or list the column in data.categorical or "
            "data.drop"
        )
        raise AmbiguousDataError(Question(text, "drop", [cells.name]))
    return ParsedDates(values, unread, day_first)


def _tidy(cells: pd.Series) -> pd.Series:
    """Keep the cells that are dates, spelt so that pandas reads them as they are meant."""
    cells = cells.str.lower()
    cells = cells.where(cells.str.fullmatch(_DATE))
    cells = cells.str.replace(f"^{_WEEKDAY}", "", regex=True)
    cells = cells.str.replace(r"^([^ ]+\d\d):(\d\d?:\d\d:)", r"\1 \2", regex=True)  # SAS, Apache
    cells = cells.str.replace(r"(?:utc|gmt)([-+])", r"\1", regex=True)  # or the sign is turned
    cells = cells.str.replace(r"([-+]\d{4}) \(.*\)$", r"\1", regex=True)  # as in mail
    if cells.str.contains("|".join(ZONES)).any():
        cells = cells.str.replace(_ZONE, lambda zone: f"{ZONES[zone[1]]:+03}00", regex=True)
    return cells.str.upper()


def _written_dates(written: pd.Series, day_first: bool) -> pd.Series:
    # With `dayfirst`, pandas would read 2024-01-02 as 1 February, so those are parsed apart.
    starts_with_year = written.str.match(r"\d{4}").fillna(False).astype(bool)
    year_first_dates = _to_datetime(written.where(starts_with_year), day_first=False)
    other_dates = _to_datetime(written.where(~starts_with_year), day_first=day_first)
    return year_first_dates.where(starts_with_year, other_dates)


def _to_datetime(cells: pd.Series, day_first: bool) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):  # pandas warns of each guess that it makes
        dates = pd.to_datetime(cells, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    return dates.dt.as_unit("s")


def _infer_day_first(cells: pd.Series, remembered: bool | None) -> bool | None:
    """Tell 31/01/2024 from 01/31/2024 by a number that is too large for a month."""
    fields = cells.str.extract(_DAY_AND_MONTH).dropna()
    if fields.empty:
        return None
    firsts = fields["first"].astype(int)
    seconds = fields["second"].astype(int)
    first_is_day = firsts.max() > MONTHS
    second_is_day = seconds.max() > MONTHS
    if first_is_day != second_is_day:
        return bool(first_is_day)
    if not first_is_day and remembered is not None:
        return remembered
    if not first_is_day and (fields["separator"] == ".").all():
        return True  # those who write 01.02.2024 put the day first
    text = (
        f"the date {cells.loc[fields.index[0]]!r} in {cells.name!r} may have the day or the month "
        "first: give data.day_first=true or false"
    )
    days_vary_more = bool(firsts.nunique() > seconds.nunique())
    raise AmbiguousDataError(Question(text, "day_first", days_vary_more))
