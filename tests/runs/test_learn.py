"""`advgame learn`."""

import gc
import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from files import with_files
from samples import HAM, SPAM, mail_folders, message, table, text, write

import advgame
from advgame import InputError
from advgame.data.corrections.messages import read_corrections
from advgame.data.corrections.store import CorrectionStore
from advgame.data.corrections.teacher import Teacher
from advgame.data.options import RunLog
from advgame.filter.decision_rule import DecisionRule
from advgame.run.learn import fold
from advgame.run.learn_history import undo_learning
from advgame.serving.telling import Telling, read_told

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
    return weights_alone()


def stored_labels():
    with closing(CorrectionStore(Path("run"))) as store:
        return [each.is_spam for each in store.corrections()]


def test_corrections_change_the_verdicts_and_add_up(old, cli, trained):
    assert old.predict([NEWSLETTER, PITCH]).tolist() == [True, False]
    before = Path("run/model.safetensors").read_bytes()
    assert cli("learn", "run", "--ham", "newsletter.eml")[0] == 0
    assert Path("run/previous-model.safetensors").read_bytes() == before
    assert cli("learn", "run", "--spam", "pitch.eml")[0] == 0
    new = advgame.load("run")
    assert new.predict([NEWSLETTER, PITCH]).tolist() == [False, True]
    alone, both = weights_alone(), [NEWSLETTER, PITCH]
    newsletter, pitch = alone.decision_function(both) - old.decision_function(both)
    assert newsletter < 0 < pitch
    assert new.record.settings == old.record.settings
    assert new.certificate["converged"] and new.threshold != old.threshold
    spam = [path.read_bytes() for path in trained.glob("moved/Spam/*")]
    assert new.predict(spam).mean() > 0.7
    for name in ("messages.npz", "corrections.sqlite"):
        assert stat.S_IMODE(Path("run", name).stat().st_mode) == 0o600
    with pytest.raises(InputError, match="has corrections"):
        advgame.train("resume=true", "output_dir=run")


def test_a_correction_overrides_an_earlier_label_of_the_same_message(old, trained):
    raw = (trained / "moved/Spam/001.msg").read_bytes()
    delivered = write("a.eml", b"Received: by x\nX-Spam-Flag: YES\n" + raw)
    model = advgame.learn("run", ham=[delivered]).model
    assert model.record.rows.startswith("59 positive and 61 negative")
    assert not model.predict(raw)[0] and not model.safe_pasting(raw)[0]
    model = advgame.learn("run", spam=[write("b.eml", raw)]).model
    assert model.record.rows.endswith("60 negative rows, from 2024-01-01 to 2024-04-29")
    assert model.predict(raw)[0]
    assert stored_labels() == [True]


def test_messages_that_the_run_knows_leave_it_as_it_was(old, trained):
    with pytest.raises(InputError, match="distinct rows"):
        advgame.learn("run", spam=[trained / "moved/easy-ham-1"])
    model = advgame.learn("run", ham=[trained / "moved/easy-ham-1"]).model
    assert model.record.rows == old.record.rows
    np.testing.assert_allclose(model.scorer.slopes, old.scorer.slopes, atol=0.1)


def test_two_calls_at_once_lose_nothing(old):
    with ThreadPoolExecutor() as calls:
        futures = [
            calls.submit(advgame.learn, "run", ham=["newsletter.eml"]),
            calls.submit(advgame.learn, "run", spam=["pitch.eml"]),
        ]
    assert sorted(future.result().n_corrections for future in futures) == [1, 2]
    assert advgame.load("run").predict([NEWSLETTER, PITCH]).tolist() == [False, True]


def test_a_spam_of_unknown_words_is_flagged_and_its_words_stay_out_of_the_model(old, cli):
    write("odd.eml", b"Subject: qwxjk\n\nzzyzx")
    assert cli("learn", "run", "--spam", "odd.eml")[0] == 0
    assert "spam,campaign" in cli("predict", "run", "odd.eml", "--explain")[1]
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
    assert stored_labels() == []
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
    assert stored_labels() == [False]
    advgame.learn("run", ham=["Maildir/.Junk"])  # named by itself, it is meant
    assert stored_labels() == [False, False]


