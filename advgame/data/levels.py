"""Finds a category's level by what a value is, however a new file spells it."""

import re
import sys

from advgame.data.tables.numbers import MISSING
from advgame.errors import InputError

TRUE = {"t", "true", "y", "yes", "1"}
FALSE = {"f", "false", "n", "no", "0"}
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_ROUNDED_CODE = re.compile(r"\d(?:[.,]\d+)?e\+(?:1[1-9]|[2-9]\d)")
FLOAT_DIGITS = 15  # which a float always keeps
MIN_LONG_CODE = 12  # from so many digits on, spreadsheets round a number


class Levels:
    """A category's known levels, in their plain form. One that is spelt as it was comes first."""

    def __init__(self, name: str, levels: list[str]) -> None:
        self.name = name
        self._places = {level: place for place, level in enumerate(levels)}
        kinds = [MISSING]
        if TRUE.intersection(levels) and FALSE.intersection(levels):
            kinds += [TRUE, FALSE]
        for spellings in kinds:
            known = sorted(spellings.intersection(levels), key=len)
            if known:
                self._places = dict.fromkeys(spellings, self._places[known[0]]) | self._places
        # pandas reads the code 01234 as 1234, and one of 18 digits as a float.
        self._by_number: dict[float, list[int]] = {}
        self._by_rounding: dict[str, list[int]] = {}
        for place, level in enumerate(levels):
            if _NUMBER.fullmatch(level):
                self._by_number.setdefault(float(level), []).append(place)
            for spelling in _roundings(level):
                self._by_rounding.setdefault(spelling, []).append(place)
        self._has_long_codes = any(abs(n) >= 10 ** (MIN_LONG_CODE - 1) for n in self._by_number)

    def place(self, value: str) -> int | None:
        """Return the place of a value's level, or None if training has not seen it."""
        if value in self._places:
            return self._places[value]
        if not self._by_number:
            return None
        is_rounded = self._has_long_codes and _ROUNDED_CODE.fullmatch(value) is not None
        matches = []
        if _is_long_code(value):
            matches = self._by_rounding.get(value, [])
            is_rounded = bool(matches)
        elif _NUMBER.fullmatch(value):
            matches = self._by_number.get(float(value), [])
        is_whole_float = len(value.partition("e")[0]) > FLOAT_DIGITS - 2
        if is_rounded and (len(matches) > 1 or not (matches or is_whole_float)):
            raise InputError(
                f"{value!r} in {self.name!r} is a code that has lost digits: export that column "
                "as text"
            )
        return matches[0] if matches else None


def _is_long_code(text: str) -> bool:
    return text.isdecimal() and FLOAT_DIGITS < len(text.lstrip("0")) < sys.float_info.max_10_exp


def _roundings(level: str) -> set[str]:
    """Return a long code as it is written in full after a float or a spreadsheet has held it."""
    if not _is_long_code(level):
        return set()
    digits = level.lstrip("0")
    cut = digits[:FLOAT_DIGITS].ljust(len(digits), "0")
    return {
        digits,
        f"{float(digits):.0f}",
        cut,
        str(round(int(digits), FLOAT_DIGITS - len(digits))),
    }
