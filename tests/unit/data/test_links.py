"""Links and senders, as a browser and a mail client make them out."""

import base64
from urllib.parse import quote

import numpy as np
import pytest
from samples import tokenise, views_of

from advgame.data.mail.message import parse_message
from advgame.data.tokenisers import TOKENISERS

TARGET = "https://evil.example/login?a=1&b=2"


def group(name, raw):
    views = parse_message(raw if isinstance(raw, bytes) else raw.encode()).views
    return {token.partition(":")[2] for token in views[0] if token.startswith(f"{name}:")}


def hosts(address, head=""):
    return group("link", f'Subject:\nContent-Type: text/html\n\n{head}<a href="{address}">go</a>')


@pytest.mark.parametrize(
    "address",
    [
        "http://bücher.example/",
        "HTTP://BÜCHER.example.:8080",
        "xn--bcher-kva.example/a",
        "bücher.example:8080/a",
        "//bücher.example",
        "http://ｂüｃｈｅｒ。example",
        "http://bü\xadcher.example",
        "http://b%C3%BCcher.example",
        " ht\ttp:\\\\bank.example@bücher.example\\@bank.example",
        "https:bücher.example",
        f"http://{'a' * 3000}@bücher.example",
    ],
    ids=lambda address: address[:40],
)
def test_a_link_has_the_browsers_host(address):
    assert hosts(address) == {".example", "xn--bcher-kva.example"}


@pytest.mark.parametrize(
    "text",
    [
        "see http://bücher.example.",
        "(HTTPS://Bücher.example/),",
        "[http://bücher.example]",
        "http://a,b@bücher.example,and",
        "ｈｔｔｐ://bü\u200bcher.example",
    ],
)
def test_so_has_one_in_plain_text(text):
    links = {token for token in tokenise(text) if token.startswith("link:")}
    assert links == {"link:.example", "link:xn--bcher-kva.example"}


@pytest.mark.parametrize(
    "host", ["[2001:db8::1]", "0x7f.1", "2130706433", "１０.0.0.1", "10.0.0.1:80"]
)
def test_an_ip_address_in_any_spelling(host):
    assert hosts(f"http://{host}/") == {"(IP address)"}


@pytest.mark.parametrize(
    "address", ["mailto:a@b.example", "#top", "/a.html", "index.html", "http://a b/", "tel:1.2"]
)
def test_other_links_have_no_host(address):
    assert hosts(address) == set()


def test_a_base_completes_relative_links_only():
    base = '<base href="https://evil.example/a/"><base href="https://other.example/">'
    assert hosts("index.html", base) == {".example", "evil.example"}
    assert hosts("http://shop.test", base) == {".test", "shop.test"}


def test_the_public_suffix_list_parts_owners():
    assert hosts("http://x.y.a.blob.core.windows.net") == {
        *(".net", ".blob.core.windows.net", "a.blob.core.windows.net", "y.a.blob.core.windows.net")
    }
    assert ".xn--55qx5d.cn" in hosts("http://shop.公司.cn")
    assert hosts("http://shop.co.uk") == {".uk", ".co.uk", "shop.co.uk"}


@pytest.mark.parametrize(
    "rest",
    [
        f"/?url={quote(TARGET, safe='')}&amp;data=05",
        f"/url?sa=t&amp;q={TARGET}",
        f"/?u={quote(quote(TARGET, safe=''), safe='')}",
        f"/?u={quote('https://second.test/?u=' + quote(TARGET, safe=''), safe='')}",
        "/v2/url?u=https-3A__evil.example_login&amp;d=Dw",
        "/v3/__https://evil.example/login__;!!abc$",
        f"/ck/a?u=a1{base64.urlsafe_b64encode(TARGET.encode()).decode().rstrip('=')}&amp;n=1",
        "/?u=aHR0cHM6Ly9ldmlsLmV4YW1wbGUv%C3%A9a",
        "/amp/s/evil.example",
        "/c/s/evil.example/login",
        "/?a=http://a.test&amp;b=http://b.test&amp;c=http://c.test&amp;q=https:evil.example",
        "/out?to=//evil.example",
        f"/#{TARGET}",
    ],
    ids=lambda rest: rest[:20],
)
def test_both_hosts_of_a_redirect_count(rest):
    assert {"wrapper.test", "evil.example"} <= hosts(f"https://wrapper.test{rest}")


@pytest.mark.parametrize(
    "mailbox",
    [
        "Pat <pat@deals.example> (help@bank.test)",
        "(<help@bank.test>) Pat <pat@deals.example>",
        "pat@deals.example (help@bank.test (Pat))",
        '"Pat <help@bank.test>" <pat@deals.example>',
        "help@bank.test <pat@DEALS.example.>",
        '"help@bank.test"@deals.example',
        "<pat@deals.example> =?utf-8?q?=3Chelp=40bank.test=3E?=",
        "pat@deals.example, Bank <help@bank.test>",
        "=?utf-8?q?Bank_<help@bank.test>?= pat@deals.example",
        "Pat :-( <pat@deals.example>",
        "Team: pat@deals.example, help@bank.test;",
        "Pat <pat@ｄｅａｌｓ.example",
        f"{'Pat ' * 1000}<pat@deals.example>",
    ],
    ids=lambda mailbox: mailbox[:40],
)
def test_the_sender_is_the_real_address(mailbox):
    domains = {name for name in group("sender", f"From: {mailbox}\n\nhi") if "." in name}
    assert domains == {".example", "deals.example"}


