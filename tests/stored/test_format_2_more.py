"""Run folders of format 2, as `write_more_runs_2.py` wrote them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from samples import message, write

import advgame

STORED = Path(__file__).parent / "format-2-more"
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture(autouse=True)
def stored_runs():
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def assert_is_as_stored(name):
    model, expected = advgame.load(name), EXPECTED[name]
    verdicts = list(advgame.score_files(model, [expected["fresh"]], guarantee=True))
    np.testing.assert_allclose([each.score for each in verdicts], expected["scores"], atol=1e-9)
    assert [[each.safe_edits, each.safe_pasting] for each in verdicts] == expected["guarantees"]
    assert model.threshold == expected["threshold"]
    assert model.at_fpr(0.3).threshold == expected["other_threshold"]
    assert model.feature_names == expected["feature_names"]
    assert model.training["settings"] == expected["settings"]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_opens_whole_and_survives_being_saved_again(name):
    assert_is_as_stored(name)
    advgame.save(advgame.load(name), f"{name}/model.safetensors")
    assert_is_as_stored(name)


@pytest.mark.parametrize("name", [name for name in EXPECTED if name != "layers"])
def test_a_finished_run_that_is_resumed_keeps_its_model(name):
    assert advgame.train("resume=true", f"output_dir={name}").result.succeeded
    assert_is_as_stored(name)


def test_a_run_on_a_datamodule_goes_on():
    outcome = advgame.train("resume=true", "output_dir=digits", "trainer.max_epochs=2")
    assert outcome.result.steps == {"minibatches": 4}


@pytest.mark.parametrize("name", ["passages", "own-threshold", "edited-threshold"])
def test_a_stored_run_learns_and_keeps_only_a_threshold_of_the_users(name):
    pitch = message("word1 word2 word3 lunch")
    model = advgame.learn(name, spam=[write("more.eml", pitch)]).model
    assert model.predict(pitch).all()
    assert (model.threshold == EXPECTED[name]["threshold"]) == (name != "passages")
