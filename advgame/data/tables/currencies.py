"""The units of money, in lower case as `written_number` gives them."""

import unicodedata
from contextlib import suppress
from functools import cache, lru_cache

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
    return bool(_signs(unit) or _codes(unit))


@lru_cache(maxsize=1024)
def fits_currency(unit: str, currency: str) -> bool:
    """Whether an amount with this unit can be in that currency, as "eur" and none can be in "€"."""
    if unit in ("", currency):
        return True
    if _codes(unit) and _codes(currency):
        return not _codes(unit).isdisjoint(_codes(currency))
    for one, other in ((unit, currency), (currency, unit)):
        if one in _signs(other) or any(_stands_for(one, code) for code in _codes(other)):
            return True
    return False


def _codes(unit: str) -> frozenset[str]:
    """Return the ISO codes that a unit without a sign stands for."""
    if unit in LOCAL_CURRENCIES:
        return LOCAL_CURRENCIES[unit]
    return frozenset({unit.upper()} & _iso_codes()) if unit.isalpha() else frozenset()


def _stands_for(symbol: str, code: str) -> bool:
    """Whether a currency is written so in English or at home, or so with its first letters."""
    from babel import UnknownLocaleError
    from babel.numbers import get_currency_symbol

    usual_symbols = [get_currency_symbol(code, "en")]
    with suppress(UnknownLocaleError):
        usual_symbols.append(get_currency_symbol(code, f"und_{code[:2]}"))
    letters = "".join(filter(str.isalpha, symbol)).upper()
    for usual in (unicodedata.normalize("NFKC", each).lower() for each in usual_symbols):
        if symbol == usual or (_signs(symbol) & _signs(usual) and code.startswith(letters)):
            return True
    return False


def _signs(unit: str) -> set[str]:
    return {character for character in unit if unicodedata.category(character) == "Sc"}


@cache
def _iso_codes() -> set[str]:
    from babel.numbers import list_currencies  # few tables need it

    return list_currencies()
