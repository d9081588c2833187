"""What must hold of every method, and of every kind of member that one trains."""

from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from samples import HAM, SPAM, table
from torch import nn

import advgame
from advgame.data.encoder import EncodedRows
from advgame.data.given import GivenRows
from advgame.data.options import RunLog
from advgame.data.sharding import Readers
from advgame.filter import guarantee
from advgame.filter.members.registry import MEMBERS
from advgame.filter.rows import read_rows
from advgame.methods.baselines.lineup import BASELINES, baseline_methods
from advgame.methods.threats.registry import threat_of
from advgame.run.calibrate import calibrate_fit
from advgame.run.config import Config, validate
from advgame.run.in_memory import InMemoryInputs
from advgame.run.overrides import configure
from advgame.run.prepare import prepare
from advgame.run.store import FitStore
from advgame.system.workers import Workers
from advgame.training.processes import Processes

WORDS = SPAM[:4] + HAM[:4]
RNG = np.random.default_rng(0)
IS_SPAM = np.arange(120) % 2 == 0
TEXTS = [
    " ".join(RNG.choice(WORDS, 5, p=np.repeat([0.19, 0.06][:: 2 * s - 1], 4)))
    for s in IS_SPAM.astype(int)
]
TABLE = table().drop(columns=["id", "date"])
SMALL_ATTACK = ("adversary.add=[0,1]", "adversary.remove=[0,1]")
RULES = "adversary.columns={abroad: down, city: both}"
SHORT = "trainer.max_epochs=2"
GAMES = {
    "budget": ("text", *SMALL_ATTACK),
    "priced": ("text", "adversary=edit"),
    "priced and plain": ("text", "adversary=edit", "plain_share=0.5"),
    "minibatches": ("text", "learner=mlp", SHORT, *SMALL_ATTACK),
    "layers": ("text", SHORT, *SMALL_ATTACK),
    "boosted": ("table", RULES),
    "additive": ("table", RULES, "learner.additive=true"),
    "linear table": ("table", RULES, "learner=linear"),
}
METHODS = [*GAMES, *BASELINES]

pytestmark = pytest.mark.usefixtures("short_baselines")


@cache
def prepared(game):
    data, *settings = GAMES[game]
    rows = GivenRows(TEXTS, IS_SPAM) if data == "text" else GivenRows(TABLE, "label")
    net = nn.Sequential(nn.LazyLinear(3), nn.Tanh(), nn.Linear(3, 1)) if game == "layers" else None
    config = validate(configure("train", [*settings, "target_fpr=0.1"]), Config)
    inputs = InMemoryInputs(rows, net)
    return prepare(config, {}, RunLog(), Processes.of(config.trainer), inputs, Readers())


@cache
def trained(name):
    """Return a method, its rows, its calibrated filter, and raw rows for it."""
    game = name if name in GAMES else "boosted" if "trees" in name else "budget"
    run = prepared(game)
    method = run.method if name in GAMES else baseline_methods([0, 1], run.training.encoder)[name]
    rows = run.training.encoded(Workers())
    shares = run.shares if name in GAMES else None
    calibration, _ = calibrate_fit(method, method.fit(rows.problem), rows, 0.1, FitStore(), shares)
    record = advgame.filter.record.TrainingRecord(
        threat=run.method.threat.export(), assumed=[], target_fpr=0.1
    )
    model = advgame.Filter(run.test.schema, calibration.members, calibration.threshold, {}, record)
    raw = TEXTS[:24] if GAMES[game][0] == "text" else TABLE[:24].to_dict("records")
    return method, rows, model, raw


def test_every_kind_of_member_is_trained_by_one_of_the_methods():
    kinds = {member.kind for name in METHODS for member in trained(name)[2].members}
    assert kinds == {member.kind for member in MEMBERS}


