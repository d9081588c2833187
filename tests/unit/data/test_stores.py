"""The stores of mail programs train with `data.path` alone."""

import bz2
import gzip
import lzma

import pytest
from backports import zstd
from joblib.externals.loky import get_reusable_executor
from samples import load, mail_folders, message, write

import advgame
from advgame import InputError

POSTMARK = b"From a@example.org Mon Jan  1 10:00:00 2024\n"


def mbox(*headers, postmark=POSTMARK):
    return b"".join(postmark + line + message("words") + b"\n" for line in headers)


def counts(path, **options):
    """Return the numbers of spam and of ham, and of what was left out for each reason."""
    data, log = load(path, **options)
    left_out = {reason: len(names) for reason, names in log.left_out.items()}
    left_out.pop("not a mail message", None)
    return int(data.labels.sum()), int((~data.labels).sum()), left_out


def test_a_thunderbird_profile():
    kept = b"X-Mozilla-Status: 0001\n"
    forged = b"Received: by x\nX-Mozilla-Status: 0008\n"
    mailboxes = {
        "ImapMail/mx.spam-free.test/INBOX": mbox(
            kept, b"X-Mozilla-Status: 0009\n", b"X-Mozilla-Status2: 00200000\n"
        ),
        "ImapMail/mx.spam-free.test/Work": mbox(kept),
        "ImapMail/mx.spam-free.test/[Gmail].sbd/Spam": mbox(kept, forged),
        "ImapMail/mx.spam-free.test/[Gmail].sbd/All Mail": mbox(kept, kept),
        "Mail/Local Folders/Archives.sbd/2023": mbox(kept, kept),
        "Mail/Local Folders/Junk": b"",
        "Mail/Local Folders/Sent-1": mbox(kept),
        "Mail/Local Folders/Trash.sbd/Old": mbox(kept),
    }
    for name, content in mailboxes.items():
        write(f"profile/{name}", content)
        write(f"profile/{name}.msf", "// mork")
    write("profile/prefs.js", "")
    write("profile/pkcs11.txt", "library=")
    assert counts("profile") == (
        2,
        4,
        {
            "deleted": 3,
            "sent": 1,
            "an empty mailbox": 1,
            "in All Mail, which repeats the other folders": 2,
        },
    )


def test_a_maildir_with_its_folders_and_flags():
    names = ["cur/1.bad-host:2,S", "new/2", "cur/3:2,ST", "cur/4:2,DS", ".Work.Clients/cur/5"]
    names += [f".{folder}/cur/6" for folder in ("Junk", "INBOX.Junk", "Trash", "Entw&APw-rfe")]
    for name in names:
        write(f"home/{name}", message("words"))
    assert counts("home") == (2, 3, {"deleted": 2, "a draft": 2})
    assert counts("home", positive="Trash", negative="INBOX.Junk")[:2] == (2, 4)
    assert counts("home", drop="Clients")[:2] == (2, 2)
    write("home/.spamtrap/cur/7", message("words"))
    with pytest.raises(InputError, match=r"neither.*spamtrap"):
        load("home")


def test_gmails_takeout():
    labels = [
        b"Inbox,Opened",
        b'Archived,"Bills, paid"',
        b"Spam,Unread",
        b"Trash",
        b"Sent",
        b"Chat",
    ]
    headers = [b"X-GM-THRID: 1\nX-Gmail-Labels: %b\n" % one for one in labels]
    write("Takeout/Mail/All mail Including Spam and Trash.mbox", mbox(*headers))
    assert counts("Takeout") == (1, 2, {"deleted": 1, "sent": 1, "a chat": 1})
    assert counts("Takeout", positive="Bills, paid")[:2] == (2, 1)


def test_a_sender_cannot_label_a_message():
    write("m/spam.mbox", mbox(*[b"Received: by x\nX-Gmail-Labels: Trash\n"] * 2))
    write("m/ham.mbox", mbox(*[b"Received: by x\nX-Gmail-Labels: Spam\n"] * 3))
    assert counts("m") == (2, 3, {})


def test_apple_mail():
    raw = message("words")
    mailboxes = [("INBOX", 1), ("INBOX", 3), ("Work", 0), ("Junk", 0), ("Sent Messages", 0)]
    for number, (name, flags) in enumerate(mailboxes):
        plist = b'<?xml version="1.0"?><key>flags</key>\n<integer>%d</integer>' % flags
        folder = f"V10/1BAD-07/{name}.mbox/2BAD-55/Data"
        write(f"{folder}/Messages/{number}.emlx", b"%-10d\n%b%b" % (len(raw), raw, plist))
        write(f"{folder}/Attachments/{number}/notes.txt", "an attachment")
    write("V10/MailData/Signatures/a.mailsignature", raw)
    assert counts("V10") == (1, 2, {"deleted": 1, "sent": 1})


