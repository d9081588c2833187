"""Joins the letters of words that are s p e l t or s.p.e.l.t out."""

import re
from itertools import groupby

import regex

from advgame.data.text.characters import UNSPACED_SCRIPTS

JOINED = "\x01"  # put in front of a joined word, which may be several: "a f r e e c a r"
MIN_LETTERS = 3  # "t o" is a word only beside one that is spelt alike, or "и в" would be too
ANY_SIGN = "."  # stands for the gaps that are one sign, so that a word may mix them
SIGNS_WITHIN_WORDS = "-'’"  # as in "e-m.a.i.l". They count as such only among many other signs
MANY_SIGNS = 3
MAX_GAP = 5
ONE_LETTER_WORDS = frozenset("абвжзийікосуя")  # Russian may have three in a row: "и я в"
WORD_SIGNS = "!%$"

# Letters that each stand alone, with short gaps between them. The "s" of "it's" is none.
_CHAIN = re.compile(r"(?<![^\W_])(?<!\w['’])[^\W_](?:(?:[\W_]{1,5}|\s{6,99}+)[^\W_](?![^\W_])){2,}")
_FOREIGN_LETTER = re.compile(r"[^\0-\x7f\W]")
_AS_OUTLINE = bytes(ord("a" if chr(code).isalnum() else " ") for code in range(256))
_LONE_LETTERS = re.compile(rb" a  *+a ++a ")
_UNEVEN_SPACE = re.compile(r"\s\s|[^\S ]")  # which a client may show as one space
_GAP = re.compile(r"([\W_]+)")
# In Hindi or Korean, one character is often a word.
_SPELLABLE = regex.compile(rf"[\p{{Lu}}\p{{Ll}}\p{{Nd}}{UNSPACED_SCRIPTS}]")


def join_spelt_out(text: str) -> tuple[str, bool]:
    """Join each spelt-out word, and mark it with `JOINED`. Also say if spaces lie unevenly."""
    # A search of the outline skips to where a chain may begin, in a tenth of the time.
    in_ascii = text if text.isascii() else _FOREIGN_LETTER.sub("a", text)
    outline = f" {in_ascii} ".encode("ascii", "replace").translate(_AS_OUTLINE)
    pieces = []
    is_uneven = False
    copied = searched = 0
    while lone_letters := _LONE_LETTERS.search(outline, searched):
        searched = lone_letters.start() + 1
        if chain := _CHAIN.match(text, lone_letters.start()):
            is_uneven |= _UNEVEN_SPACE.search(chain[0]) is not None
            pieces += [text[copied : chain.start()], _joined(chain)]
            copied = searched = chain.end()
    return "".join([*pieces, text[copied:]]), is_uneven


def _joined(chain: re.Match[str]) -> str:
    pieces = _GAP.split(chain[0])
    letters = pieces[::2]
    gaps = pieces[1::2]
    words = _spelt_words(letters, gaps)
    words = [word for word in words if not _is_phrase(letters[word.start : word.stop])]
    long_words_gaps = {gaps[word.start] for word in words if len(word) >= MIN_LETTERS}
    words = [word for word in words if gaps[word.start] in long_words_gaps]
    for word in words:
        pieces[2 * word.start] = JOINED + letters[word.start]
        for gap in word[:-1]:
            pieces[2 * gap + 1] = ""
    return "".join(pieces)


def _is_phrase(letters: list[str]) -> bool:
    return len(letters) <= MIN_LETTERS and ONE_LETTER_WORDS.issuperset(map(str.lower, letters))


def _spelt_words(letters: list[str], gaps: list[str]) -> list[range]:
    """Return the runs of letters that have one kind of gap between them.

    A letter between two runs goes to the likelier one. So "a f.r.e.e" is "a free".
    """
    mixes_signs = len({gap for gap in gaps if len(gap) == 1 and gap != " "}) >= MANY_SIGNS
    kinds = [_gap_kind(letters[k], gap, letters[k + 1], mixes_signs) for k, gap in enumerate(gaps)]
    runs = []
    start = 0
    for kind, equal_gaps in groupby(kinds):
        n_gaps = len(list(equal_gaps))
        if kind is not None:
            runs.append((range(start, start + n_gaps + 1), kind))
        start += n_gaps

    is_taken = [False] * len(letters)
    words = []
    for run, _ in sorted(runs, key=lambda run_and_kind: _unlikeliness(*run_and_kind)):
        first = run.start + is_taken[run.start]
        last = run[-1] - is_taken[run[-1]]
        if first < last:
            is_taken[first] = is_taken[last] = True
            words.append(range(first, last + 1))
    return words


def _gap_kind(left: str, gap: str, right: str, mixes_signs: bool) -> str | None:
    """Return what kind of gap lies between two letters, or None if no word is spelt with it."""
    if not (_SPELLABLE.match(left) and _SPELLABLE.match(right)):
        return None
    if len(gap) > MAX_GAP or any(sign in gap for sign in WORD_SIGNS):
        return None
    if gap.isspace():
        return gap
    if left.isdigit() and right.isdigit():  # as in 1.5
        return None
    if len(gap) == 1 and (mixes_signs or gap not in SIGNS_WITHIN_WORDS):
        return ANY_SIGN
    return gap


def _unlikeliness(run: range, kind: str) -> tuple[bool, int, bool]:
    """Order runs: the long before the short, then by narrow gaps, then signs before spaces."""
    return len(run) < MIN_LETTERS, len(kind), kind.isspace()
