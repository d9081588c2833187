"""The lists of allowed and of blocked senders."""

import pytest
from samples import SPAM, mail_folders, write

import advgame
from advgame import InputError
from advgame.filter.senders import SenderLists
from advgame.serving.live_model import LiveModel

RECEIVED = "Received: from a.test (a.test [192.0.2.1]) by mx.test\n"
LMTP = (
    "Received: from mx.test by mx.test with LMTP\nReceived: by mx.test (Postfix, from userid 9)\n"
)
BOSS = "From: Boss <Boss@Firm.example>\n"


def results(text):
    return f"Authentication-Results: mx.test; {text}\n"


DMARC = results("dmarc=pass (p=none) header.from=firm.example")


@pytest.mark.parametrize(
    ("headers", "listing"),
    [
        (DMARC + RECEIVED + BOSS, "allowed"),
        (LMTP + DMARC + RECEIVED + BOSS, "allowed"),
        (results("dkim=pass header.d=mail.firm.example") + BOSS, "allowed"),
        (results("spf=pass smtp.mailfrom=a@firm.example") + BOSS, "allowed"),
        (results("dkim=pass header.i=@friends.test") + "From: a@x.friends.test\n", "allowed"),
        (BOSS, None),
        (RECEIVED + DMARC + BOSS, None),
        (results("dkim=none") + RECEIVED + DMARC + BOSS, None),
        (results("dkim=pass header.d=evil.test; dmarc=fail header.from=firm.example") + BOSS, None),
        (results("spf=pass (header.from=firm.example) smtp.mailfrom=a@evil.test") + BOSS, None),
        (results('spf=pass smtp.mailfrom="a@firm.example"@evil.test') + BOSS, None),
        (results('spf=pass smtp.mailfrom="a@firm.example\\" b"@evil.test') + BOSS, None),
        (results('spf=pass smtp.helo="a smtp.mailfrom=firm.example b"') + BOSS, None),
        (results("spf=pass smtp.mailfrom=a@b.firm.example; dmarc=fail") + BOSS, None),
        (DMARC + BOSS + "From: a@evil.test\n", None),
        (DMARC + "From: intern@firm.example\n", None),
        (DMARC + 'From: "boss@firm.example" <a@firm.example>\n', None),
        ("From: Shop <a@news.BÜCHER.example> (b@other.test)\n", "blocked"),
        ("From: a@notbücher.example\n", None),
    ],
)
def test_who_is_listed(headers, listing):
    allow = write(
        "allow", "\ufeff# Ours\r\n\r\nThe Boss <boss@firm.example>\r\n@Friends.test # all\r\n"
    )
    lists = SenderLists.read(allow, write("block", "*.bücher.example"))
    assert lists.listing(f"{headers}\nhello".encode()) == listing


def test_a_line_that_is_no_sender_is_named():
    with pytest.raises(InputError, match=r"allow, line 2: 'a\.test, b\.test' is no address"):
        SenderLists.read(write("allow", "a.test\na.test, b.test"), None)


def test_predict_and_a_running_server_follow_the_lists(cli):
    advgame.train(f"data.path={mail_folders()}", "tune=false", "baselines=false", "output_dir=run")
    write("in/1.eml", f"{DMARC}{BOSS}\n{' '.join(SPAM)}")
    write("in/2.eml", "From: a@shop.test\n\nlunch meeting")
    lists = (write("allow", "firm.example"), write("block", "shop.test"))
    out = cli("predict", "run", "in", "--allow", "allow", "--block", "block", "--explain")[1]
    assert ",ham,allowed" in out and ",spam,blocked" in out

    live = LiveModel("run", None, None, None, lists)
    write("block", "other.test")
    assert live.current().senders.blocked == {"other.test"}
    write("block", "no sender")
    assert live.current().senders.blocked == {"other.test"}
    advgame.save(advgame.load("run"), "run/model.safetensors")
    assert live.current().senders.blocked == {"other.test"}
