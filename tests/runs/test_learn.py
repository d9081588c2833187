"""`advgame learn`."""

import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from samples import mail_folders, message, table, write

import advgame
from advgame import InputError
from advgame.data.corrections import read_corrections
from advgame.data.options import RunLog
from advgame.data.stored_texts import read_texts

NEWSLETTER = message("cheap offer word1 word2 word3 word4 word5")
PITCH = message("report review budget viagra word8 word9")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("learn")
    settings = ("tune=false", "baselines=false", "target_fpr=0.05", f"output_dir={root}/run")
    advgame.train(f"data.path={mail_folders(root / 'mail', n=120)}", *settings)
    (root / "mail").rename(root / "moved")
    return root


@pytest.fixture
def old(trained):
    shutil.copytree(trained / "run", "run")
    write("newsletter.eml", NEWSLETTER)
    write("pitch.eml", PITCH)
    return advgame.load("run")


def stored_corrections(model):
    return read_texts(Path("run/corrections.npz"), model.schema)


def test_corrections_change_the_verdicts_and_add_up(old, cli, trained):
    assert old.predict([NEWSLETTER, PITCH]).tolist() == [True, False]
    before = Path("run/model.safetensors").read_bytes()
    assert cli("learn", "run", "--ham", "newsletter.eml")[0] == 0
    assert Path("run/previous-model.safetensors").read_bytes() == before
    assert cli("learn", "run", "--spam", "pitch.eml")[0] == 0
    new = advgame.load("run")
    assert new.predict([NEWSLETTER, PITCH]).tolist() == [False, True]
    assert new.record.settings == old.record.settings
    assert new.certificate["converged"] and new.threshold != old.threshold
    spam = [path.read_bytes() for path in trained.glob("moved/Spam/*")]
    assert new.predict(spam).mean() > 0.7
    for name in ("messages.npz", "corrections.npz"):
        assert stat.S_IMODE(Path("run", name).stat().st_mode) == 0o600
    with pytest.raises(InputError, match="has corrections"):
        advgame.train("resume=true", "output_dir=run")


def test_a_correction_overrides_an_earlier_label_of_the_same_message(old, trained):
    raw = (trained / "moved/Spam/001.msg").read_bytes()
    delivered = write("a.eml", b"Received: by x\nX-Spam-Flag: YES\n" + raw)
    model = advgame.learn("run", ham=[delivered]).model
    assert model.record.rows.startswith("59 positive and 61 negative")
    assert not model.predict(raw)[0]
    model = advgame.learn("run", spam=[write("b.eml", raw)]).model
    assert model.record.rows.startswith("61 positive and 60 negative")  # the row, and its copy
    assert model.predict(raw)[0]
    assert stored_corrections(model).labels.tolist() == [True]


def test_messages_that_the_run_knows_leave_it_as_it_was(old, trained):
    with pytest.raises(InputError, match="distinct rows"):
        advgame.learn("run", spam=[trained / "moved/easy-ham-1"])
    model = advgame.learn("run", ham=[trained / "moved/easy-ham-1"]).model
    assert model.operating_points.rates == old.operating_points.rates
    np.testing.assert_allclose(model.scorer.slopes, old.scorer.slopes, atol=0.1)


def test_two_calls_at_once_lose_nothing(old):
    with ThreadPoolExecutor() as calls:
        futures = [
            calls.submit(advgame.learn, "run", ham=["newsletter.eml"]),
            calls.submit(advgame.learn, "run", spam=["pitch.eml"]),
        ]
    assert sorted(future.result().n_corrections for future in futures) == [1, 2]
    assert advgame.load("run").predict([NEWSLETTER, PITCH]).tolist() == [False, True]


def test_a_message_that_cannot_be_learnt_is_named_and_its_words_stay_private(old, cli):
    write("odd.eml", b"Subject: qwxjk\n\nzzyzx")
    code, out, _ = cli("learn", "run", "--spam", "odd.eml")
    assert (code, "Still wrong: odd.eml" in out) == (1, True)
    assert "zzyzx" not in advgame.load("run").feature_names
    assert cli("learn", "run", "--ham", "newsletter.eml")[0] == 0


