"""Default runs on awkward input give no wrong result, leak nothing and lose nothing."""

import base64
import errno
import json
import mailbox
import os
import stat
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import COMMON, SPAM, mail_folders, message, result, table, text, write

import advgame

QUICK = ("tune=false", "baselines=false")


def train_on(frame, *overrides):
    write("rows.csv", frame.to_csv(index=False))
    return advgame.train("data.path=rows.csv", "output_dir=run", *QUICK, *overrides).model


def mail_run(*overrides):
    settings = ("adversary.add=[0,2]", "adversary.remove=[0,1]", "target_fpr=0.05", *QUICK)
    return advgame.train(
        f"data.path={mail_folders(n=120)}", "output_dir=run", *settings, *overrides
    )


# The saved threshold.


def with_newsletters(rng, n, first, last):
    """A third of the ham between two times uses the words of spam, and some of its own."""
    rows = []
    for time in np.linspace(0, 1, n):
        is_spam = rng.random() < 0.4
        is_news = not is_spam and first <= time <= last and rng.random() < 0.35
        kinds = ["sale", "news"] if is_news else ["sale", "scam"] if is_spam else ["work", "chat"]
        count = 25 if is_news else 6
        words = [f"{kind}{chr(97 + k)}" for kind in kinds for k in rng.integers(26, size=count)]
        words += list(rng.choice(COMMON, 8))
        day = pd.Timestamp("2024-01-01") + pd.Timedelta(days=365 * time)
        rows.append((" ".join(words), f"{day:%Y-%m-%d %H:%M}", "spam" if is_spam else "ham"))
    return pd.DataFrame(rows, columns=["text", "date", "label"])


@pytest.mark.parametrize(("first", "last"), [(0.88, 1), (0.62, 0.78)], ids=["late", "for a while"])
def test_a_new_kind_of_ham_does_not_ruin_the_threshold(first, last):
    rng = np.random.default_rng(0)
    model = train_on(with_newsletters(rng, 900, first, last), "adversary.add=[0,2]")
    fresh = with_newsletters(rng, 3000, 0.5, 1)
    is_flagged = model.predict(fresh.text)
    assert is_flagged[fresh.label == "spam"].mean() > 0.9
    assert is_flagged[fresh.label == "ham"].mean() < 0.015


def test_the_summary_says_which_model_a_figure_is_of(cli):
    code, out, _ = cli("train", f"data.path={mail_folders()}", "baselines=false", "output_dir=run")
    assert code == 0
    assert "The tested model flags" in out
    lines = {line[:13].strip(): line for line in out.splitlines()}
    assert f"threshold {result()['tested_threshold']:.4g}" in lines["Tested model"]
    assert f"threshold {result()['threshold']:.4g}" in lines["Saved model"]


def test_an_alarm_says_that_the_saved_model_catches_far_less_than_the_tested_one(cli):
    """Among the latest rows, some of the plainest fraud is labelled legitimate."""
    rng = np.random.default_rng(0)
    frame = table(800)[["date", "label"]]
    frame["risk"] = (rng.normal(size=800) + 6 * (frame.label == "fraud")).round(3)
    frame.loc[(frame.index > 600) & (frame.index % 12 == 0), "label"] = "legit"
    write("rows.csv", frame.to_csv(index=False))
    out = cli("train", "data.path=rows.csv", "learner=linear", *QUICK)[1]
    assert "the saved model catches far less than the tested one" in out.splitlines()[0]


# What a model and a report give away.

IDENTIFIERS = {
    "card": "4000-0000-99{:02}-5454",
    "pay_with": "45391488034364{:02}",
    "payee": "DE89 3704 0044 0532 0130 {:02}",
    "account_no": "A7{:02}331",
    "contact": "+44 20 7946 09{:02}",
    "caller": "(212) 555-01{:02}",
    "user": "pat{:02}@example.org",
    "origin": "192.0.2.1{:02}",
    "ship_to": "1{:02} Baker Street",
    "billing": "Flat 2, 1{:02} Elm Court, Leeds",
    "instrument": "visa 40024509698230{:02}",
    "amex": "3051 907188 242{:02}",
    "reach": "06 02 08 14 {:02}",
    "beneficiary": "ACC-00114697{:02}",
}


