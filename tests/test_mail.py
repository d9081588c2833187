"""Reading mail."""

import base64
import gzip

import numpy as np
import pytest
from samples import load, message, write

from advgame import InputError
from advgame.data import sources
from advgame.data.classes import class_named
from advgame.data.mail.message import parse_message
from advgame.data.text import tokenise

POSTMARK = b"From a@example.org Mon Jan  1 10:00:00 2024\n"


@pytest.mark.parametrize(
    ("name", "label"),
    [
        *[(name, True) for name in ("spam", "JUNK", ".Junk", "spam_2", "Junk E-mail", "isFraud")],
        *[(name, False) for name in ("Inbox", "easy-ham-1", "not spam", "nonspam", "HAM.mbox")],
        *[(name, None) for name in ("archive", "spamassassin", "hamburg", "spam_and_ham")],
    ],
)
def test_what_a_name_says(name, label):
    assert class_named(name) is label


def test_folders_mbox_and_maildir_are_read_together():
    body = "a film:\n\nFrom Russia with love\nYear: 1963"
    write("m/Junk.mbox.gz", gzip.compress((POSTMARK + message(body) + b"\n") * 3))
    write("m/Inbox/cur/1:2,S", POSTMARK + message("lunch\n\n") + POSTMARK + message("quoted"))
    write("m/Inbox/new/2", b"")
    write("m/Inbox/tmp/3", message("half"))
    write("m/Inbox/.Spam/cur/4", message("pills"))
    write("m/Inbox/dovecot.index", b"\0\1")
    write("m/ham/copy.json", '{"text": "Subject: x"}')
    write("m/ham/spam report.txt", "a text without headers")
    data, notes = load("m")
    assert (data.labels.sum(), (~data.labels).sum()) == (4, 3)
    assert "russia" in data.records.words.vocabulary
    assert sorted(map(len, notes.left_out.values())) == [1, 2]


def test_a_name_that_says_neither_is_an_error_until_the_user_says():
    for folder in ("spam", "ham", "archive"):
        write(f"spam corpus/{folder}/1", message(folder))
    with pytest.raises(InputError, match=r"neither.*'archive'"):
        load("spam corpus")
    assert load("spam corpus", negative="Archive")[0].labels.tolist() == [False, False, True]
    assert len(load("spam corpus", drop="archive")[0]) == 2
    assert len(load(["spam corpus/spam", "spam corpus/ham"])[0]) == 2


def test_the_subject_and_the_decoded_text_parts_make_the_words():
    raw = (
        b"Received: by x; Tue, 2 Jan 2024 12:00:00 +0200\nDate: 1 Jan 1999 00:00 +0000\n"
        b"List-Id: listword\nSubject: =?iso-8859-1?q?Gr=FC=DFe?=\n"
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\n"
        b"Content-Type: text/plain; charset=shift_jis\nContent-Transfer-Encoding: base64\n\n"
        + base64.b64encode("無料です".encode("shift_jis"))
        + b"\n--b\nContent-Type: application/pdf\n\nattached\n--b--\n"
    )
    parsed = parse_message(raw)
    assert parsed.words() == {"grüsse", "無料", "料で", "です"}
    assert np.datetime64(parsed.date) == np.datetime64("2024-01-02T10:00")
    assert parsed.size == len(raw)


def test_ascii_text_has_the_same_words_as_any_other():
    text = "".join(f"Ab{chr(k)}9c" for k in range(128))
    assert tokenise(text) | {"é"} == tokenise(f"{text} é")


def nested(depth):
    part = "Content-Type: multipart/mixed; boundary=b{0}\n\n--b{0}\n"
    return ("".join(map(part.format, range(depth))) + "\ninside\n").encode()


def test_the_limits_of_a_message():
    assert "inside" in parse_message(nested(100)).words()
    many = b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\nx\n" * 10_001
    for raw in (nested(101), nested(5000), many, bytes(sources.MAX_RECORD + 1)):
        with pytest.raises(InputError, match="limit"):
            parse_message(raw)


def test_a_file_that_unpacks_too_far_is_refused(monkeypatch):
    monkeypatch.setattr(sources, "FREE_UNPACKED", 1000)
    write("bomb.csv.gz", gzip.compress(b"a,b\n" * 1_000_000))
    with pytest.raises(InputError, match="unpacks"):
        load("bomb.csv.gz")
