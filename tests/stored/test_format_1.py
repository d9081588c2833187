"""Files and run folders of format 1, as release 0.1.0 wrote them."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from games import QUIET, mail, scale_game
from lightning import Trainer
from samples import table, text, write

import advgame
from advgame.run.config_migration import upgraded
from advgame.zero_sum import BoostingClassifier

STORED = Path(__file__).parent
EXPECTED = json.loads((STORED / "format-1/expected.json").read_text())
UNFINISHED = [name for name in EXPECTED if name.startswith("unfinished")]
FINISHED = [name for name in EXPECTED if name not in UNFINISHED]


@pytest.fixture
def stored_runs():
    shutil.copytree(STORED / "format-1", ".", dirs_exist_ok=True)


def fresh_scores(name):
    verdicts = advgame.score_files(advgame.load(name), [EXPECTED[name]["fresh"]])
    return [verdict.score for verdict in verdicts]


@pytest.mark.parametrize("name", FINISHED)
def test_a_stored_run_scores_the_same(stored_runs, name):
    model, expected = advgame.load(name), EXPECTED[name]
    np.testing.assert_allclose(fresh_scores(name), expected["scores"], atol=1e-12)
    assert model.threshold == expected["threshold"]
    assert model.feature_names == expected["feature_names"]
    assert model.training["settings"] == expected["settings"]


@pytest.mark.parametrize("name", FINISHED)
def test_a_stored_run_evaluates_the_same(stored_runs, name):
    expected = EXPECTED[name]
    report = advgame.evaluate(name, expected["fresh"])
    assert list(report["models"]) == list(expected["recalls"])
    for model, attacks in expected["recalls"].items():
        for attack, recalls in attacks.items():
            measured = report["models"][model]["attacks"][attack]["saved"]["recall"]
            if attack == "columns":  # the release tried neither gaps nor values beyond the range
                assert measured[0] == recalls[0]
                assert name == "mlp" or (np.array(measured) <= recalls).all()
            else:
                assert measured == recalls


@pytest.mark.parametrize("name", FINISHED)
def test_a_stored_model_survives_being_saved_again(stored_runs, name):
    before = advgame.load(name)
    advgame.save(before, f"{name}/model.safetensors")
    after = advgame.load(name)
    np.testing.assert_allclose(fresh_scores(name), EXPECTED[name]["scores"], atol=1e-12)
    assert (after.training, after.certificate) == (before.training, before.certificate)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_run_resumes(stored_runs, name):
    longer = ["max_steps=500"] if name in UNFINISHED else []
    outcome = advgame.train("resume=true", f"output_dir={name}", *longer)
    assert outcome.result.succeeded
    assert outcome.record["settings"] == EXPECTED[name]["settings"]
    np.testing.assert_allclose(fresh_scores(name), EXPECTED[name]["scores"], atol=0.03)


def test_a_stored_model_of_format_1_opens_whole():
    model = advgame.load(STORED / "model-1.safetensors")
    row = {"amount": None, "tries": 3, "abroad": 1, "city": "Paris", "text": "Cheap CAFÉ, now"}
    assert model.decision_function([row]) == pytest.approx(-0.2501594331474246, abs=1e-12)
    assert model.threshold == pytest.approx(0.5423720350447904, abs=1e-12)
    assert model.certificate["converged"]


@pytest.mark.parametrize("kind", ["nash", "minimax"])
def test_a_stored_checkpoint_of_format_1_resumes(kind):
    module = advgame.GameModule(scale_game(*mail(), kind=kind))
    trainer = Trainer(max_epochs=-1, **QUIET)
    trainer.fit(module, ckpt_path=STORED / f"{kind}-1.ckpt")
    unbroken = advgame.solve(scale_game(*mail(), kind=kind))
    assert module.result.status == "converged"
    assert module.result.certificate.learner_cost == pytest.approx(
        unbroken.certificate.learner_cost, rel=1e-2
    )
    assert trainer.global_step == module.result.steps["newton"] > 2


@pytest.mark.parametrize("name", UNFINISHED)
def test_an_unfinished_run_goes_on_from_its_checkpoint(stored_runs, name):
    steps_before = json.loads(Path(name, "result.json").read_text())["steps"]
    outcome = advgame.train("resume=true", f"output_dir={name}", "max_steps=0")
    assert outcome.result.steps == steps_before
    assert not Path(name, "format-1").exists()


def test_a_stored_run_whose_data_has_changed_is_tuned_again_and_loses_nothing(
    stored_runs, short_tuning
):
    name = "unfinished-tuned"
    checkpoint, tuning = (Path(name, file).read_bytes() for file in ("last.ckpt", "tuning.json"))
    shutil.copy("data/fresh-mail/spam.mbox", "data/mail/spam.mbox")
    outcome = advgame.train("resume=true", f"output_dir={name}", "max_steps=0")
    assert outcome.result.steps == {"newton": 0}
    trials = json.loads(Path(name, "tuning.json").read_text())["game"]["trials"]
    assert trials[0] != json.loads(tuning)["game"]["trials"][0]
    assert Path(name, "format-1/last.ckpt").read_bytes() == checkpoint


def test_a_key_that_format_1_ignored_does_not_stop_a_run(stored_runs):
    config = Path("mlp/config.yaml")
    config.write_text(config.read_text().replace("  hidden:", "  intercept: true\n  hidden:"))
    assert "intercept" in config.read_text()
    model = Path("mlp/model.safetensors").read_bytes()
    assert advgame.train("resume=true", "output_dir=mlp").result.succeeded
    assert Path("mlp/format-1/model.safetensors").read_bytes() == model


def test_a_run_of_format_1_keeps_its_default_attacker_beside_text():
    rng = np.random.default_rng(0)
    frame = table().assign(text=lambda t: [text(label == "fraud", rng) for label in t.label])
    write("rows.csv", frame.to_csv(index=False))
    settings = ("data.path=rows.csv", "tune=false")
    assert advgame.train(*settings).model.record.threat["columns"]
    old = upgraded({"learner": {}, "adversary": {"words": "auto"}}, begun_in=1)
    words = f"adversary.words={old['adversary']['words']}"
    assert not advgame.train(*settings, "learner=linear", words).model.record.threat["columns"]


def test_a_boosting_classifier_that_was_pickled_by_the_release_predicts():
    x, y = mail()
    fitted = BoostingClassifier(n_rounds=3).fit(x, y)
    expected = fitted.decision_function(x)
    fitted.lean_ = vars(fitted).pop("majority_sign_")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).decision_function(x), expected)


def test_resuming_keeps_a_threshold_that_was_set_by_hand(stored_runs):
    model = advgame.load("text")
    model.threshold = 7.0
    advgame.save(model, "text/model.safetensors")
    assert advgame.train("resume=true", "output_dir=text").model.threshold == 7