OURS = "Authentication-Results: mx.test; dkim=none\n"
RECEIVED = "Received: from a.test by mx.test\n"
SPF = "Received-SPF: pass (a.test)\n"
ICLOUD = "".join(
    f"Authentication-Results: {name}.icloud.com; {result}\nX-Other: 1\n"
    for name, result in (
        ("dmarc", "dmarc=fail"),
        ("dkim-verifier", "dkim=pass"),
        ("spf", "spf=pass"),
    )
)


@pytest.mark.parametrize(
    ("headers", "results"),
    [
        (OURS + RECEIVED + SPF + RECEIVED, {"dkim=none"}),
        (OURS + SPF, {"dkim=none"}),
        (RECEIVED + SPF, set()),
        (OURS + SPF + RECEIVED, {"dkim=none", "spf=pass"}),
        (SPF + RECEIVED, {"spf=pass"}),
        (OURS + RECEIVED + "Authentication-Results: mx.test; spf=pass\n", {"dkim=none"}),
        (OURS + "Authentication-Results: spf.mx.test; spf=pass\n", {"dkim=none"}),
        ("Authentication-Results: mx.test; dkim=fail; dkim=pass; dkim=fail\n", {"dkim=pass"}),
        (RECEIVED + ICLOUD + RECEIVED, {"dmarc=fail", "dkim=pass", "spf=pass"}),
    ],
)
def test_only_our_own_servers_results_count(headers, results):
    assert group("auth", f"{headers}Subject:\n\nhi") == results


THAI = "ยินดีด้วยคุณได้รับรางวัลเงินสดวันนี้ กรุณาคลิกที่นี่เพื่อรับรางวัล"


@pytest.mark.parametrize(
    ("text", "codec", "label"),
    [
        (THAI, "cp874", ""),
        ("無料ﾌﾟﾚｾﾞﾝﾄ", "iso2022_jp_ext", "iso-2022-jp"),
        ("免费€𠀀㐀奖金", "gb18030", "gb2312"),
    ],
)
def test_character_sets_as_a_client_shows_them(text, codec, label):
    raw = f"Subject:\nContent-Type: text/plain; charset={label}\n\n".encode() + text.encode(codec)
    assert views_of(raw)[0] == views_of(f"Subject:\n\n{text}")[0]


@pytest.mark.parametrize(
    "names",
    [
        "filename=a.txt; filename*=utf-8''caf%C3%A9.exe",
        "filename*0=cafe; filename=a.txt; filename*1=.exe",
    ],
)
def test_the_extended_file_name_wins(names):
    raw = f"Subject:\nContent-Type: x/y\nContent-Disposition: attachment; {names}\n\n"
    assert group("attachment", raw) == {"x/y", ".exe", "cafe"}


def test_armour_counts_for_nothing_and_joined_words_still_do():
    lines = base64.encodebytes(np.random.default_rng(0).bytes(57 * 200)).decode()
    quoted = lines.replace("\n", "\n>")
    words = views_of(f"Subject:\n\nhello\n{lines}{quoted}")[0].split()
    assert words == ["hello"]
    joined = "Claim+your+big+cash+prize+now+or+you+will+lose+it+for+ever+and+ever"
    assert tokenise(joined) == joined.lower().split("+")
    assert {"claim", "cash", "prize"} <= set(tokenise(f"{joined}/aBcDeFgH"))


def test_letters_with_hooks_are_their_own_letters():
    assert tokenise("moɳey ɗollars") == ["money", "dollars"]


def test_unclosed_fonts_are_read_and_the_last_one_still_hides():
    lines = "<font size=2>line<br><font color=red><p>" * 1500
    views = views_of(f"Subject:\nContent-Type: text/html\n\n{lines}<font color=white>agenda")
    assert views[0].split() == ["line"] * 1500 and views[1].endswith("agenda")


def test_tokeniser_2_keeps_its_links_and_senders():
    raw = (
        f"{OURS}{SPF}From: <a@deals.example> (b@x.bank.co.uk)\n\n"
        "http://a.blob.core.windows.net/?u=http://evil.example moɳey"
    )
    assert {token for token in TOKENISERS[2].views(raw.encode())[0] if ":" in token} == {
        *("auth:dkim=none", "auth:spf=pass", "sender:a", "sender:deals", "sender:example"),
        *("sender:.uk", "sender:co.uk", "sender:bank.co.uk"),
        *("link:.net", "link:windows.net", "link:core.windows.net"),
    }
    assert "mooey" in TOKENISERS[2].views(raw.encode())[0]