def test_bad_input_changes_nothing(old):
    write("t.csv", table().to_csv())
    for spam, ham, cause in [
        ([], [], "one or more paths"),
        (["pitch.eml"], ["pitch.eml"], "as spam and as ham"),
        (["t.csv"], [], "no mail"),
        ([write("empty.eml", "")], [], "no message"),
    ]:
        with pytest.raises(InputError, match=cause):
            advgame.learn("run", spam, ham)
    assert not Path("run/corrections.npz").exists()
    write("run/messages.npz", Path("run/messages.npz").read_bytes()[:-99])
    with pytest.raises(InputError, match=r"messages\.npz is damaged"):
        advgame.learn("run", ["pitch.eml"])
    np.testing.assert_array_equal(advgame.load("run").scorer.slopes, old.scorer.slopes)


def test_a_maildirs_junk_and_sent_mail_are_not_learnt_as_its_inbox(old):
    write("Maildir/cur/1:2,S", NEWSLETTER)
    write("Maildir/.Junk/cur/2:2,S", PITCH)
    write("Maildir/.Sent/cur/3:2,S", message("word7 word8"))
    write("Maildir/maildirsize", "1000S,0C\n28 5\n")
    advgame.learn("run", ham=["Maildir"])
    assert stored_corrections(old).labels.tolist() == [False]
    advgame.learn("run", ham=["Maildir/.Junk"])  # named by itself, it is meant
    assert stored_corrections(old).labels.tolist() == [False, False]


def test_undoing_takes_back_the_model_and_the_corrections_of_one_call(old, cli):
    first = advgame.learn("run", ham=["newsletter.eml"]).model
    advgame.learn("run", spam=["pitch.eml"])
    assert cli("learn", "run", "--undo")[0] == 0
    np.testing.assert_array_equal(advgame.load("run").scorer.slopes, first.scorer.slopes)
    assert stored_corrections(old).labels.tolist() == [False]
    assert "no call of learn to undo" in cli("learn", "run", "--undo")[2]


def test_undoing_the_first_call_leaves_no_corrections(old, cli):
    advgame.learn("run", spam=["pitch.eml"])
    assert cli("learn", "run", "--undo")[0] == 0
    assert advgame.load("run").threshold == old.threshold
    assert not Path("run/corrections.npz").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_what_root_learns_belongs_to_the_runs_owner(old):
    os.chown("run/model.safetensors", 4321, 4321)
    advgame.learn("run", spam=["pitch.eml"])
    for name in ("model.safetensors", "previous-model.safetensors", "corrections.npz"):
        assert Path("run", name).stat().st_uid == 4321


def test_an_interrupted_call_changes_nothing(old, cli, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    first = advgame.learn("run", ham=["newsletter.eml"]).model
    monkeypatch.setattr("advgame.run.learn.few_threads", stop)
    assert cli("learn", "run", "--spam", "pitch.eml")[0] == 130
    assert advgame.load("run").threshold == first.threshold
    assert stored_corrections(old).labels.tolist() == [False]


@pytest.mark.parametrize(
    ("files", "spam", "ham"),
    [
        (["m/cur/1", "m/.INBOX.Junk/cur/2"], [1], [0]),
        (["m/cur/1", "m/.Work/cur/2"], [0, 1], [0, 1]),
        (["m/ham/1", "m/spam/2"], [1], [0]),
        (["m/false-negative/1", "m/marked-as-spam/2"], [0, 1], [0, 1]),
    ],
)
def test_which_folders_count_as_corrections(old, files, spam, ham):
    for file, raw in zip(files, (NEWSLETTER, PITCH), strict=True):
        write(file, raw)
    for paths, expected in (((["m"], []), spam), (([], ["m"]), ham)):
        found = read_corrections(*paths, old.schema, RunLog())
        assert sorted(found.ids) == sorted(files[k] for k in expected)
