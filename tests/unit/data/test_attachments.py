"""Attached files of each format, under any name, whole and damaged."""

import base64
import gzip
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from asn1crypto import cms, pem
from files import archive, docx, eml, ics, part, pdf, signed, svg, with_files, word_file, xlsx
from samples import views_of

from advgame.data.mail.attachments import extract, files, helper
from advgame.data.mail.message import parse_message
from advgame.data.text.tokens import DOCUMENT, GUESSED
from advgame.data.tokenisers import TOKENISERS

PITCH = "claim your café prize\nwithin two days, or lose it"
WORDS = "claim your cafe prize within two days or lose it"
OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(300) + "Times New Roman".encode("utf-16-le")
PNG = b"\x89PNG\r\n\x1a\n" + bytes(50)
FILES = {
    "pdf": pdf(PITCH),
    "pdf after junk": b"\0junk\n" + pdf(PITCH),
    "docx": docx(PITCH),
    "xlsx": xlsx(PITCH),
    "doc": OLE + bytes(9) + PITCH.replace("\n", "\r").encode("cp1252") + bytes(9),
    "wide doc": OLE + bytes(9) + PITCH.replace("\n", "\r").encode("utf-16-le") + bytes(9),
    "rtf": rb"{\rtf1 claim your caf\'e9 prize\par within two days, or lose it}",
    "svg": svg(PITCH),
    "ics": ics(PITCH),
    "wide ics": ics(PITCH.replace("é", "e")).decode().encode("utf-16"),
    "eml": eml(PITCH),
    "signed": signed(b"Content-Type: text/plain; charset=utf-8\r\n\r\n" + PITCH.encode()),
    "text": PITCH.encode(),
    "wide text": PITCH.encode("utf-16"),
    "html": f"<p>{PITCH}</p>".encode(),
    "pdf in eml": with_files("", part(pdf(PITCH)), head=b"From: b@example.org\n"),
}
LABELS = [("application/octet-stream", "file"), ("image/png", "a.png"), ("text/plain", "a.doc")]


def tokens(*parts, body="hello"):
    return {token for view in parse_message(with_files(body, *parts)).views for token in view}


@pytest.mark.parametrize("label", LABELS, ids=lambda label: label[0])
@pytest.mark.parametrize("name", FILES)
def test_a_file_is_a_view_under_any_type_and_takes_none_away(name, label):
    views = views_of(with_files("hello", part(FILES[name], *label)))
    assert WORDS in views and "hello" in views


