"""Whether an element's text can be seen, from its declarations and its parent's look."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from advgame.data.mail.html.declarations import (
    DEFAULT_FONT_PIXELS,
    EFFECTS,
    HEIGHTS,
    NOT_DISPLAYED,
    OFFSETS,
    WIDTHS,
    Colour,
    Declaration,
    colour,
    pixels,
)
from advgame.data.mail.page import FAINT, HIDDEN, POSSIBLY_HIDDEN, PROBABLY_HIDDEN, SHOWN

# Each pair is the size below which text is hidden, and that below which it possibly is.
UNREADABLE_PIXELS = 4.5
HARDLY_READABLE_PIXELS = 7.5
UNSEEN_DISTANCE = 0.1  # between the colours of the text and of its background
HARDLY_SEEN_DISTANCE = 0.25
# An offset beyond these takes text off the screen.
FAR_BEFORE_PIXELS = -100
FAR_AFTER_PIXELS = 500
OVERLAP_PIXELS = -3  # of letter spacing
FONT_FACTORS = {"smaller": 1 / 1.2, "larger": 1.2, "inherit": 1.0, "unset": 1.0}
WITHOUT_EFFECT = ("none", "auto", "normal", "initial", "unset", "inherit", "1", "100%")
COMPUTED = ("var(", "calc(", "min(", "max(", "clamp(", "env(", "attr(", "gradient(", "url(data")
MAX_RIVALS = 12  # declarations that are each tried. Among more, any might hide the element
SIDES = ("margin", "margin-left", "margin-right", "padding", "padding-left", "padding-right")
UNKNOWN_PICTURE = Colour(0.5, 0.5, 0.5)  # on which both black and white can be read
CACHED_LOOKS = 4096

_HEXADECIMAL = re.compile("#.*|[0-9a-f]{6}|[a-f]{3}")  # some clients forgive a missing "#"

Style = dict[str, tuple[str, ...]]
"""The value that counts for each property."""


@dataclass(frozen=True)
class ComputedStyle:
    """What an element passes on to its text and its children.

    `enclosure` is the concealment that no child can undo.
    """

    enclosure: int = SHOWN
    colour: Colour = Colour(0, 0, 0)  # noqa: RUF009 (a tuple)
    background: Colour = Colour(1, 1, 1)  # noqa: RUF009
    opacity: float = 1.0
    font_pixels: float = DEFAULT_FONT_PIXELS
    is_visible: bool = True
    lines_overlap: bool = False
    is_right_to_left: bool = False

    @cached_property
    def concealment(self) -> int:
        """That of text with this look."""
        concealment = self.enclosure
        distance = self.colour.over(self.background, self.opacity).distance(self.background)
        if self.font_pixels < UNREADABLE_PIXELS:
            concealment |= HIDDEN
        elif not self.is_visible or distance < UNSEEN_DISTANCE:
            concealment |= FAINT
        elif self.font_pixels < HARDLY_READABLE_PIXELS or distance < HARDLY_SEEN_DISTANCE:
            concealment |= POSSIBLY_HIDDEN
        if self.lines_overlap:
            concealment |= POSSIBLY_HIDDEN
        return concealment

    def within(self, concealment: int) -> "ComputedStyle":
        """Return the same look, concealed in one more way."""
        return replace(self, enclosure=self.enclosure | concealment)


class BoxStyle(NamedTuple):
    """An element's look, and how it is laid out. `is_block` is None if no style says."""

    look: ComputedStyle
    is_block: bool | None = None
    is_reversed: bool = False
    is_spaced: bool = False  # there may be a gap beside it
    is_floated: bool = False
    is_row: bool = False  # its children stand side by side


@lru_cache(CACHED_LOOKS)
def styled(
    parent: ComputedStyle, certain: tuple[Declaration, ...], possible: tuple[Declaration, ...]
) -> BoxStyle:
    """Apply the declarations, of which the later `certain` ones override the earlier.

    Clients drop some declarations and honour others. So the look is in doubt if any that has lost,
    or is only `possible`, would change it.
    """
    in_order = sorted(certain, key=lambda declaration: declaration.is_important)
    style = {declaration.name: declaration.parts for declaration in in_order}
    look = _look(parent, style)
    rivals = {
        declaration
        for declaration in certain + possible
        if style.get(declaration.name) != declaration.parts
    }
    if len(rivals) > MAX_RIVALS:
        rivals = {NOT_DISPLAYED}
    rival_styles = [style | {baseline.name: baseline.parts} for baseline in rivals]
    if possible:
        rival_styles.append(
            style | {declaration.name: declaration.parts for declaration in possible}
        )
    rival_concealments = {_look(parent, baseline).concealment for baseline in rival_styles}

    if look.concealment == parent.concealment:
        if rival_concealments - {look.concealment}:  # it changes nothing, but a rival would
            look = look.within(POSSIBLY_HIDDEN)
    elif look.enclosure != parent.enclosure and parent.concealment in rival_concealments:
        look = parent.within(PROBABLY_HIDDEN)  # it is hidden, but a rival would show it
    return _box(look, style)