@pytest.mark.parametrize(
    ("files", "path"),
    [
        (["m/spam/2023.mbox/mbox", "m/ham/Work.mbox/mbox"], "m"),
        (["m/Mail/Junk.sbd/2023", "m/Mail/INBOX.sbd/Fraud team"], "m"),
        (["m/Junk.mbox/mbox", "m/Work.mbox/mbox"], ["m/Junk.mbox/mbox", "m/Work.mbox/mbox"]),
        (["m/.Junk/cur/1", "m/cur/1"], ["m/.Junk/cur", "m/cur"]),
        (["m/.Junk/cur/1", "m/cur/1"], ["m/.Junk", "m"]),
        (["m/Junk/cur/1", "m/INBOX/cur/1", "m/Itens Enviados/cur/1"], "m"),
        (["m/spam/1.eml", "m/ham/bulk/1.eml"], "m"),
    ],
)
def test_the_first_file_is_spam_and_the_second_ham(files, path):
    for name in files:
        write(name, mbox(b""))
    data, _ = load(path)
    assert sorted(zip(data.ids, data.labels, strict=True)) == sorted(
        [(files[0], True), (files[1], False)]
    )


def test_the_users_sorting_overrules_gmails_labels():
    write("m/spam/2024/a.mbox", mbox(*[b"X-Gmail-Labels: Inbox\n"] * 2))
    write("m/export.mbox", mbox(*[b"X-Gmail-Labels: Inbox,Fraud alerts,Templates\n"] * 3))
    assert counts("m") == (2, 3, {})


def test_bare_postmarks_in_a_folder_called_new():
    write("new/spam.mbox", mbox(b"", b"", postmark=b"From \n"))
    write("new/ham", mbox(b"", b"", b"", postmark=b"From \r\n"))
    assert counts("new") == (2, 3, {})


@pytest.mark.parametrize("library", [gzip, bz2, lzma, zstd])
def test_dovecots_compressed_files(library):
    packed = library.compress(message("squeezed"))
    write("Maildir/cur/1,S=90:2,S", packed)
    write("Maildir/.Junk/cur/2:2,S", packed)
    write("Maildir/.Junk/cur/3:2,S", packed[:-9])
    data, log = load("Maildir")
    assert len(data) == 2
    assert "squeezed" in data.records.words.vocabulary
    assert "cannot be unpacked" in next(iter(log.left_out))


@pytest.mark.parametrize(
    ("name", "path"), [("a.pst", "a.pst"), ("spam/a.msg", "spam"), ("a.msg", "a.msg")]
)
def test_outlooks_files_get_a_remedy(name, path):
    write(name, b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0")
    with pytest.raises(InputError, match=r"save the messages as \.eml"):
        load(path)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("file,class\na/1.eml,spam\na/2.eml,ham\n3.eml,ham\n", {}),
        ("My labels\n\nLabel;Name\nSPAM;A\\1.eml\nHam;2\nham;3\n", {}),
        ("1.eml\t1\n2.eml\t0\n3.eml\t0\n", {}),
        ("spam ../m/a/1.eml\nham ../m/a/2.eml\nham ../m/b/3.eml\n", {}),
        ("1.eml spam\n2.eml ham\n3.eml not-spam\n", {}),
        ("no,file,label\n1,3.eml,ham\n2,1.eml,spam\n3,2.eml,ham\n", {}),
        ("C:\\old\\a\\1.eml,spam\nold/a/2.eml,ham\nold/b/3.eml,ham\n", {}),
        ("1,spam\n2,ham\n3,ham\n4,unsure\n", {"drop": "unsure"}),
        ("0 1.eml\n1 2.eml\n1 3.eml\n", {"positive": "0"}),
        ("id,verdict\n1,x\n2,y\n3,y\n", {"positive": "x"}),
    ],
)
def test_labels_from_a_side_file(content, options):
    for name in ("a/1.eml", "a/2.eml", "b/3.eml", "b/4.eml"):
        write(f"m/{name}", message("words"))
    write("labels", content)
    data, log = load("m", labels="labels", **options)
    assert data.labels.tolist() == [True, False, False]
    assert log.left_out["not in data.labels"] == ["m/b/4.eml"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,spam\n2,ham\n", "could be m/a/1 or m/b/1"),
        ("a/1,spam\nb/1,ham\na/1,ham\n", "two classes"),
        ("a/1,red\nb/1,blue\n", "one column of names and one of classes"),
    ],
)
def test_a_side_file_that_leaves_doubt_is_refused(content, cause):
    for name in ("a/1", "b/1"):
        write(f"m/{name}", message("words"))
    write("labels.csv", content)
    with pytest.raises(InputError, match=cause):
        load("m", labels="labels.csv")


def test_scoring_leaves_nothing_out_and_is_the_same_in_several_processes(monkeypatch):
    model = advgame.train(f"data.path={mail_folders()}", "tune=false").model
    write("mail/Trash/1.eml", b"X-Mozilla-Status: 0009\n" + message("words"))
    monkeypatch.setattr("advgame.data.mail.groups.GROUP_MESSAGES", 5)
    alone = list(advgame.score_files(model, ["mail"]))
    assert len(alone) == 61
    assert list(advgame.score_files(model, ["mail"], jobs=2)) == alone
    get_reusable_executor().shutdown()  # its workers would keep this test's folder


def test_a_postmark_that_no_header_follows_starts_no_message():
    body = "see you\n\nFrom 10:00 to 11:00\nwe are open"
    write("m/spam.mbox", POSTMARK + message(body) + b"\n" + mbox(b""))
    write("m/ham.mbox", mbox(b""))
    data = load("m")[0]
    assert (data.labels.sum(), len(data)) == (2, 3)
    assert "open" in data.records.words.vocabulary
