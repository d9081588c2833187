"""Kinds of HTML elements, as the standard has them."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


BLOCKS = _names("""
    address article aside blockquote body button caption center dd details dialog dir div dl dt
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup html legend li listing
    main marquee menu nav ol optgroup option p plaintext pre search section select summary table
    tbody td textarea tfoot th thead tr ul xmp
""")
CELLS = _names("td th")
LINE_BREAKS = _names("br hr")
VOID = _names(
    "area base basefont bgsound br col embed frame hr img input link meta param source wbr"
)
# The parser opens these again in the next block, until their end tags come.
FORMATTING = _names("a b big code em font i nobr s small strike strong tt u")
# A start tag ends these elements, if only inline ones lie within them.
IMPLIED_ENDS = {
    "p": _names("p"),
    "li": _names("li p"),
    "dd": _names("dd dt p"),
    "dt": _names("dd dt p"),
    "td": _names("td th p"),
    "th": _names("td th p"),
    "tr": _names("tr td th p"),
    "option": _names("option"),
}
TABLE_PARTS = _names("table tbody tfoot thead tr td th caption")
# An end tag within one of these closes nothing outside it.
SCOPES = _names("applet caption marquee object select table td th template")
# Their content is text, whatever tags it seems to hold.
RAW_TEXT = _names("iframe noembed noframes script style textarea title xmp")

NEVER_TEXT = _names("script style template xml")
# Their content is for browsers that lack them, or is not laid out at all.
FALLBACKS = _names("""
    annotation annotation-xml applet audio canvas clippath datalist defs desc iframe mask metadata
    meter mphantom noembed noframes object pattern progress rp symbol title video
""")
# Whether their content shows depends on the client, on a click or on their size.
SOMETIMES_SHOWN = _names("marquee math noscript rt select svg textarea")
