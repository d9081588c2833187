"""What a run hands to calibration, and what it records of it."""

from types import SimpleNamespace

import numpy as np
from samples import SPAM, encoder_of, mail_folders, message, table, write

import advgame
from advgame.filter.calibration import Calibration, Scores
from advgame.filter.members.linear import LinearScorer
from advgame.filter.members.passage import BestPassage
from advgame.filter.operating_points import OperatingPoints
from advgame.run import calibrate

QUICK = ("tune=false", "baselines=false", "target_fpr=0.1")


def test_the_held_out_recall_counts_what_any_member_catches():
    members = [LinearScorer(encoder_of(0), {}, offset=offset) for offset in (0, 1)]
    held_out = Scores(np.zeros((2, 0)), np.array([[3, 0, 0, 0], [0, 1.5, 1, 0]]))
    assert calibrate._recall(Calibration(members, 2, OperatingPoints(), []), held_out) == 0.5


def test_a_member_that_a_fold_lacks_flags_none_of_its_rows():
    linear, passage = (kind(encoder_of(0), {}) for kind in (LinearScorer, BestPassage))
    own = Scores(np.array([1.0, 2]), np.array([3.0]))
    fold = SimpleNamespace(negatives=own.legitimate, positives=own.positives, scores=lambda _: own)
    scores = calibrate._stand_in_scores([linear, passage], [linear], fold)
    assert scores.legitimate.tolist() == [[1, 2], [-np.inf, -np.inf]]
    assert scores.positives.tolist() == [[3], [-np.inf]]


def test_a_given_threshold_keeps_the_plain_member_and_warns_of_no_rate(caplog):
    model = advgame.fit(table(), "label", "tune=false", "threshold=0", "plain_share=0.3")
    assert [member.kind for member in model.members] == ["trees", "plain trees"]
    assert model.threshold == 0 and "too few legitimate rows" not in caplog.text


def test_the_folds_of_tuning_give_other_rates_beside_a_given_threshold(short_tuning):
    model = advgame.fit(table(), "label", "threshold=0", "plain_share=0")
    assert model.threshold == 0 != model.at_fpr(0.1).threshold


def test_the_model_records_its_costs():
    model = advgame.fit(table(), "label", *QUICK, "costs=balanced")
    assert model.record.costs != advgame.fit(table(), "label", *QUICK).record.costs


def test_a_period_that_is_scored_again_keeps_all_its_rows(monkeypatch):
    plain = advgame.fit(table(), "label", *QUICK)
    monkeypatch.setattr(calibrate, "outlying_folds", lambda *_: [0, 1])
    again = advgame.fit(table(), "label", *QUICK)
    assert again.operating_points.n_validated == plain.operating_points.n_validated
    assert again.operating_points != plain.operating_points


def test_wrong_corrections_do_not_count_as_seen_rows(monkeypatch):
    advgame.train(f"data.path={mail_folders(n=120)}", *QUICK, "output_dir=run")
    counts, original = [], calibrate.calibrate

    def counting(members, held_out, seen, target_fpr):
        counts.append(seen.legitimate.shape[1])
        return original(members, held_out, seen, target_fpr)

    monkeypatch.setattr(calibrate, "calibrate", counting)
    advgame.learn("run", ham=[write("wrong.eml", message(" ".join(SPAM)))])
    assert counts == [60]


def test_leaving_a_number_out_gains_nothing_against_a_linear_filter():
    rules = {"columns": {"amount": {"direction": "down", "reach": 1}}}
    model = advgame.fit(table(), "label", *QUICK, "learner=linear", adversary=rules)
    rows = table()[:10]
    assert (
        model.decision_function(rows.assign(amount=np.nan)) >= model.decision_function(rows)
    ).all()
