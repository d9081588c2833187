"""The units of money, in lower case as `written_number` gives them."""

import unicodedata
from functools import cache

LOCAL_CURRENCIES = {
    **dict.fromkeys(("rs", "rs."), frozenset({"INR", "LKR", "NPR", "PKR"})),
    **dict.fromkeys(("kr", "kr."), frozenset({"DKK", "ISK", "NOK", "SEK"})),
    "fr.": frozenset({"CHF"}),
    "zł": frozenset({"PLN"}),
    "kč": frozenset({"CZK"}),
    "元": frozenset({"CNY", "TWD"}),
    "円": frozenset({"JPY"}),
}


def is_currency(unit: str) -> bool:
    """Whether a unit is one such as "€", "r$", "usd" or "zł"."""
    return unit in LOCAL_CURRENCIES or bool(_signs(unit)) or unit.upper() in _symbols()


def fits_currency(unit: str, currency: str) -> bool:
    """Whether an amount with this unit can be in that currency, as "eur" and none can be in "€"."""
    return unit in ("", currency) or not _codes(unit).isdisjoint(_codes(currency))


@cache
def _codes(unit: str) -> frozenset[str]:
    """Return the ISO codes that a unit may stand for."""
    if unit.upper() in _symbols():
        return frozenset({unit.upper()})
    with_same_sign = (code for code, symbol in _symbols().items() if _signs(symbol) & _signs(unit))
    return LOCAL_CURRENCIES.get(unit) or frozenset(with_same_sign)


def _signs(unit: str) -> set[str]:
    return {character for character in unit if unicodedata.category(character) == "Sc"}


@cache
def _symbols() -> dict[str, str]:
    from babel.numbers import get_currency_symbol, list_currencies  # few tables need it

    return {code: get_currency_symbol(code, "en") for code in list_currencies()}
