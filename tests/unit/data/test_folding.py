"""A text has the words that a person reads in it."""

import numpy as np
import pytest
from samples import tokenise, words_of

from advgame.data.text.lexicon import Lexicon
from advgame.data.tokenisers import TOKENISERS

PITCH = "get a free copy of the quiz"


@pytest.mark.parametrize(
    "disguised",
    [
        "gеt а frее сору оf thе quiz",
        "GΕΤ Α FRΕΕ CΟΡΥ ΟF ΤΗΕ QUΙΖ",
        "ɢᴇᴛ ᴀ ғʀᴇᴇ ᴄᴏᴘʏ ᴏғ ᴛʜᴇ ǫᴜɪᴢ",
        "𝐠𝐞𝐭 𝒶 𝔣𝔯𝔢𝔢 ｃｏｐｙ ⓞⓕ 🆃🅷🅴 🇶🇺🇮🇿",
        "gét á fréé cópý óf thé qúíz",
        "gệt a frëē çøpy of thẻ quız",
        "g\u0364et a f\u0336r\u0336e\u0336e\u0336 co\u0489py of the qu\u0e49iz",
        "g\u200bet a fr\u00adee co\u034fpy o\ufe0ff t\U000e0041he q\u3164u\x01i\u200az",
        "get a \u202eeerf\u202c copy of the quiz",
        "get a free c๐py օf тне quiz",
        "g e t  a  f r e e  c o p y  o f  t h e  q u i z",
        "g.e.t a f.r.e.e c-o-p-y of the q_u*i.z",
        "get a  f\nr\ne\ne  с о р у  of the q. u. i. z.",
        "get a fr" + "\u0301\u0323" * 500 + "ee copy of the quiz",
    ],
    ids=range(14),
)
def test_a_disguise_folds_to_the_plain_words(disguised):
    assert words_of(disguised) == PITCH.split()


@pytest.mark.parametrize(
    "text",
    [
        "она и я в саду а сор не нам ура все рады",
        "το νερό και ο οίνος του είναι κρύο",
        "कल काल किल कील कुल है न",
        "ma má mà mả mã mạ tôi gửi email cho bạn",
        "이 그 저 pc를 샀다",
        "שלום ו עולם",
    ],
    ids=["Russian", "Greek", "Hindi", "Vietnamese", "Korean", "Hebrew"],
)
def test_a_real_language_keeps_its_words(text):
    assert tokenise(text) == text.casefold().split()


def test_thai_keeps_its_tone_marks():
    assert len({tuple(tokenise(word)) for word in ("ขาว", "ข่าว", "ข้าว")}) == 3


def test_russian_keeps_its_capitals_and_loses_latin_lookalikes():
    assert tokenise("ВСЕ НА cкидкa для вac") == ["все", "на", "скидка", "для", "вас"]


def test_ordinary_short_words_are_not_joined():
    assert tokenise("It's a 1.5 or 2.0.1, e.g.") == "it s a 1 5 or 2 0 1 e g".split()  # noqa: SIM905


def test_ascii_text_has_the_same_words_as_any_other():
    text = "".join(f"Ab{chr(k)}9c" for k in range(128))
    assert [*tokenise(text), "ж"] == tokenise(f"{text} ж")


def test_inline_data_gives_no_words():
    assert tokenise(f"see data:image/png;base64,{'ab+cd/ef' * 50}== now") == [
        "see", "data", "image", "png", "now",
    ]  # fmt: skip


def test_a_link_gives_its_host_and_its_path():
    assert tokenise("http://me@a.b.Shop.example/buy/2-now?id=x")[-5:] == [
        "link:.example", "link:shop.example", "link:b.shop.example", "path:buy", "path:now",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("a f r e e c a r", ["a", "free", "car"]),
        ("ma1l m4ll fr33 onIine", ["mail", "mall", "free", "online"]),
        ("x q z j a r", []),
    ],
)
def test_a_lexicon_reads_unknown_words_as_known_ones(text, read):
    known = ["a", "car", "free", "mail", "mall", "online", "r"]
    lexicon = Lexicon({word: column for column, word in enumerate(known)})
    features = [known[j] for token in tokenise(text) for j in lexicon.features_of(token)]
    assert features == read


def test_the_order_of_the_words_is_kept_through_a_choice_of_rows():
    words = TOKENISERS[2].read(["Win, win now!", "", "now or never"])
    assert words.vocabulary.tolist() == ["!", "never", "now", "or", "win"]
    assert words.presence.toarray().tolist() == [[1, 0, 1, 0, 1], [0, 0, 0, 0, 0], [0, 1, 1, 1, 0]]
    views = words.rows(np.array([2, 1, 0])).views
    assert " ".join(words.vocabulary[views.tokens]) == "now or never win win now !"
    assert views.view_starts.tolist() == [0, 3, 3, 7]
    assert views.tokens.itemsize == 4
