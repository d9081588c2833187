"""A message's parts, headers and character sets, as mail clients read them."""

import base64
import contextlib
import random

import numpy as np
import pytest
from samples import message, views_of

from advgame import InputError
from advgame.data import sources
from advgame.data.mail.message import parse_message
from advgame.data.tokenisers import TOKENISERS

ENCODED = "ZnJlZSBtb25leSBub3c="
PLAIN = "Subject: \n\nfree money now\n"
BASE64 = f"Content-Transfer-Encoding: base64\n\n{ENCODED}\n"


def multipart(kind, *parts, boundary="b", headers="Subject:\n"):
    body = "".join(f"--{boundary}\n{part}\n" for part in parts)
    return f"{headers}Content-Type: multipart/{kind}; boundary={boundary}\n\n{body}--{boundary}--\n"


SLOPPY = {
    "trailing space": f"Content-Transfer-Encoding: base64 \n\n{ENCODED}",
    "comment": f"Content-Transfer-Encoding: (a (b)) BASE64 (text)\n\n{ENCODED}",
    "folded": f"Content-Transfer-Encoding:\n base64\n\n{ENCODED}",
    "quoted": f'Content-Transfer-Encoding: "base64";\n\n{ENCODED}',
    "padded lines": "Content-Transfer-Encoding: base64\n\nZnJlZQ==\nIG1vbmV5IA==\nbm93\n",
    "junk in base64": "Content-Transfer-Encoding: base64\n\nZn Jl*ZSBtb25le!SBub3c",
    "soft breaks": "Content-Transfer-Encoding: Quoted-Printable\n\nfr= \r\nee =6doney n=\now",
    "uuencode": "Content-Transfer-Encoding: x-uuencode\n\n"
    "begin 644 a\n.9G)E92!M;VYE>2!N;W<\n`\nend\n",
    "flowed": "Content-Type: text/plain; format=flowed; delsp=yes\n\nfr \nee money now",
    "type comment": "Content-Type: (c) text / html\n\nfr<b>ee</b> money now",
    "no type": "Content-Type: text\n\nfree money now",
    "space before colon": f"X-Note : x\n{BASE64}",
    "line without a colon": f"To: me\nno colon\n{BASE64}",
    "long header": f"Content-Transfer-Encoding:{' ' * 50_000}(x) base64\n\n{ENCODED}",
    "boundary comment": f"Content-Type: multipart/mixed; boundary=b (x)\n\n--b \n{BASE64}--b--\n",
    "boundary in sections": "Content-Type: multipart/mixed; boundary*1=c; boundary*0*=idna''%62\n"
    f"\n--bc\n{BASE64}",
    "no semicolon": f'Content-Type: multipart/mixed boundary="a;b"\n\n--a;b\n{BASE64}',
    "misspelt boundary": f"Content-Type: multipart/mixed; boundary='b'\n\n--b\n{BASE64}--b--",
    "pitch among the headers": "free money now\n\nbye",
    "no boundary": "Content-Type: multipart/mixed; boundary=b\n\nfree money now",
    "part without headers": multipart("mixed", "free money now"),
    "encoded multipart": "Content-Type: multipart/mixed; boundary=b\nContent-Transfer-Encoding: "
    "base64\n\n" + base64.b64encode(f"--b\n{BASE64}".encode()).decode(),
    "encoded message": "Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
    + base64.b64encode(BASE64.encode()).decode(),
    "two encodings": f"Content-Transfer-Encoding: 7bit\n{BASE64}",
    "huge section": f"Content-Type: text/plain; name*{'1' * 5000}=a\n\nfree money now",
    "mixed sections": "Content-Type: text/plain; name*=utf-8''a; name*0=b\n\nfree money now",
    "NUL in a charset": "Content-Type: text/plain; charset*=a%00b''x\n\nfree money now",
    "UTF-7": "Content-Type: text/plain; charset=utf-7\n\n+AGYAcgBlAGU- money now",
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", SLOPPY)
def test_a_sloppy_message_has_its_body(name, line_end):
    raw = f"X-Spam.Score: 1\nSubject:\n{SLOPPY[name]}".replace("\r\n", "\n")
    assert "free money now" in views_of(raw.replace("\n", line_end))


@pytest.mark.parametrize("name", ["huge section", "mixed sections", "NUL in a charset"])
def test_tokeniser_1_scores_what_the_standard_parser_fails_on(name):
    assert "money" in TOKENISERS[1].views(f"Subject:\n{SLOPPY[name]}".encode())[0]


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("iso-8859-8-i", "iso-8859-8", "הלוואה מיידית"),
        ("iso-8859-1", "utf-8", "скидка сегодня"),
        ("gb2312", "gbk", "發票"),
        ("ks_c_5601-1987", "cp949", "무료 대출"),
        ("iso-2022-jp", "iso-2022-jp", "無料"),
        ("KOI8-R", "koi8-r", "скидка"),
    ],
)
def test_the_body_and_a_raw_subject_are_in_the_bodys_character_set(label, codec, text):
    raw = f"Subject: {text}\nContent-Type: text/plain; charset={label}\n\n{text}".encode(codec)
    assert views_of(raw)[0] == f"{text} {text}"