def _box(look: ComputedStyle, style: Style) -> BoxStyle:
    display = style["display"][0] if "display" in style else None
    is_block = None
    if display is not None:
        is_block = not display.startswith(("inline", "contents", "ruby", "none"))
    side_gaps = [pixels(part, look.font_pixels) for name in SIDES for part in style.get(name, ())]
    return BoxStyle(
        look=look,
        is_block=is_block,
        is_reversed=look.is_right_to_left and "override" in style.get("unicode-bidi", ("",))[0],
        is_spaced=any(side_gaps) or (display or "").startswith("inline-"),
        is_floated=style.get("float", ("none",))[0] != "none",
        is_row=(display or "").endswith(("flex", "grid")),
    )


def _look(parent: ComputedStyle, style: Style) -> ComputedStyle:
    font_pixels = _font_pixels(style, parent.font_pixels)
    background = parent.background
    paints = style.get("background", ()) + style.get("background-image", ())
    if any(paint.startswith("url(") for paint in paints):
        background = UNKNOWN_PICTURE
    for paint in filter(None, map(colour, paints)):
        background = paint.over(parent.background)
    [ink, *_] = style.get("text-fill-color") or style.get("color") or ("",)
    if "currentcolor" in style.get("background", ()):
        background = colour(ink) or parent.colour
    is_visible = parent.is_visible
    if style.get("visibility", ("inherit",))[0] in ("visible", "hidden", "collapse"):
        is_visible = style["visibility"][0] == "visible"
    lines_overlap = parent.lines_overlap
    if "line-height" in style:
        line_pixels = _line_pixels(style["line-height"][0], font_pixels)
        lines_overlap = line_pixels is not None and line_pixels < font_pixels / 4
    opacity = pixels(style.get("opacity", ("1",))[0], font_pixels, whole_pixels=1)
    return ComputedStyle(
        enclosure=parent.enclosure | _enclosure(style, font_pixels),
        colour=colour(ink) or parent.colour,
        background=background,
        opacity=parent.opacity * (1.0 if opacity is None else min(max(opacity, 0.0), 1.0)),
        font_pixels=font_pixels,
        is_visible=is_visible,
        lines_overlap=lines_overlap,
        is_right_to_left=style["direction"] == ("rtl",)
        if "direction" in style
        else parent.is_right_to_left,
    )


def _font_pixels(style: Style, parent_pixels: float) -> float:
    if "font-size" not in style:
        return parent_pixels
    size = style["font-size"][0]
    if size in FONT_FACTORS:
        return FONT_FACTORS[size] * parent_pixels
    length = pixels(size, parent_pixels, whole_pixels=parent_pixels)
    if length is not None:
        return length if length >= 0 else parent_pixels
    is_keyword = size.endswith(("small", "medium", "large", "initial"))
    return DEFAULT_FONT_PIXELS if is_keyword else parent_pixels


def _line_pixels(height: str, font_pixels: float) -> float | None:
    is_factor = height[-1].isdigit()
    return pixels(f"{height}em" if is_factor else height, font_pixels, whole_pixels=font_pixels)


def _enclosure(style: Style, font_pixels: float) -> int:
    """Return how an element conceals all that it holds."""
    clips = any(part not in ("visible", "none") for part in style.get("overflow", ()))
    concealment = SHOWN
    for name, parts in style.items():
        lengths = [pixels(part, font_pixels) for part in parts]
        known_lengths = [length for length in lengths if length is not None]
        concealment |= _concealment_by(name, parts, known_lengths, clips)
    return concealment


def _concealment_by(name: str, parts: tuple[str, ...], lengths: list[float], clips: bool) -> int:
    value = parts[0]
    if name == "display" and value.startswith(("none", "table-column")):
        return HIDDEN
    if name == "content-visibility" and value == "hidden":
        return HIDDEN
    if name in HEIGHTS | WIDTHS and lengths:
        is_tiny = lengths[0] < HARDLY_READABLE_PIXELS
        if is_tiny and clips:
            return PROBABLY_HIDDEN
        if clips and name in HEIGHTS:
            return POSSIBLY_HIDDEN
    if name in OFFSETS and not all(
        FAR_BEFORE_PIXELS < length < FAR_AFTER_PIXELS for length in lengths
    ):
        return PROBABLY_HIDDEN
    if name in EFFECTS and value not in WITHOUT_EFFECT:
        return PROBABLY_HIDDEN
    if name == "letter-spacing" and lengths and lengths[0] <= OVERLAP_PIXELS:
        return PROBABLY_HIDDEN
    if name == "mso-hide" or (name == "position" and value in ("absolute", "fixed")):
        return POSSIBLY_HIDDEN
    if name == "line-height" and clips and lengths == [0]:
        return PROBABLY_HIDDEN
    return POSSIBLY_HIDDEN if any(_is_not_followed(name, part) for part in parts) else SHOWN


def _is_not_followed(name: str, part: str) -> bool:
    """Whether a value is worked out by the browser, or is a colour that we cannot read."""
    if any(function in part for function in COMPUTED):
        return True
    if name not in ("color", "text-fill-color", "background") or part.startswith("url("):
        return False
    is_unread = (
        "(" in part
        or part in ("canvas", "window", "field")
        or _HEXADECIMAL.fullmatch(part) is not None
    )
    return is_unread and colour(part) is None
