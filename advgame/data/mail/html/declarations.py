"""CSS declarations and their values, as far as they bear on whether text can be seen."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import tinycss2
from tinycss2.color4 import parse_color

DEFAULT_FONT_PIXELS = 16.0
SCREEN_PIXELS = 600.0  # what 100% or 100vw is taken to be
PIXELS_PER_UNIT = {
    **{"": 1.0, "px": 1.0, "pt": 4 / 3, "pc": 16.0, "in": 96.0, "cm": 37.8, "mm": 3.78, "q": 0.94},
    **dict.fromkeys(("vw", "vh", "vmin", "vmax"), SCREEN_PIXELS / 100),
    "rem": DEFAULT_FONT_PIXELS,
}
FONT_SIZES_PER_UNIT = {"em": 1.0, "ex": 0.5, "ch": 0.5}
MAX_VALUE_PARTS = 8
CACHED_STYLES = 4096

# Properties that move, cut or paint over an element in ways that are not followed here.
EFFECTS = frozenset({
    "animation", "animation-name", "clip", "clip-path", "filter", "mask", "mask-image",
    "mix-blend-mode", "offset-path", "rotate", "scale", "transform", "translate", "zoom",
})  # fmt: skip
OFFSETS = frozenset({
    "bottom", "inset", "left", "margin", "margin-block", "margin-block-start", "margin-bottom",
    "margin-inline", "margin-inline-start", "margin-left", "margin-right", "margin-top", "padding",
    "padding-left", "padding-right", "padding-top", "right", "text-indent", "top",
})  # fmt: skip
HEIGHTS = frozenset({"height", "max-height", "block-size", "max-block-size"})
WIDTHS = frozenset({"width", "max-width", "inline-size", "max-inline-size"})
WATCHED = EFFECTS | OFFSETS | HEIGHTS | WIDTHS | {
    "background", "background-image", "color", "float",
    "content-visibility", "direction", "display", "font-size",
    "letter-spacing", "line-height", "mso-hide", "opacity", "overflow", "position",
    "text-fill-color", "unicode-bidi", "visibility",
}  # fmt: skip
SYNONYMS = {
    "background-color": "background",
    "overflow-x": "overflow",
    "overflow-y": "overflow",
    "contain": "overflow",
    "font": "font-size",
}

_VENDOR_PREFIX = re.compile(r"^-[a-z]+-")
_LENGTH = re.compile(r"([-+]?(?:\d++(?:\.\d*+)?|\.\d++)(?:e[-+]?\d++)?)([a-z%]*+)")
_ENDLESS_NUMBER = re.compile(r"(\d{30})\d+")


class Declaration(NamedTuple):
    """A watched property. `parts` are the words, numbers and functions of its value."""

    name: str
    parts: tuple[str, ...]
    is_important: bool = False


NOT_DISPLAYED = Declaration("display", ("none",))


class Colour(NamedTuple):
    """Each from 0 to 1."""

    red: float
    green: float
    blue: float
    alpha: float = 1.0

    def over(self, background: "Colour", opacity: float = 1.0) -> "Colour":
        """Return what is seen where this colour is painted on an opaque one."""
        alpha = self.alpha * opacity
        channels = zip(self[:3], background[:3], strict=True)
        return Colour(*(alpha * ours + (1 - alpha) * theirs for ours, theirs in channels))

    def distance(self, other: "Colour") -> float:
        """Return the difference in brightness, or half of that in one channel if it is larger."""
        red, green, blue = (ours - theirs for ours, theirs in zip(self[:3], other[:3], strict=True))
        brightness = 0.299 * red + 0.587 * green + 0.114 * blue
        return max(abs(brightness), max(abs(red), abs(green), abs(blue)) / 2)


@lru_cache(CACHED_STYLES)
def inline_declarations(style: str) -> tuple[Declaration, ...]:
    """Return the watched declarations of a `style` attribute."""
    return watched(tinycss2.parse_blocks_contents(with_short_numbers(style)))


def with_short_numbers(css: str) -> str:
    """Python refuses to convert a number of thousands of digits."""
    return _ENDLESS_NUMBER.sub(r"\1", css)


def watched(nodes: Iterable[Any]) -> tuple[Declaration, ...]:
    """Return the watched declarations among tinycss2's nodes."""
    declarations = []
    for node in nodes:
        if node.type != "declaration":
            continue
        name = _VENDOR_PREFIX.sub("", node.lower_name)
        if SYNONYMS.get(name, name) not in WATCHED:
            continue
        tokens = [token for token in node.value if token.type not in ("whitespace", "comment")]
        parts = tuple(_spelling(token) for token in tokens[:MAX_VALUE_PARTS])
        if name == "font":
            parts = _size_in_font(parts)
        if parts:
            declarations.append(Declaration(SYNONYMS.get(name, name), parts, node.important))
    return tuple(declarations)


def pixels(part: str, font_pixels: float, whole_pixels: float = SCREEN_PIXELS) -> float | None:
    """Return a length in pixels, or None if it is no plain length. 100% is `whole_pixels`."""
    length = _LENGTH.fullmatch(part)
    if length is None:
        return None
    number = float(length[1])
    unit = length[2]
    if unit == "%":
        return number * whole_pixels / 100
    if unit in FONT_SIZES_PER_UNIT:
        return number * FONT_SIZES_PER_UNIT[unit] * font_pixels
    return number * PIXELS_PER_UNIT.get(unit, 1.0)


@lru_cache(CACHED_STYLES)
def colour(part: str) -> Colour | None:
    """Return a colour, or None if it is none, or is in a space that is not converted."""
    try:
        parsed = parse_color(part)
        if parsed is None or isinstance(parsed, str):
            return None
        channels = (*parsed.to("srgb").coordinates, parsed.alpha)
    except (NotImplementedError, ValueError, ArithmeticError):
        return None
    return Colour(*(min(max(channel or 0.0, 0.0), 1.0) for channel in channels))


def _spelling(token: Any) -> str:
    if token.type == "ident":
        return token.lower_value
    if token.type == "url":
        return "url(data)" if token.value.lower().startswith("data:") else "url()"
    return token.serialize().lower()


def _size_in_font(parts: tuple[str, ...]) -> tuple[str, ...]:
    """Pick the size from a value such as `italic 700 12px/1.5 serif`."""
    for part in parts:
        is_weight = part.isdigit() and part.strip("0") != ""
        if "(" in part or (_LENGTH.fullmatch(part) and not is_weight):
            return (part,)
    return ()