def test_no_level_that_names_a_person_is_stored_unless_its_column_is_listed():
    people = np.random.default_rng(0).integers(12, size=240)
    columns = {name: [form.format(k) for k in people] for name, form in IDENTIFIERS.items()}
    frame = table(240).assign(**columns, plan=[f"{12 * (1 + k % 3)} months gold" for k in people])
    frame["app_version"] = [f"3.1.0.{k % 3}" for k in people]
    frame["account_tier"] = [f"{10000 * (k % 3)}-{10000 * (k % 3 + 1)}" for k in people]
    frame.to_parquet("rows.parquet")
    model = advgame.train("data.path=rows.parquet", "data.categorical=USER", *QUICK).model
    levels = [name for name in model.feature_names if "=" in name and "(rare)" not in name]
    assert {level.partition("=")[0] for level in levels} == {
        "city",
        "plan",
        "user",
        "app_version",
        "account_tier",
    }


def test_a_password_and_a_card_that_a_reply_quotes_are_not_stored():
    secret = "zoo password hunter2xq or Xy7#kQ9z, card 4539 1488 0343 6467 or 4539148803436467"
    write("mail/easy-ham-1/a.msg", message(secret, 10))
    write("mail/easy-ham-1/b.msg", message(f"Thanks!\n> {secret}", 11))
    words = mail_run().model.feature_names
    assert {"zoo", "word12"} <= set(words)
    assert {"hunter2xq", "xy7", "kq9z", "4539", "0343", "4539148803436467"}.isdisjoint(words)


def test_files_that_show_rows_are_for_their_owner_alone():
    write("mail/Sent/1.msg", message("hello"))
    advgame.train(f"data.path={mail_folders()}", "baselines=false", "output_dir=run")
    advgame.evaluate("run", "mail", "later")
    for name in ("run/report.html", "run/report.json", "run/left_out.csv", "later/report.html"):
        assert stat.S_IMODE(Path(name).stat().st_mode) == 0o600
    assert Path("run/model.safetensors").stat().st_mode & stat.S_IROTH


def test_resuming_makes_a_report_private_that_everyone_could_read():
    advgame.train(f"data.path={mail_folders()}", "baselines=false", "output_dir=run")
    Path("run/report.html").chmod(0o644)
    Path("run/result.json").chmod(0o640)
    advgame.train("resume=true", "output_dir=run")
    assert stat.S_IMODE(Path("run/report.html").stat().st_mode) == 0o600
    assert stat.S_IMODE(Path("run/result.json").stat().st_mode) == 0o640


# Corrections.


@pytest.mark.parametrize("n_written", range(2))
def test_a_call_of_learn_that_finds_the_disk_full_changes_nothing(n_written, cli, monkeypatch):
    first = mail_run().model
    advgame.learn("run", ham=[write("a.eml", message("cheap offer word1 word2 word3"))])
    before = {file.name: file.read_bytes() for file in Path("run").glob("*model*")}
    room = iter(range(n_written))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    write("b.eml", message("report review viagra word8"))
    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", fsync)
        assert cli("learn", "run", "--spam", "b.eml")[0] == 3
    assert {file.name: file.read_bytes() for file in Path("run").glob("*model*")} == before
    assert cli("learn", "run", "--undo")[0] == 0
    assert advgame.load("run").threshold == first.threshold


def test_a_threshold_that_was_set_by_hand_outlives_resuming_and_learning(cli):
    model = mail_run().model
    model.threshold = 0.123
    advgame.save(model, "run/model.safetensors")
    assert advgame.train("resume=true", "output_dir=run").model.threshold == 0.123
    for body in ("cheap offer word1 word2 word3", "free bonus word4 word5"):
        out = cli("learn", "run", "--ham", write("a.eml", message(body)))[1]
        assert advgame.load("run").threshold == 0.123
        assert "keeps the threshold that you have set, 0.123" in out


