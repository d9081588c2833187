"""Run folders of format 3, as `write_runs_3.py` wrote them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from samples import message, write

import advgame
from advgame.run.store import FitStore

STORED = Path(__file__).parent / "format-3"
EXPECTED = json.loads((STORED / "expected.json").read_text())
UNFINISHED = [name for name in EXPECTED if name.startswith("unfinished")]
STOPPED = "stopped-while-tuning"
FINISHED = [name for name in EXPECTED if name not in (*UNFINISHED, STOPPED)]


@pytest.fixture(autouse=True)
def stored_runs():
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def fresh_verdicts(name):
    return list(advgame.score_files(advgame.load(name), [EXPECTED[name]["fresh"]], guarantee=True))


def assert_scores_as_stored(name, atol):
    scores = [verdict.score for verdict in fresh_verdicts(name)]
    np.testing.assert_allclose(scores, EXPECTED[name]["scores"], atol=atol)


def assert_is_as_stored(name):
    model, expected = advgame.load(name), EXPECTED[name]
    assert_scores_as_stored(name, atol=1e-9)
    guarantees = [[each.safe_edits, each.safe_pasting] for each in fresh_verdicts(name)]
    assert guarantees == expected["guarantees"]
    assert model.threshold == expected["threshold"]
    assert model.at_fpr(0.3).threshold == expected["other_threshold"]
    assert model.feature_names == expected["feature_names"]
    assert model.training["settings"] == expected["settings"]


@pytest.mark.parametrize("name", FINISHED)
def test_a_stored_model_opens_whole_and_survives_being_saved_again(name):
    assert_is_as_stored(name)
    advgame.save(advgame.load(name), f"{name}/model.safetensors")
    assert_is_as_stored(name)


@pytest.mark.parametrize("name", ["text", "actions"])
def test_a_finished_run_that_is_resumed_keeps_its_model(name):
    assert advgame.train("resume=true", f"output_dir={name}").result.succeeded
    assert_is_as_stored(name)


@pytest.mark.parametrize("name", UNFINISHED)
def test_an_unfinished_run_goes_on_from_its_checkpoint(name):
    steps_before = json.loads(Path(name, "result.json").read_text())["steps"]
    resume = ("resume=true", f"output_dir={name}")
    assert advgame.train(*resume, "max_steps=0").result.steps == steps_before
    assert advgame.train(*resume, "max_steps=500").result.succeeded
    assert_scores_as_stored(name, atol=0.03)


def test_a_run_that_was_stopped_while_tuning_takes_up_its_fits(monkeypatch):
    stored = {path.stem for path in Path(STOPPED).glob("fits/*/*")}
    read, read_fit = set(), FitStore._read

    def note_reading(store, key, *arguments):
        fit = read_fit(store, key, *arguments)
        read.update([] if fit is None else [key])
        return fit

    monkeypatch.setattr(FitStore, "_read", note_reading)
    outcome = advgame.train("resume=true", f"output_dir={STOPPED}")
    assert read == stored != set()
    assert outcome.record["settings"] == EXPECTED[STOPPED]["settings"]
    assert_scores_as_stored(STOPPED, atol=0.03)


def test_a_run_on_a_datamodule_goes_on():
    outcome = advgame.train("resume=true", "output_dir=digits", "trainer.max_epochs=2")
    assert outcome.result.steps == {"minibatches": 4}


def test_a_stored_run_keeps_its_corrections_when_it_learns_more():
    learnt = advgame.learn("corrected", ham=[write("more.eml", message("word7 word8 casino"))])
    assert learnt.n_corrections == 3
    corrected = [Path(f"data/{name}.eml").read_bytes() for name in ("spam", "ham")]
    assert learnt.model.predict(corrected).tolist() == [True, False]


def test_a_stored_correction_can_be_undone(cli):
    before = advgame.load("corrected/previous-model.safetensors")
    assert cli("learn", "corrected", "--undo")[0] == 0
    pitch = Path("data/ham.eml").read_bytes()
    assert advgame.load("corrected").decision_function(pitch) == before.decision_function(pitch)
    assert advgame.learn("corrected", ham=["data/ham.eml"]).n_corrections == 2
