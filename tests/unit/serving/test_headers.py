"""Verdicts in headers, other operating points, and `predict --passthrough`."""

import email
import io
import sys

import numpy as np
import pandas as pd
import pytest
from samples import mail_folders, message, table, write

import advgame
from advgame import InputError
from advgame.cli.main import main
from advgame.serving.headers import stamped

OURS = ["X-Spam-Flag: YES", "X-Spam-Status: Yes, score=1"]
STAMP = b"X-Spam-Flag: YES\nX-Spam-Status: Yes, score=1\n"
SPAM = message("cheap pills casino bonus free winner offer money click viagra")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp("headers")
    settings = ("tune=false", "baselines=false", "target_fpr=0.05", f"output_dir={root}/run")
    return advgame.train(f"data.path={mail_folders(root / 'mail', n=120)}", *settings).folder


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (b"To: a\n\nX-Spam-Flag: NO\n\xff", STAMP + b"To: a\n\nX-Spam-Flag: NO\n\xff"),
        (b"x-spam-flag : NO\nTo: a\nX-Spam-Status: No,\n\tx\n y\n\nb", STAMP + b"To: a\n\nb"),
        (b"X-Spam-Level: *\nTo: X-Spam-Flag: NO", STAMP + b"To: X-Spam-Flag: NO"),
        (b"From a Mon 10:00\nTo: a\n\nb", b"From a Mon 10:00\n" + STAMP + b"To: a\n\nb"),
        (b"To: a\r\nX-Spam-Flag: NO\r\n\r\nb", STAMP.replace(b"\n", b"\r\n") + b"To: a\r\n\r\nb"),
        (b"To: a\rX-Spam-Flag: NO\n\nb", STAMP + b"To: a\rForged-X-Spam-Flag: NO\n\nb"),
        (b"X-Spam-Flag: NO\rTo: a\r\rb", STAMP + b"Forged-X-Spam-Flag: NO\rTo: a\r\rb"),
        (b" indented\nTo: a\n\nb", b" indented\n" + STAMP + b"To: a\n\nb"),
        (b"", STAMP),
    ],
)
def test_only_verdicts_change(raw, expected):
    assert stamped(raw, OURS) == expected


def test_no_mix_of_line_ends_smuggles_a_verdict_in():
    pieces = [b"X-Spam-Flag:", b"X-Spam-", b"Flag:", b"NO", b"\n", b"\r", b"\r\n", b" ", b"To: a"]
    rng = np.random.default_rng(0)
    for _ in range(5000):
        raw = b"To: a" + b"".join(pieces[k] for k in rng.integers(len(pieces), size=12))
        assert email.message_from_bytes(stamped(raw, OURS)).get_all("X-Spam-Flag") == ["YES"], raw


@pytest.fixture
def passthrough(monkeypatch, capsysbinary):
    def run(raw, *arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(raw)))
        code = main(["predict", *map(str, arguments), "--passthrough"])
        return code, capsysbinary.readouterr().out

    return run


def test_passthrough_adds_the_verdict(run, passthrough):
    code, out = passthrough(b"X-Spam-Flag: NO\n" + SPAM, run, "-")
    flag, status, rest = out.split(b"\n", 2)
    assert (code, flag, rest) == (0, b"X-Spam-Flag: YES", SPAM)
    assert status.startswith(
        b"X-Spam-Status: Yes, score=%.3f" % advgame.load(run).decision_function(SPAM)[0]
    )
    assert passthrough(message("lunch meeting agenda"), run, "-", "--exit-code")[0] == 1


@pytest.mark.parametrize("arguments", [["missing"], ["--typo"], ["--fpr", "1e-9"]])
def test_no_failure_loses_a_message(run, passthrough, arguments):
    model = [] if arguments == ["missing"] else [run]
    assert passthrough(b"X-Spam-Flag: NO\n" + SPAM, *model, *arguments, "-") == (3, SPAM)


def test_a_message_above_the_limit_on_size_comes_back_whole_and_flagged(
    run, passthrough, monkeypatch
):
    monkeypatch.setattr("advgame.cli.passthrough.MAX_HELD_BYTES", 100)
    monkeypatch.setattr("advgame.data.mail.message.MAX_RECORD", 50)
    _, status, rest = passthrough(SPAM, run, "-")[1].split(b"\n", 2)
    assert status.endswith(b"ADVGAME_SPAM,ADVGAME_LIMIT_ON_SIZE") and rest == SPAM


def test_other_rates_hold_on_fresh_rows():
    rng = np.random.default_rng(1)

    def rows(n):
        label = np.arange(n) % 5 == 0
        return pd.DataFrame(rng.normal(size=(n, 2)) + label[:, None], columns=["a", "b"]).assign(
            label=label
        )

    write("t.csv", rows(5000).to_csv(index=False))
    advgame.train(
        "data.path=t.csv", "learner=linear", "tune=false", "baselines=false", "output_dir=run"
    )
    model = advgame.load("run")
    fresh = rows(100_000).query("~label")
    for rate in (0.005, 0.03, 0.2):
        assert 0.6 * rate < model.at_fpr(rate).predict(fresh).mean() < 1.3 * rate
    assert model.at_fpr(0.01).threshold == model.threshold
    assert model.at_fpr(1 / 4001).threshold > model.at_fpr(0.001).threshold
    with pytest.raises(InputError, match="lowest is 1 in 4,001"):
        model.at_fpr(1 / 4002)


def test_a_second_rate_gives_an_unsure_band(cli):
    write("t.csv", table(600).to_csv(index=False))
    model = advgame.train(
        "data.path=t.csv", "tune=false", "baselines=false", "output_dir=run"
    ).model
    rates = ("--fpr", "0.02", "--unsure-fpr", "0.3")
    output = pd.read_csv(io.StringIO(cli("predict", "run", "t.csv", *rates)[1]))
    above = sum(model.at_fpr(rate).predict(table(600)).astype(int) for rate in (0.02, 0.3))
    assert output.label.tolist() == np.array(["legit", "unsure", "fraud"])[above].tolist()
    write("one.csv", table(600)[above == 1][:1].to_csv(index=False))
    assert cli("predict", "run", "one.csv", *rates, "--exit-code")[0] == 2
    assert "must be above" in cli("predict", "run", "t.csv", "--unsure-fpr", "0.01")[2]


def test_the_body_of_a_message_with_crlf_is_left_alone():
    raw = b"To: a\r\n\r\nX-Spam-Flag: NO\r\n"
    assert stamped(raw, OURS) == STAMP.replace(b"\n", b"\r\n") + raw