def test_unlabelled_western_text_is_not_taken_for_another():
    assert (
        views_of("Subject:\n\nYou’ve won £500, déjà".encode("cp1252"))[0] == "you ve won £ 500 deja"
    )


def test_mislabelled_utf8_has_no_garbled_view():
    assert views_of("Subject:\nContent-Type: text/plain; charset=latin1\n\nschön") == ["schon"]


def test_a_stray_byte_garbles_nothing_else():
    head = b"Subject:\nContent-Type: text/plain; charset=utf-8\n\n\xff "
    assert views_of(head + "скидка".encode()) == ["скидка"]


@pytest.mark.parametrize(
    ("subject", "words"),
    [
        ("€ =?utf-8?B?ZnJlZSBtb25leQ==?=", "€ free money"),
        ("=?utf-8?Q?fr?=\n =?ISO-8859-1*en?q?ee_m=F6ney?=", "free money"),
        ("=?utf-8?Q?=D0?= =?utf-8?Q?=B6?=", "ж"),
        ("=?nothing?B?ZnJlZQ?=", "free"),
        *[(f"{tag} free", "free") for tag in ("***SPAM***", "[Spam 7.5]", "{Spam?}", "SPAM:")],
        ("Re: [Suspected Spam] free", "re free"),
        ("spam is bad", "spam is bad"),
    ],
)
def test_a_subject_reads_as_shown_and_without_a_filters_mark(subject, words):
    assert views_of(f"Subject: {subject}\n\n")[0] == words


def test_a_report_gives_way_to_the_message_that_it_wraps_and_is_still_scored():
    original = f"Content-Type: message/rfc822; x-spam-type=original\n\n{PLAIN}"
    wrapped = multipart("mixed", "\ndetection software", original)
    assert views_of(wrapped) == ["free money now", "detection software"]
    assert views_of("Subject:\n\n" + "SPAM: hits\n" * 3 + "free")[0] == "free"


def test_each_alternative_is_a_view_and_html_the_likeliest():
    html = "Content-Type: text/html\n\n"
    raw = multipart("alternative", "\none", f"{html}two", f"{html}three")
    assert views_of(multipart("mixed", raw, "\nfooter", boundary="c"))[:3] == [
        "three footer", "one footer", "two",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("kind", "unseen"),
    [
        ("mixed", "Content-Disposition: attachment\n\nham"),
        ("mixed", "Content-Type: text/x-other\n\nham"),
        ("mixed", "Content-Type: message/rfc822\n\nSubject:\n\nham"),
        ("mixed", "Content-Type: application/octet-stream; name=a.HTM\n\nh<b>am"),
        ("related", "\nham"),
    ],
)
def test_a_part_that_is_not_shown_leaves_a_view_without_any_trace_of_it(kind, unseen):
    raw = multipart(kind, "\npitch", unseen)
    assert ["pitch"] in parse_message(raw.encode()).views
    assert "ham" in views_of(raw)


