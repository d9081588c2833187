"""The style that an element has by its tag and by HTML's older attributes."""

import re
from functools import lru_cache

from advgame.data.mail.html.declarations import CACHED_STYLES, NOT_DISPLAYED, Declaration, colour

Attributes = dict[str, str | None]

LINK_COLOUR = "blue"
BY_TAG = {
    "small": (Declaration("font-size", ("smaller",)),),
    "sub": (Declaration("font-size", ("smaller",)),),
    "sup": (Declaration("font-size", ("smaller",)),),
    "big": (Declaration("font-size", ("larger",)),),
    "bdo": (Declaration("unicode-bidi", ("bidi-override",)),),
}
STYLING_ATTRIBUTES = frozenset(
    ("background", "bgcolor", "color", "dir", "hidden", "href", "popover", "size", "text")
)
PAINTED_TAGS = ("body", "table", "tbody", "thead", "tfoot", "tr", "td", "th", "marquee")
MAX_COLOUR_LENGTH = 128
CHANNEL_DIGITS = 8

_NOT_HEXADECIMAL = re.compile("[^0-9a-f]")


def implied_declarations(
    tag: str, attributes: Attributes, link_colour: str
) -> tuple[Declaration, ...]:
    """Return the declarations that any style rule overrides."""
    declarations = list(BY_TAG.get(tag, ()))
    if tag == "dialog" and "open" not in attributes:
        declarations.append(NOT_DISPLAYED)
    if STYLING_ATTRIBUTES.isdisjoint(attributes):
        return tuple(declarations)

    if "hidden" in attributes or "popover" in attributes:
        declarations.append(NOT_DISPLAYED)
    if attributes.get("dir"):
        declarations.append(Declaration("direction", (str(attributes["dir"]).lower(),)))
    if tag == "font" and attributes.get("size"):  # even the smallest is readable
        declarations.append(Declaration("font-size", ("medium",)))
    if tag == "a" and "href" in attributes:
        declarations.append(Declaration("color", (link_colour,)))
    ink = {"font": attributes.get("color"), "body": attributes.get("text")}.get(tag)
    if ink:
        declarations.append(Declaration("color", (legacy_colour(ink),)))
    if attributes.get("background") and tag in PAINTED_TAGS:
        declarations.append(Declaration("background-image", ("url()",)))
    paint = attributes.get("bgcolor")
    if paint and tag in PAINTED_TAGS:
        declarations.append(Declaration("background", (legacy_colour(paint),)))
    return tuple(declarations)


@lru_cache(CACHED_STYLES)
def legacy_colour(value: str) -> str:
    """Return an attribute's colour in CSS. Browsers make a colour of any text at all."""
    value = value.strip().lower()[:MAX_COLOUR_LENGTH]
    if (value.isalpha() or (len(value) == len("#fff") and value[0] == "#")) and colour(value):
        return "inherit" if value == "transparent" else value
    digits = _NOT_HEXADECIMAL.sub("0", value.removeprefix("#"))
    width = max(1, -(-len(digits) // 3))
    digits = digits.ljust(3 * width, "0")
    channels = [digits[k * width : (k + 1) * width][-CHANNEL_DIGITS:] for k in range(3)]
    while len(channels[0]) > 2 and all(channel[0] == "0" for channel in channels):
        channels = [channel[1:] for channel in channels]
    return "#" + "".join(channel[:2].rjust(2, "0") for channel in channels)
