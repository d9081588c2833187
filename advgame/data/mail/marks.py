"""The marks that an earlier filter has left. They give the label away, and new mail lacks them."""

import re
from itertools import cycle

from advgame.data.mail.mime import Part
from advgame.data.mail.page import POSSIBLY_HIDDEN, SHOWN, Page

_VERDICT = (
    r"(?:(?:suspected|possible|probable|probably|likely|potential|maybe|marked as)[ _-]?)?"
    r"(?:spam|junk|bulk|phishing|phish|uce)(?:[ _-]?(?:mail|suspected|low|medium|high|score))?"
    r"[\s\d.,:=/?!*%+()-]{0,20}"
)
# Such as ***SPAM***, [Spam 7.5], {Spam?} and SPAM:
_SUBJECT_TAG = re.compile(
    rf"[*\[{{(<#!+-]{{1,10}} ?{_VERDICT}[*\]}})>#!?+-]{{1,10}}:?|^\s*{_VERDICT}:", re.IGNORECASE
)
_VERDICT_WORD = re.compile(r"\b(?:spam|junk|bulk|phishing|suspected)\b", re.IGNORECASE)
_REPORT_LINES = re.compile(r"((?:^SPAM: .*\n){3,})", re.MULTILINE)  # SpamAssassin's, in the body


def unmarked_subject(subject: str) -> str:
    return _SUBJECT_TAG.sub(" ", subject)


def without_verdict_words(subject: str) -> str:
    """Take out the words that marks are made of, wherever they stand."""
    return _VERDICT_WORD.sub(" ", subject)


def plain_page(text: str) -> Page:
    """Return plain text as a page, on which a filter's report is set aside like hidden text."""
    if "SPAM: " not in text:
        return Page.of_text(text)
    pieces = _REPORT_LINES.split(text)  # ordinary text and reports take turns
    return Page(list(zip(pieces, cycle((SHOWN, POSSIBLY_HIDDEN)))))


def wrapped_original(message: Part) -> Part | None:
    """Return the message that SpamAssassin has attached to its report, if this is such a report."""
    for part in message.children:
        if part.parameter("x-spam-type") == "original" and part.children:
            return part.children[0]
    return None
