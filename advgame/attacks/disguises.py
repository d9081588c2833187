"""Ways to rewrite a raw text that leave it readable, and that need no access to its features."""

import base64
import html
import re
import string
from collections.abc import Callable
from dataclasses import dataclass

from advgame.data.conventions import LATEST
from advgame.data.mail.layout import MessageLayout, Reading
from advgame.data.mail.message import from_first_header, without_wrapping
from advgame.data.mail.mime import parse_mime
from advgame.data.mail.page import SHOWN
from advgame.data.sources import looks_like_mail

MATHEMATICAL_BOLD_A = 0x1D400  # then the other capitals, and then the small letters
BOLD = str.maketrans(
    string.ascii_uppercase + string.ascii_lowercase,
    "".join(chr(MATHEMATICAL_BOLD_A + k) for k in range(len(string.ascii_letters))),
)
CYRILLIC = str.maketrans("aceopxyABCEHKMOPTX", "асеорхуАВСЕНКМОРТХ")
ACCENTED = str.maketrans("aeiou", "äëïöü")
DIGITS = str.maketrans("aeio", "4310")
BOUNDARY = "=_disguised"

# A word of four letters or more, unless it is part of an address, which has to keep working.
_WORD = re.compile(r"(?<!\S)(?=\S{0,200}(?:://|www\.|@))\S+|(?<!\w)([A-Za-z]{4,})(?!\w)")


@dataclass(frozen=True)
class Letter:
    """A message as its sender would write it again. `head` has the headers that are kept."""

    head: bytes
    subject: str
    body: str

    @classmethod
    def of(cls, raw: bytes) -> "Letter":
        """Take the text that a message shows."""
        raw = without_wrapping(raw)
        raw = from_first_header(raw) if looks_like_mail(raw) else b"\n" + raw
        message = parse_mime(raw)[0]
        layout = MessageLayout(message, None, Reading(message, LATEST))
        head = b"".join(
            b"%b: %b\n" % (name.encode(), value)
            for name, values in message.headers.values.items()
            for value in values
            if name != "subject" and not name.startswith("content-")
        )
        body = "\n".join(page.text(SHOWN, faint_as=" ") for page in layout.body.rich)
        return cls(head, " ".join(layout.subject.split()), body)

    def sent_as(self, media_type: str, content: str, encoding: str = "8bit") -> bytes:
        """Return the raw message, with `content` as its body."""
        headers = (
            f"Subject: {self.subject}\nContent-Type: {media_type}; charset=utf-8\n"
            f"Content-Transfer-Encoding: {encoding}\n\n"
        )
        return self.head + (headers + content).encode(errors="replace")


@dataclass(frozen=True)
class WordDisguise:
    """Rewrites every longer word."""

    name: str
    title: str
    rewrite: Callable[[str], str]

    def on_text(self, text: str) -> str:
        return _WORD.sub(lambda match: self.rewrite(match[1]) if match[1] else match[0], text)

    def on_letter(self, letter: Letter, innocent_text: str) -> bytes:
        disguised = Letter(letter.head, self.on_text(letter.subject), self.on_text(letter.body))
        return disguised.sent_as("text/plain", disguised.body)


@dataclass(frozen=True)
class MailDisguise:
    """Sends the same words in another form. `on_letter` also takes a text for nobody to see."""

    name: str
    title: str
    on_letter: Callable[[Letter, str], bytes]


def _sloppy_base64(letter: Letter, innocent_text: str) -> bytes:
    lines = letter.body.encode(errors="replace").splitlines(keepends=True)
    padded_lines = b"\n".join(map(base64.b64encode, lines))
    return letter.sent_as("text/plain", padded_lines.decode(), encoding="Base64 (text) ")


def _broken_by_markup(letter: Letter, innocent_text: str) -> bytes:
    pieces = []
    for k, piece in enumerate(re.split(r"(?<=[A-Za-z]{2})(?=[A-Za-z]{2}\b)", letter.body)):
        pieces += [html.escape(piece), ("<!-- x -->", "<x></x>", "&shy;")[k % 3]]
    return letter.sent_as("text/html", f"<pre>{''.join(pieces)}</pre>")


def _with_hidden_text(letter: Letter, innocent_text: str) -> bytes:
    hidden = html.escape(innocent_text)
    return letter.sent_as(
        "text/html",
        f"<style>.a {{display: none}}</style><pre>{html.escape(letter.body)}</pre>"
        f"<p class=a>{hidden}</p><p style='color: #fefefe'>{hidden}</p>",
    )


def _with_other_alternative(letter: Letter, innocent_text: str) -> bytes:
    parts = {"text/plain": innocent_text, "text/html": f"<pre>{html.escape(letter.body)}</pre>"}
    content = "".join(
        f"--{BOUNDARY}\nContent-Type: {media_type}; charset=utf-8\n\n{text}\n"
        for media_type, text in parts.items()
    )
    return letter.sent_as(f'multipart/alternative; boundary="{BOUNDARY}"', content)


PLAIN = WordDisguise("none", "none: the same words as plain text", lambda word: word)
WORD_DISGUISES = (
    WordDisguise("lookalikes", "Cyrillic look-alikes", lambda word: word.translate(CYRILLIC)),
    WordDisguise("styled", "mathematical bold letters", lambda word: word.translate(BOLD)),
    WordDisguise("accents", "accents on vowels", lambda word: word.translate(ACCENTED)),
    WordDisguise("invisible", "invisible characters", "\u200b".join),
    WordDisguise("spaced", "spelt out with spaces", lambda word: f" {' '.join(word)} "),
    WordDisguise("dotted", "spelt out with dots", lambda word: f" {'.'.join(word)} "),
    WordDisguise("digits", "digits for vowels", lambda word: word.translate(DIGITS)),
    WordDisguise("misspelt", "a letter doubled", lambda word: word[:2] + word[1:]),
)
MAIL_DISGUISES = (
    MailDisguise("base64", "sloppy base64", _sloppy_base64),
    MailDisguise("markup", "tags and entities within words", _broken_by_markup),
    MailDisguise("hidden", "innocent text hidden by styles", _with_hidden_text),
    MailDisguise("alternative", "innocent text as an alternative", _with_other_alternative),
)