def test_undoing_takes_back_the_model_and_the_corrections_of_one_call(old, cli):
    first = advgame.learn("run", ham=["newsletter.eml"]).model
    advgame.learn("run", spam=["pitch.eml"])
    assert cli("learn", "run", "--undo")[0] == 0
    np.testing.assert_array_equal(advgame.load("run").scorer.slopes, first.scorer.slopes)
    assert stored_labels() == [False]
    assert cli("learn", "run", "--undo")[0] == 0 and stored_labels() == []
    assert advgame.load("run").predict(NEWSLETTER)[0]
    assert "no call of learn to undo" in cli("learn", "run", "--undo")[2]


def test_undoing_the_first_call_leaves_no_corrections(old, cli):
    advgame.learn("run", spam=["pitch.eml"])
    assert cli("learn", "run", "--undo")[0] == 0
    assert advgame.load("run").threshold == old.threshold
    assert stored_labels() == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_what_root_learns_belongs_to_the_runs_owner(old):
    os.chown("run/model.safetensors", 4321, 4321)
    advgame.learn("run", spam=["pitch.eml"])
    for name in ("model.safetensors", "previous-model.safetensors", "corrections.sqlite"):
        assert Path("run", name).stat().st_uid == 4321


def test_an_interrupted_call_changes_nothing(old, cli, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    first = advgame.learn("run", ham=["newsletter.eml"]).model
    monkeypatch.setattr("advgame.run.refit.few_threads", stop)
    assert cli("learn", "run", "--spam", "pitch.eml")[0] == 130
    assert advgame.load("run").threshold == first.threshold
    assert stored_labels() == [False]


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
        assert sorted(found) == sorted(files[k] for k in expected)


PARCEL = "your parcel is held at the depot: settle the customs duty, or the courier returns it {}"


def weights_alone():
    return replace(advgame.load("run"), campaigns=None)


def test_a_campaign_is_flagged_also_with_words_added_until_it_is_forgotten(old, cli):
    padded = message(f"{' '.join(HAM * 5)} {PARCEL.format('tomorrow')}")
    assert not old.predict(padded)[0]
    advgame.learn("run", spam=[write("parcel.eml", message(PARCEL.format("tonight")))])
    assert advgame.load("run").at_fpr(0.03).predict([padded, message("your report")]).tolist() == [
        1,
        0,
    ]
    assert cli("learn", "run", "--forget", "parcel.eml")[0] == 0
    assert not advgame.load("run").predict(padded)[0] and stored_labels() == []
    assert "no correction of" in cli("learn", "run", "--forget", "parcel.eml")[2]


def test_a_legitimate_message_takes_itself_out_of_a_campaign(old):
    quoting = message(f"{' '.join(HAM)} {PARCEL.format('soon')}")
    advgame.learn("run", spam=[write("parcel.eml", message(PARCEL.format("tonight")))])
    model = advgame.learn("run", ham=[write("quoting.eml", quoting)]).model
    assert model.predict([quoting, Path("parcel.eml").read_bytes()]).tolist() == [False, True]


def test_a_forwarded_spam_is_learnt_as_if_it_had_come_by_itself(old):
    attached = b"Content-Type: message/rfc822\n\n" + PITCH
    write("forward.eml", with_files("lunch", attached, head=b"From: robin@corp.test\n"))
    forwarded = advgame.learn("run", spam=["forward.eml"]).model
    undo_learning("run")
    direct = advgame.learn("run", spam=["pitch.eml"]).model
    assert forwarded.feature_names == direct.feature_names
    np.testing.assert_array_equal(forwarded.scorer.slopes, direct.scorer.slopes)


def test_one_short_spam_turns_no_common_word(old):
    advgame.learn("run", spam=[write("short.eml", b"Subject: Re:\n\nlunch")])
    before, after = (
        m.scorer.slopes[m.feature_names.index("lunch")] for m in (old, weights_alone())
    )
    assert after == pytest.approx(before, rel=0.05) and before < 0


def test_corrections_that_make_the_model_worse_are_refused(old, cli):
    rng = np.random.default_rng(1)
    for k in range(80):
        write(f"wrong/{k}.eml", message(text(True, rng)))
    code, out, _ = cli("learn", "run", "--ham", "wrong")
    assert code == 1 and "Nothing is changed" in out and "would catch" in out
    assert stored_labels() == [] and advgame.load("run").threshold == old.threshold


def test_a_few_corrections_to_a_large_run_keep_its_thresholds(old, monkeypatch):
    monkeypatch.setattr("advgame.run.learn.SMALL_RUN", 0)
    first = advgame.learn("run", spam=["pitch.eml"]).model
    assert first.operating_points == old.operating_points
    assert weights_alone().decision_function(PITCH) > old.decision_function(PITCH)
    more = [write(f"{k}.eml", message(f"offer word{k}")) for k in range(2)]
    assert advgame.learn("run", ham=more).model.threshold != old.threshold


def test_the_oldest_corrections_age_out(old, monkeypatch):
    monkeypatch.setattr("advgame.data.corrections.store.MAX_PER_CLASS", 2)
    spam = [write(f"{k}.eml", message(f"cheap word{k}")) for k in range(3)]
    assert advgame.learn("run", spam=spam, ham=["newsletter.eml"]).shortfall is None
    with closing(CorrectionStore(Path("run"))) as store:
        kept = [each.message.views[0][-1] for each in store.corrections()]
    assert kept == ["word1", "word2", "word5"]


def test_a_run_begins_in_an_empty_folder(cli):
    mail_folders(n=220)
    code, _, err = cli("learn", "runs/new", "--spam", "mail/Spam")
    assert code == 3 and "no run runs/new" in err
    Path("runs/new").mkdir(parents=True)
    assert "100 more legitimate" in cli("learn", "runs/new", "--spam", "mail/Spam")[1]
    assert "first model" in cli("learn", "runs/new", "--ham", "mail/easy-ham-1")[1]
    assert cli("learn", "runs/new", "--ham", write("a.eml", NEWSLETTER))[0] == 0
    fresh = [message(" ".join(words)) for words in (SPAM, HAM)]
    assert advgame.load("runs/new").predict(fresh).tolist() == [True, False]


def told(raw, is_spam):
    return read_told(raw, DecisionRule(None), is_spam)


def test_a_campaign_widens_again_when_its_ham_is_taken_back(old):
    server = Telling(Path("run"), None)
    spam, quoting, padded = (
        message(f"{PARCEL.format('tonight')} {more}") for more in ("", "lunch", " ".join(HAM))
    )
    server.learn(told(spam, True))
    for take_back in (server.forget, server.learn):
        server.learn(told(quoting, False))
        assert not advgame.load("run").predict(padded)[0]
        take_back(told(quoting, True))
        server.forget(told(quoting, True))
        assert advgame.load("run").predict(padded)[0]


def test_a_report_outlives_a_call_that_had_the_same_message(old):
    Teacher(Path("run")).add([told(PITCH, True)], call=1)
    assert not Telling(Path("run"), None).learn(told(PITCH, True))
    undo_learning("run")
    assert stored_labels() == [True]


def test_neither_a_moved_message_nor_a_bounce_teaches_its_attachment(old):
    own = message(PARCEL.format("tonight"))
    outer = with_files("cheap offer", b"Content-Type: message/rfc822\n\n" + own)
    assert told(outer, True).key == told(outer, False).key != told(own, True).key
    write("bounce.eml", outer.replace(b"multipart/mixed", b"multipart/report"))
    [bounce] = read_corrections(["bounce.eml"], [], old.schema, RunLog(quiet=True)).values()
    assert "offer" in bounce.message.views[0]


def test_reports_since_a_time_are_taken_back(old, cli):
    server = Telling(Path("run"), None)
    server.learn(told(PITCH, True))
    since = datetime.now().isoformat()
    server.learn(told(NEWSLETTER, False))
    assert cli("learn", "run", "--forget-since", since)[0] == 0
    assert stored_labels() == [True]
    assert "no correction since" in cli("learn", "run", "--forget-since", since)[2]


def test_a_folder_in_which_a_server_has_learnt_nothing_can_be_trained_into():
    Path("run").mkdir()
    Telling(Path("run"), None)
    advgame.train(f"data.path={mail_folders()}", "tune=false", "baselines=false", "output_dir=run")
    assert advgame.load("run").predict(message(" ".join(SPAM)))[0]


def test_a_report_that_all_other_mail_contradicts_flags_only_its_near_copies(old, monkeypatch):
    monkeypatch.setattr("advgame.data.corrections.campaigns.ENOUGH_HAM", 0)
    rare = [f"rare{letter}{other}" for letter in "abcd" for other in "abcde"]
    reported, padded, related = (
        message(" ".join([*HAM, *words])) for words in (rare, [*rare, "more"], rare[:15])
    )
    Teacher(Path("run")).add(old.noting_mistakes([told(reported, True)]))
    assert advgame.load("run").predict([padded, related]).tolist() == [True, True]
    assert fold("run").model.predict([padded, related]).tolist() == [True, False]


def test_an_undo_after_forgetting_takes_back_no_earlier_call(old, cli):
    advgame.learn("run", spam=["pitch.eml"], ham=["newsletter.eml"])
    assert cli("learn", "run", "--forget", "pitch.eml")[0] == 0
    assert "forgetting is final" in cli("learn", "run", "--undo")[2]
    assert stored_labels() == [False]


@pytest.mark.parametrize("action", [["--undo"], ["--forget", "mail/Spam"]])
def test_a_run_that_began_empty_loses_its_model_with_its_corrections(cli, action):
    mail_folders(n=220)
    Path("run").mkdir()
    both = ("learn", "run", "--spam", "mail/Spam", "--ham", "mail/easy-ham-1")
    assert "first model" in cli(*both)[1]
    assert cli("learn", "run", "--ham", "mail/Spam")[0] != 0  # a wrong label takes no model away
    assert advgame.load("run").predict(message(" ".join(SPAM)))[0]
    code, out, _ = cli("learn", "run", *action)
    assert code == 0 and "needs 100 more spams" in out
    assert not Path("run/model.safetensors").exists()
    assert "first model" in cli(*both)[1]


@pytest.mark.parametrize("has_writer", [False, True])
def test_corrections_count_for_someone_who_may_only_read_them(old, monkeypatch, has_writer):
    parcel = message(f"{' '.join(HAM)} {PARCEL.format('tonight')}")
    monkeypatch.setattr(os, "access", lambda path, mode: mode == os.R_OK and Path(path).exists())
    model = advgame.load("run")
    assert not model.predict(parcel)[0]
    teacher = Teacher(Path("run"))
    teacher.add([told(parcel, True)])
    if not has_writer:
        del teacher
        gc.collect()
    files = sorted(Path("run").iterdir())
    assert (Path("run/corrections.sqlite-wal") in files) == has_writer
    assert model.predict(parcel)[0]
    assert sorted(Path("run").iterdir()) == files


def test_a_report_of_the_other_class_is_new(old):
    server = Telling(Path("run"), None)
    assert [server.learn(told(PITCH, label)) for label in (True, False, False)] == [1, 1, 0]
    assert stored_labels() == [False]


def test_learning_leaves_every_rate_supported():
    quick = ("tune=false", "baselines=false", "target_fpr=0.05", "output_dir=run")
    old = advgame.train(f"data.path={mail_folders(n=200)}", *quick).model
    new = advgame.learn("run", ham=[write("newsletter.eml", NEWSLETTER)]).model
    assert new.operating_points.n_validated >= old.operating_points.n_validated == 70


def test_a_report_holds_at_every_rate_before_it_is_folded_in(old):
    server = Telling(Path("run"), None)
    server.learn(told(NEWSLETTER, False))
    server.learn(told(PITCH, True))
    model = advgame.load("run")
    ham, spam = model.decision_function([NEWSLETTER, PITCH])
    thresholds = model.operating_points.thresholds
    assert min(thresholds) < model.threshold - 1  # so that the model's own threshold will not do
    assert ham < min(thresholds) and spam > max(thresholds)