# Guarantees.


@pytest.mark.parametrize("reach", [50, 0.7])
def test_a_row_that_reaches_a_cut_exactly_is_not_called_safe(reach):
    amounts = np.tile([100.0, 124.25, 124.35, 124.35 + reach + 60], 40)
    frame = pd.DataFrame({"amount": amounts, "label": np.tile([0, 0, 1, 1], 40)})
    rule = f"adversary.columns={{amount: {{direction: down, reach: {reach}, blank: false}}}}"
    model = train_on(frame, rule, "adversary.change=[0]", "target_fpr=0.05")
    moved = np.arange(1200, 1300) / 10
    rows = (moved + reach).round(1)
    escapes = ~model.predict(pd.DataFrame({"amount": moved}))
    safe = model.safe_edits(pd.DataFrame({"amount": rows}))
    assert 0 < escapes.sum() < len(moved)
    assert ((safe > 0) == ~escapes).all()


PITCH = " ".join(SPAM).encode()
PARTS = b"From: a@example.org\nContent-Type: multipart/mixed; boundary=b\n\n--b\n%b\n--b--\n"
ENCODED = b"From: a@example.org\nContent-Transfer-Encoding: base64\n" + base64.b64encode(PITCH)
CARRIAGE_RETURNS = b"From: a@example.org\rSubject: hello\r\r" + PITCH + b"\r"
STRAY = b"From: a@example.org\n%b\nSubject: hello\n\nagenda"
MALFORMED = {
    "carriage returns": (CARRIAGE_RETURNS, CARRIAGE_RETURNS + b"\nwrote\n"),
    "a part without headers": (PARTS % PITCH, PARTS % (b"note: " + PITCH)),
    "base64 without its blank line": (ENCODED, ENCODED + b"\n\nwrote\n"),
    "a line among the headers": (STRAY % PITCH, STRAY % (b"note: " + PITCH)),
    "no headers": (PITCH, b"Received: " + PITCH),
}


def test_a_malformed_message_gets_no_guarantee_that_one_word_breaks():
    model = mail_run().model
    for name, (raw, edited) in MALFORMED.items():
        assert model.predict([raw, edited]).tolist() == [True, False], name
        assert (model.safe_edits(raw)[0], model.safe_pasting(raw)[0]) == (0, False), name
    well_formed = [PARTS % (b"\n" + PITCH), STRAY.replace(b"agenda", PITCH) % b"odd line"]
    assert (model.safe_edits(well_formed) > 0).all()


@pytest.mark.parametrize(
    "name", ["decancer-py", "confusable-homoglyphs", "chardetng-py", "selectolax", "tinycss2"]
)
def test_a_library_that_decides_how_text_is_read_has_one_allowed_version(name):
    project = tomllib.loads((Path(advgame.__file__).parents[1] / "pyproject.toml").read_text())
    assert f"{name}=={version(name)}" in project["project"]["dependencies"]


# Labels.


def test_copies_in_a_maildirs_inbox_cast_no_doubt_on_it_and_one_misfiled_notice_takes_none_out():
    rng = np.random.default_rng(0)
    spam = [message(text(True, rng), day) for day in range(40)]
    ham = [message(text(False, rng), day) for day in range(60)]
    notices = [message("your build has passed", day) for day in range(6)]
    for place, messages in (("", ham + spam[:20] + notices), (".Junk", spam + notices[:1])):
        for k, raw in enumerate(messages):
            write(Path("Maildir", place, "cur", f"{k}.host:2,S"), raw)
    model = advgame.train("data.path=Maildir", *QUICK).model
    assert model.training["rows"].startswith("41 positive and 66 negative")