@pytest.mark.parametrize("name", METHODS)
def test_a_fit_depends_on_nothing_but_its_settings_and_rows(name):
    method, rows, model, _ = trained(name)
    assert all(method.settings()[key] in grid for key, grid in method.search_space().items())
    again = method.with_settings(method.settings()).fit(rows.problem)
    np.testing.assert_array_equal(again.scorer.scores(rows.views), model.scorer.scores(rows.views))
    for key, grid in method.search_space().items():
        assert len(
            {str(method.with_settings(method.settings() | {key: v}).identity()) for v in grid}
        ) == len(grid)


@pytest.mark.parametrize("name", METHODS)
def test_a_filter_is_the_same_from_its_file_and_row_by_row(name):
    *_, model, raw = trained(name)
    advgame.save(model, "model.safetensors")
    loaded = advgame.load("model.safetensors")
    together = advgame.score_rows(model, raw, explain=True, guarantee=True)
    assert advgame.score_rows(loaded, raw, explain=True, guarantee=True) == together
    assert len({verdict.score for verdict in together}) > 1
    for row, expected in zip(raw[:6], together, strict=False):
        [alone] = advgame.score_rows(loaded, [row], explain=True, guarantee=True)
        assert alone.score == pytest.approx(expected.score, abs=1e-9)
        assert (alone.safe_edits, alone.safe_pasting) == (
            expected.safe_edits,
            expected.safe_pasting,
        )
        assert dict(alone.reasons) == pytest.approx(dict(expected.reasons))


@pytest.mark.parametrize("name", METHODS)
def test_a_fit_comes_back_from_the_store_as_it_was(name, tmp_path):
    method, rows, _, _ = trained(name)
    [made] = FitStore(folder=tmp_path).get(method, [rows.problem])
    other = replace(rows.problem, x=None)  # which nothing could be fitted to
    [kept] = FitStore(folder=tmp_path).get(method, [other])
    for before, after in zip(made.members, kept.members, strict=True):
        np.testing.assert_array_equal(after.scores(rows.views), before.scores(rows.views))
        assert after.share == before.share


def edited_once(row):
    if isinstance(row, dict):
        return [
            row | {"abroad": 0},
            *(row | {"city": city} for city in ("Köln", "Paris", "Lyon", "?")),
        ]
    words = row.split()
    removed = [" ".join(word for word in words if word != gone) for gone in words]
    added = [" ".join([*words[:at], new, *words[at:]]) for new in WORDS for at in (0, 2, 5)]
    return removed + added


@pytest.mark.parametrize("name", METHODS)
def test_no_bound_lies_above_what_brute_force_finds(name):
    *_, model, raw = trained(name)
    lowest = np.array([model.decision_function([row, *edited_once(row)]).min() for row in raw])
    assert (lowest[model.safe_edits(raw) > 0] > model.threshold).all()

    def assumed(encoder):
        return threat_of(model).attacks(encoder).assumed

    rows = EncodedRows(read_rows(raw, model.schema).whole_records())
    bound = guarantee.attack_bound(model.members, rows, assumed, budget=1)
    assert (bound is not None) == model.scorer.has_proofs
    assert bound is None or (bound.scores <= lowest + 1e-9).all()
    if isinstance(raw[0], str):
        pasted = guarantee.pasting_bound(model.members, rows, lambda each: each.is_word, None)
        for pad in (
            " ".join(words) for count in (1, 3, 4, 8) for words in combinations(WORDS, count)
        ):
            scores = model.decision_function([f"{pad} {text}" for text in raw[:8]])
            assert pasted is None or (pasted.scores[:8] <= scores + 1e-9).all()


def test_another_librarys_model_is_a_member_that_cannot_be_saved(monkeypatch):
    filters = []
    monkeypatch.setattr(
        "advgame.report.black_box.report.Filter",
        lambda *a, **k: filters.append(advgame.Filter(*a, **k)) or filters[0],
    )
    advgame.evaluate(lambda rows: rows.tries, pd.DataFrame(TABLE), labels="label")
    with pytest.raises(advgame.InputError, match="not 'black box'"):
        advgame.save(filters[0], "model.safetensors")