def test_tokeniser_2_reads_none_of_it():
    views = TOKENISERS[2].views(with_files("hello", part(FILES["pdf"]), part(FILES["text"])))
    assert {token for view in views for token in view} == {
        *("hello", "attachment:application/octet-stream", "attachment:file")
    }


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"GIF89a" + pdf(PITCH), "a.pdf"),
        (b"\0" * 40 + docx(PITCH), "a.docx"),
        (b"\0" * 40 + PITCH.encode(), "a.txt"),
        (b"%PDF-1.4 " + PITCH.encode(), "a"),
        (svg(PITCH).replace(b"<text", b"&nbsp;<text"), "a.svg"),
        (b"{\\rtf1 x}<p>" + PITCH.encode(), "a.html"),
        (b"<svg><p>" + PITCH.encode(), "a"),
        (gzip.compress(svg(PITCH)), "a.svgz"),
        (signed(pdf(PITCH)), "a.pdf.p7m"),
        (pem.armor("PKCS7", FILES["signed"]), "a"),
        (word_file("", **{"word/chunk.html": PITCH}), "a"),
        (word_file(f"<w:t>{PITCH}</w:t>", **{f"{k}.xml": "" for k in range(1500)}), "a"),
        (b'BEGIN:VCALENDAR\rORGANIZER;CN="claim a prize or lose":x', "a"),
        (b"BEGIN:VCALENDAR\nEND:VCALENDAR\n" + PITCH.encode(), "a.txt"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_file_that_poses_as_another_is_read_all_the_same(content, name):
    assert {"claim", "prize", "lose"} <= tokens(part(content, name=name))


def test_a_signed_message_is_the_body_and_one_beside_a_body_is_no_part_of_it():
    opaque = part(FILES["signed"], "application/pkcs7-mime; smime-type=signed-data", "smime.p7m")
    assert views_of(b"Subject:\n" + opaque)[0] == WORDS
    assert "hello" in views_of(with_files("hello", opaque))


ADDRESS = "https://evil.example/login"
RELATIONSHIP = f'<R><Relationship TargetMode="External" Target="{ADDRESS}"/></R>'
FIELD = '<w:p><w:instrText>HYPERLINK "https://evil</w:instrText><w:instrText>.example/login"'
LINKS = {
    "pdf": pdf("go", annotation=f"<</Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI({ADDRESS})>>>>"),
    "docx": word_file("", **{"word/_rels/document.xml.rels": RELATIONSHIP}),
    "docx field": word_file(f"{FIELD}</w:instrText></w:p>"),
    "xlsx": xlsx("go", ADDRESS),
    "xlsx formula": xlsx(f'=HYPERLINK("{ADDRESS}", "go")'),
    "svg": f'<svg xmlns:x="x"><a x:href="{ADDRESS}"><rect/></a></svg>'.encode(),
    "ics": ics("go", f"URL:{ADDRESS}\r\n"),
    "ics html": ics("go", f'X-ALT-DESC;FMTTYPE=text/html:<a href="{ADDRESS}">go</a>\r\n'),
    "rtf": b'{\\rtf1{\\field{\\*\\fldinst{HYPERLINK "%b"}}{\\fldrslt{go}}}}' % ADDRESS.encode(),
    "form": f'<form action="{ADDRESS}"><button>go</button></form>'.encode(),
    "refresh": f'<meta http-equiv=refresh content="0; url={ADDRESS}">'.encode(),
}


@pytest.mark.parametrize("name", LINKS)
def test_a_files_links_count(name):
    assert {"link:evil.example", "path:login"} <= tokens(part(LINKS[name]))


@pytest.mark.parametrize(
    "content",
    [
        word_file(
            "<w:p><w:r><w:t>pri</w:t></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t> agenda </w:t></w:r>"
            "<w:r><w:t>ze</w:t></w:r><w:r><w:delText>gone</w:delText></w:r></w:p>"
        ),
        b'<svg><text>pri<tspan display="none"> agenda </tspan>ze</text><desc>gone</desc></svg>',
    ],
    ids=["docx", "svg"],
)
def test_hidden_text_in_a_file_has_a_view_with_it_and_one_without(content):
    assert {"prize", "pri agenda ze"} <= set(views_of(with_files("", part(content))))


ENVELOPE = b"\x30\x0b" + cms.ContentType("enveloped_data").dump()
LOCKED_ZIP = bytearray(archive({"a.txt": "a"}))
LOCKED_ZIP[LOCKED_ZIP.index(b"PK\x01\x02") + 8] |= 1
LOCKED_PDF = pdf("a").replace(b"/Root", b"/Encrypt<</Filter/Standard/V 1/R 2/O(a)/U(b)/P 0>>/Root")
UNREAD = {
    "image": [PNG, pdf("")],
    "tnef": [b"\x78\x9f\x3e\x22\x01\0"],
    "encrypted": [
        ENVELOPE,
        bytes(LOCKED_ZIP),
        LOCKED_PDF,
        OLE + "EncryptedPackage".encode("utf-16-le"),
    ],
    "script": [b"<svg><script>go()</script></svg>"],
    "other format": [archive({"a.exe": "MZ"}), bytes(range(256))],
    "damaged": [docx(PITCH)[:200], pdf(PITCH)[:60]],
}


@pytest.mark.parametrize(
    ("reason", "content"),
    [(reason, each) for reason, contents in UNREAD.items() for each in contents],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_read_is_evidence_and_costs_only_itself(reason, content):
    little_else = "unread:(little else to read)"
    assert {f"unread:{reason}", little_else} <= tokens(part(content))
    beside_a_letter = tokens(part(content), part(FILES["pdf"]), body="word " * 30)
    assert {f"unread:{reason}", "prize"} <= beside_a_letter and little_else not in beside_a_letter


def test_attached_html_past_a_limit_is_read_as_text():
    html = f"<p {' '.join(f'a{k}' for k in range(600))}>prize".encode()
    assert "prize" in tokens(part(html, "text/html", "a.html"))


@pytest.mark.parametrize("media_type", ["text/html", "text/plain"])
@pytest.mark.parametrize("word", [b"%PDF-endobj", b"PK\x03\x04", b"BEGIN:VCALENDAR"])
def test_no_first_word_takes_the_guarantee_from_attached_text(word, media_type):
    views = parse_message(with_files("", part(word + b" cash prize", media_type))).views
    assert any("prize" in view and GUESSED not in view for view in views)


@pytest.mark.parametrize("head", [b"", b"Content-Type: application/pkcs7-signature\n"])
def test_a_pdf_without_a_name_is_read(head):
    encoded = base64.encodebytes(FILES["pdf"])
    assert "prize" in tokens(head + b"Content-Transfer-Encoding: base64\n\n" + encoded)


@pytest.mark.parametrize("media_type", ["message/rfc822", "application/octet-stream"])
def test_html_past_a_limit_in_an_attached_message_is_read_too(media_type):
    raw = b"From: a@example.org\nContent-Type: text/html\n\nprize" + b"<div a=1>" * 2500
    assert {"hello", "prize"} <= tokens(part(raw, media_type))


def test_copies_of_a_file_count_once_and_many_files_starve_none():
    views = parse_message(with_files("", *[part(FILES["docx"])] * 200)).views
    assert max(view.count("prize") for view in views) == 1
    blanks = (part(pdf(*[""] * 20) + b"%d" % k) for k in range(55))
    assert "prize" in tokens(*blanks, *[part(PNG)] * 50, part(FILES["pdf"]))


def test_a_document_leaves_the_undoubted_view_of_the_body_with_attached_text():
    raw = with_files("cash", part(b"prize", "text/plain"), part(docx("notes")))
    assert any({"cash", "prize"} <= set(v) and DOCUMENT not in v for v in parse_message(raw).views)


def with_limits(monkeypatch, **limits):
    monkeypatch.setattr(files, "Allowance", partial(extract.Allowance, **limits))


@pytest.mark.parametrize(
    ("limits", "first"),
    [
        ({"pages": 40}, pdf("start", *["filler"] * 60, "end")),
        ({"characters": 50_000}, pdf("start", *["filler " * 500] * 20, "end")),
        ({"unpacked": 4e6}, docx("start" + "\n" * 300_000 + "end")),
    ],
    ids=["pages", "characters", "unpacked"],
)
def test_a_huge_file_gives_its_start_and_starves_no_other(monkeypatch, limits, first):
    with_limits(monkeypatch, **limits)
    found = tokens(part(first), part(FILES["docx"]))
    assert {"start", "prize", "unread:past a limit"} <= found and "end" not in found


def test_the_limits_hold_for_the_message_as_a_whole(monkeypatch):
    with_limits(monkeypatch, pages=10)
    found = tokens(*(part(pdf(f"word{k}")) for k in range(15)))
    assert sum(token.startswith("word") for token in found) == 10


def test_a_file_that_takes_too_long_is_stopped(monkeypatch):
    with_limits(monkeypatch, seconds=0.5)
    slow = pdf("a\n" * 1000, repeats=5000)
    assert {"prize", "unread:past a limit"} <= tokens(part(slow), part(FILES["pdf"]))


def test_a_helper_that_has_died_is_replaced_and_one_that_cannot_start_is_an_error(monkeypatch):
    process = helper._running_helper()
    process.kill()
    process.wait()
    assert "prize" in tokens(part(FILES["pdf"]))
    with pytest.raises(RuntimeError, match="does not start"):
        helper.read_apart("no_such_format", b"", extract.Allowance())


def test_messages_within_files_nest_only_so_deep():
    raw = eml("prize")
    for depth in range(1, 10):
        raw = with_files("", part(raw), head=b"From: b@example.org\n")
        found = {token for view in parse_message(raw).views for token in view}
        assert ("prize" in found, "unread:past a limit" in found) == (depth <= 8, depth > 8)


@pytest.mark.parametrize("name", FILES)
def test_no_damage_to_a_file_costs_the_message(name):
    rng = np.random.default_rng(0)
    for _ in range(25):
        content = bytearray(FILES[name])
        for place in rng.integers(len(content), size=rng.integers(1, 6)):
            content[place : place + rng.integers(8)] = rng.bytes(rng.integers(8))
        assert "hello" in views_of(with_files("hello", part(bytes(content))))


def test_other_mail_starts_no_helper_and_imports_no_library_of_a_format():
    raw = with_files("hello http://example.org", part(PNG), part(b"notes"))
    code = f"""
import sys
from advgame.data.mail.attachments import helper
from advgame.data.mail.message import parse_message
parse_message({raw!r})
assert helper._own_helper().process is None
assert not {{"pypdfium2", "icalendar", "asn1crypto", "striprtf"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