def test_ham_that_is_a_copy_of_a_spam_is_left_out_and_listed():
    rng = np.random.default_rng(0)
    spam = [message(text(True, rng), day) for day in range(40)]
    ham = [message(text(False, rng), day) for day in range(40)]
    for name, messages in (("INBOX", ham + spam[:5]), ("Junk", spam)):
        write(f"profile/{name}.msf", '// <!-- <mdb:mork:z v="1.4"/> -->')
        box = mailbox.mbox(f"profile/{name}")
        for raw in messages:
            box.add(raw)
        box.close()
    outcome = advgame.train("data.path=profile", "output_dir=run", *QUICK)
    assert outcome.model.training["rows"].startswith("40 positive and 40 negative")
    left_out = pd.read_csv("run/left_out.csv").query("reason == 'ham that is a copy of a spam'")
    assert [name[-3:] for name in left_out.id] == [f"#{number}" for number in range(41, 46)]


@pytest.mark.parametrize(
    ("folder", "holds_spam", "is_asked"),
    [
        (".Scams", False, True),
        (".Learn.Missed", False, True),
        (".Stuff", True, True),
        (".Stuff", False, False),
        (".Fraud team", False, False),
        (".Missed calls", False, False),
        (".Learn.Spanish", False, False),
    ],
)
def test_a_folder_whose_name_or_content_is_doubtful_is_asked_about(
    folder, holds_spam, is_asked, cli
):
    rng = np.random.default_rng(0)
    for place, is_spam, count in (("", False, 40), (".Junk", True, 40), (folder, holds_spam, 12)):
        for k in range(count):
            write(Path("Maildir", place, "cur", f"{k}.host:2,S"), message(text(is_spam, rng), k))
    briefly = (*QUICK, "game=nash", "adversary=scale", "threshold=0")
    code, _, err = cli("train", "data.path=Maildir", *briefly)
    assert (code, f"{folder!r} would train as legitimate" in err) == (3 * is_asked, is_asked)
    assert "'Maildir' would" not in err
    if is_asked:
        model = advgame.train("data.path=Maildir", f"data.positive=[{folder}]", *briefly).model
        assert model.training["rows"].startswith("52 positive and 40 negative")


def test_labels_that_are_doubtful_beside_the_listed_one_are_asked_about(cli):
    frame = table()
    frame.loc[[0, 3, 6], "label"] = "fraud - confirmed"
    frame.loc[[1, 4], "label"] = "pending"
    frame.loc[[2, 5], "label"] = "refunded"
    write("rows.csv", frame.to_csv(index=False))
    code, _, err = cli("train", "data.path=rows.csv", "data.positive=fraud", *QUICK)
    assert code == 3
    assert "'data.positive=[fraud,fraud - confirmed]'" in err
    assert "'data.drop=[pending]'" in err
    model = train_on(frame, "data.positive=[fraud,fraud - confirmed]", "data.drop=[pending]")
    assert model.training["rows"].startswith("40 positive and 78 negative")


# Sweeps.


def test_a_sweep_needs_no_output_dir(cli):
    arguments = ("+experiment=nash", f"data.path={mail_folders()}", "adversary.reg=5,1")
    assert cli("train", "--multirun", *arguments)[0] == 0
    results = sorted(Path("runs").glob("*/*/result.json"))
    assert [json.loads(file.read_text())["settings"]["adversary_reg"] for file in results] == [5, 1]


def test_a_sweep_in_other_processes_reports_its_error():
    command = [
        Path(sys.executable).with_name("advgame"),
        "train",
        "data.path=missing.csv",
        "seed=0",
    ]
    sweep = [
        "hydra.mode=MULTIRUN",
        "hydra/launcher=joblib",
        "hydra.launcher.n_jobs=2",
        "output_dir=s",
    ]
    ended = subprocess.run([*command, *sweep], capture_output=True, text=True)
    assert (ended.returncode, "missing.csv" in ended.stderr) == (3, True)
