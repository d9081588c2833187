"""Reading mail."""

import base64
import gzip

import pytest
from samples import load, message, write

from advgame import InputError
from advgame.data import sources
from advgame.data.classes import class_named
from advgame.data.tokenisers import TOKENISERS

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
    data, log = load("m")
    assert data.labels.sum() == 4
    assert (~data.labels).sum() == 3
    assert "russia" in data.records.words.vocabulary
    assert log.left_out == {
        "not a mail message": ["m/Inbox/dovecot.index", "m/ham/copy.json"],
        "still being delivered": ["m/Inbox/tmp/3"],
    }


def test_a_name_that_says_neither_is_an_error_until_the_user_says():
    for folder in ("spam", "ham", "archive"):
        write(f"spam corpus/{folder}/1", message(folder))
    with pytest.raises(InputError, match=r"neither.*'archive'"):
        load("spam corpus")
    assert load("spam corpus", negative="Archive")[0].labels.tolist() == [False, False, True]
    assert len(load("spam corpus", drop="archive")[0]) == 2
    assert len(load(["spam corpus/spam", "spam corpus/ham"])[0]) == 2


def test_tokeniser_1_reads_the_subject_and_the_text_parts_with_their_markup():
    raw = (
        b"List-Id: listword\nSubject: =?iso-8859-1?q?Gr=FC=DFe?=\n"
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\n"
        b"Content-Type: text/html; charset=shift_jis\nContent-Transfer-Encoding: base64\n\n"
        + base64.b64encode("<b>無料です".encode("shift_jis"))
        + b"\n--b\nContent-Type: application/pdf\n\nattached\n--b--\n"
    )
    assert TOKENISERS[1].views(raw) == [["b", "grüsse", "です", "料で", "無料"]]


def test_a_file_that_unpacks_too_far_is_refused(monkeypatch):
    monkeypatch.setattr(sources, "ALWAYS_ALLOWED_SIZE", 1000)
    write("bomb.csv.gz", gzip.compress(b"a,b\n" * 1_000_000))
    with pytest.raises(InputError, match="unpacks"):
        load("bomb.csv.gz")
