"""New rows that are written otherwise than the training rows were."""

import warnings

import pytest
from samples import table, write

import advgame
from advgame.data.tables.currencies import fits_currency

ROWS = table().assign(amount=lambda t: t.amount.map("{:.2f} €".format))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    file = tmp_path_factory.mktemp("drift") / "m.safetensors"
    advgame.save(advgame.fit(ROWS, "label", "learner=linear", "tune=false"), file)
    return advgame.load(file)


@pytest.mark.parametrize("form", ["frame", "dictionaries", "file"])
def test_an_amount_in_another_currency_gets_no_score(model, form):
    amounts = ["100.50 €", "EUR 100.50", "100.50", "100.50 ¥", "100.50 JPY", "100.50 zł", "5%"]
    rows = ROWS.iloc[[0] * len(amounts)].assign(amount=amounts)
    if form == "file":
        verdicts = list(advgame.score_files(model, [write("t.csv", rows.to_csv(index=False))]))
    else:
        verdicts = advgame.score_rows(model, rows if form == "frame" else rows.to_dict("records"))
    assert verdicts[0].score == verdicts[1].score == verdicts[2].score is not None
    assert all("is not in €" in verdict.problem for verdict in verdicts[3:])


@pytest.mark.parametrize("change", [{"city": "Cologne"}, {"tries": None}, {"tries": 900}])
def test_a_column_that_has_changed_is_named(model, cli, change):
    [name] = change
    changed = ROWS.assign(**change)
    with pytest.warns(UserWarning, match=name):
        model.predict(changed)
    advgame.save(model, "m.safetensors")
    write("t.csv", changed.to_csv(index=False))
    assert repr(name) in cli("predict", "m.safetensors", "t.csv")[2]
    assert any(name in line for line in advgame.evaluate(model, "t.csv")["caveats"])


def test_rows_as_in_training_raise_no_warning(model):
    with warnings.catch_warnings(action="error"):
        assert len(model.predict(ROWS)) == len(ROWS)


def test_one_row_of_a_frame_scores_as_it_does_within_it(model):
    assert model.decision_function(ROWS.iloc[3]) == pytest.approx(model.decision_function(ROWS)[3])


@pytest.mark.parametrize(
    ("units", "fit"),
    [
        *((pair, True) for pair in ("₽ rub", "₺ try", "฿ thb", "$ sgd", "us$ usd", "c$ cad")),
        *((pair, True) for pair in ("r$ brl", "$ us$", "kr sek", "¥ 円", "₹ rs", "€ eur")),
        *((pair, False) for pair in ("r$ usd", "c$ usd", "r$ us$", "€ chf", "$ sek", "€ xau")),
    ],
)
def test_which_units_can_be_one_currency(units, fit):
    first, second = units.split()
    assert fits_currency(first, second) is fits_currency(second, first) is fit
