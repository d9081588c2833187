"""Run folders of format 2, as `write_runs_2.py` wrote them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from samples import message, write

import advgame

STORED = Path(__file__).parent / "format-2"
EXPECTED = json.loads((STORED / "expected.json").read_text())
UNFINISHED = [name for name in EXPECTED if name.startswith("unfinished")]
FINISHED = [name for name in EXPECTED if name not in UNFINISHED]
OTHER_FPR = 0.3


@pytest.fixture(autouse=True)
def stored_runs():
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def fresh_verdicts(name):
    paths = [EXPECTED[name]["fresh"]]
    return list(advgame.score_files(advgame.load(name), paths, guarantee=name != "svmlight"))


@pytest.mark.parametrize("name", FINISHED)
def test_a_stored_model_opens_whole(name):
    model, expected = advgame.load(name), EXPECTED[name]
    verdicts = fresh_verdicts(name)
    np.testing.assert_allclose([each.score for each in verdicts], expected["scores"], atol=1e-9)
    assert [[each.safe_edits, each.safe_pasting] for each in verdicts] == expected["guarantees"]
    assert model.threshold == expected["threshold"]
    assert model.at_fpr(OTHER_FPR).threshold == expected["other_threshold"]
    assert model.feature_names == expected["feature_names"]
    assert model.training["settings"] == expected["settings"]


@pytest.mark.parametrize("name", ["text", "trees", "linear-table"])
def test_a_stored_run_and_its_baselines_evaluate_the_same(name):
    report = advgame.evaluate(name, EXPECTED[name]["fresh"])
    recalls = {
        model_name: {key: attack["saved"]["recall"] for key, attack in model["attacks"].items()}
        for model_name, model in report["models"].items()
    }
    for model_name, expected in EXPECTED[name]["recalls"].items():
        assert expected.items() <= recalls[model_name].items()


@pytest.mark.parametrize("name", [name for name in EXPECTED if name != "corrected"])
def test_a_stored_run_resumes(name, short_tuning):
    longer = ["max_steps=500"] if name in UNFINISHED else []
    outcome = advgame.train("resume=true", f"output_dir={name}", *longer)
    assert outcome.result.succeeded
    assert outcome.record["settings"].items() >= EXPECTED[name]["settings"].items()
    scores = [verdict.score for verdict in fresh_verdicts(name)]
    np.testing.assert_allclose(scores, EXPECTED[name]["scores"], atol=0.03)


@pytest.mark.parametrize("name", UNFINISHED)
def test_an_unfinished_run_goes_on_from_its_checkpoint(name):
    steps_before = json.loads(Path(name, "result.json").read_text())["steps"]
    outcome = advgame.train("resume=true", f"output_dir={name}", "max_steps=0")
    assert outcome.result.steps == steps_before


def test_a_stored_run_keeps_its_corrections_when_it_learns_more():
    write("more.eml", message("word4 word5 word6 cheap"))
    learnt = advgame.learn("corrected", ham=["more.eml"])
    assert learnt.n_corrections == 2
    assert learnt.model.predict([Path("data/correction.eml").read_bytes()]).all()


def test_stored_corrections_are_older_than_any_time_to_forget_since(cli):
    advgame.learn("corrected", ham=[write("more.eml", message("word4 word5 word6 cheap"))])
    assert "so far: 1" in cli("learn", "corrected", "--forget-since", "2001-01-01")[1]


def test_only_the_latest_stored_call_can_be_undone(cli):
    shutil.copytree("corrected", "undone")
    Path("undone/previous-corrections.npz").unlink()  # as an undo of that release left a run
    assert "no call of learn to undo" in cli("learn", "undone", "--undo")[2]
    assert "so far: 1" in cli("learn", "undone", "--fold")[1]
    assert cli("learn", "corrected", "--undo")[0] == 0
    assert "so far: 0" in cli("learn", "corrected", "--fold")[1]


def test_a_run_with_the_earlier_defaults_of_trees_resumes_with_its_own_command():
    command = ("data.path=data/table.csv", "learner=trees", "tune=false", "output_dir=run")
    advgame.train(*command, "learner.bins=32", "learner.additive=false")
    assert advgame.train(*command, "resume=true").result.succeeded
    with pytest.raises(advgame.InputError, match="other settings for learner"):
        advgame.train(*command, "learner.bins=16", "resume=true")