def test_the_evidence_of_a_message_in_its_groups():
    headers = (
        "Authentication-Results: mx.test; spf=fail (a; dkim=pass) smtp.mailfrom=x\n"
        "Authentication-Results: mx.test; dmarc=fail\n"
        "Received: from relay.test by mx.test; Tue, 2 Jan 2024 12:00:00 +0200\n"
        "Authentication-Results: forged.test; dkim=pass; spf=pass\n"
        'From: "Pаypal" <secret@mail.shop.test>\nReply-To: b@[10.0.0.1]\nX-Mailer: Blaster 5\n'
        "Date: 1 Jan 1999 00:00 +0000\nList-Id: list\nTo: me@home.test\nX-Spam-Flag: YES\n"
    )
    link = "Content-Type: text/html\n\n<a href='HTTPS://bank.test@evil.test/log%69n'>go</a>"
    attachment = "Content-Type: application/zip; name*=utf-8''Inv%6fice.pdf.EXE\n\n"
    raw = multipart("mixed", link, attachment, headers=headers).encode()
    parsed = parse_message(raw)
    assert set(parsed.views[0]) == {
        *("go", "link:.test", "link:evil.test", "path:login", "mailer:blaster"),
        *("sender:paypal", "sender:.test", "sender:shop.test", "sender:mail.shop.test"),
        *("reply-to:(another domain)", "reply-to:(IP address)", "auth:spf=fail", "auth:dmarc=fail"),
        *("attachment:application/zip", "attachment:.exe", "attachment:invoice", "attachment:pdf"),
    }
    assert np.datetime64(parsed.date) == np.datetime64("2024-01-02T10:00")
    assert parsed.size == len(raw)


def test_an_emlx_file_is_its_message():
    raw = message("free money")
    assert views_of(b"%d     \n%b<?xml?><plist>flags</plist>" % (len(raw), raw)) == views_of(raw)


def nested(depth):
    """Return a message whose only word lies within `depth` multiparts."""
    part = "Content-Type: multipart/mixed; boundary=b{0}\n\n--b{0}\n"
    return ("".join(map(part.format, range(depth))) + "\ninside\n").encode()


@pytest.mark.parametrize("version", TOKENISERS)
def test_the_limits_of_a_message(version):
    assert TOKENISERS[version].views(nested(100)) == [["inside"]]
    too_many_parts = b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\nx\n" * 10_001
    too_large = bytes(sources.MAX_RECORD + 1)
    for raw in (nested(101), nested(5000), too_many_parts, too_large):
        with pytest.raises(InputError, match="limit"):
            TOKENISERS[version].views(raw)


STYLED = (
    "Content-Type: text/html; charset=utf-8\n\n<style>@media x{a>b.c,[d]{color:rgb(1 2 3/4%);"
    "font:1e3px/0 x;margin:calc(1px)}}</style><body link=#12 text=x><!--[if mso]>a<![endif]-->"
    "<a href=//x/y style='opacity:.5;line-height:2em'><b class=c d>frее m o n e y<img alt=é></a>"
)


def test_a_damaged_message_is_read_or_refused_in_one_line():
    rng = random.Random(0)
    seeds = [f"Subject: =?utf-8?B?w6k=?=\n{one}".encode()[:600] for one in SLOPPY.values()]
    seeds += [STYLED.encode()] * 10
    n_read = 0
    for _ in range(3000):
        raw = bytearray(rng.choice(seeds))
        for _ in range(rng.randint(1, 6)):
            start = rng.randrange(len(raw) + 1)
            donor = rng.choice([rng.randbytes(3), rng.choice(seeds)[rng.randrange(60) :]])
            raw[start : start + rng.randrange(5)] = donor[: rng.randrange(40)]
        with contextlib.suppress(InputError):
            views = parse_message(bytes(raw)).views
            assert all(token and "\n" not in token for view in views for token in view)
            n_read += 1
    assert n_read > 2900


@pytest.mark.parametrize("place", ["before", "after"])
def test_a_long_text_outside_the_parts_is_a_view(place):
    pitch = "free money now " * 30
    raw = multipart("mixed", "\nhello")
    raw = raw + pitch if place == "after" else raw.replace("\n\n", f"\n\n{pitch}\n", 1)
    assert pitch.strip() in views_of(raw)
