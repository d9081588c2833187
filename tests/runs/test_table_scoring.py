"""New rows are read as the training rows were, and no single number ruins a model."""

import numpy as np
import pandas as pd
import pytest
from samples import load, result, table, write
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.metrics import roc_auc_score

import advgame
from advgame import DataOptions, InputError
from advgame.data.encoder import Encoder
from advgame.data.options import RunLog
from advgame.data.read import read

ROW = {"amount": 45000, "tries": 2, "abroad": 1, "city": "Lyon"}


def trained(content, *settings, name="t.csv"):
    write(name, content)
    return advgame.train(f"data.path={name}", "tune=false", "learner=linear", *settings).model


def file_scores(model, content, name="new.csv"):
    return [verdict.score for verdict in advgame.score_files(model, [write(name, content)])]


@pytest.fixture(scope="module")
def german_model(tmp_path_factory):
    frame = table().assign(
        amount=lambda t: [f"{value:,.0f}".replace(",", ".") for value in t.amount],
        date=lambda t: pd.to_datetime(t.date).dt.strftime("%d/%m/%Y"),
        city=lambda t: t.city.replace("Köln", "Łódź"),
        label=lambda t: t.label.replace("fraud", "stolen"),
    )
    frame.loc[0, "amount"] = "offen"
    folder = tmp_path_factory.mktemp("german")
    settings = ("data.decimal=,", "data.gaps=offen", "data.encoding=cp1250", "data.negative=legit")
    content = frame.to_csv(index=False).encode("cp1250")
    trained(content, *settings, f"output_dir={folder}/run", name=folder / "t.csv")
    return advgame.load(folder / "run")


def test_the_decimal_mark_is_remembered(german_model):
    expected = german_model.decision_function(ROW)[0]
    content = "amount,tries,abroad,city\n45.000,2,1,Lyon\n45000,2,1,Lyon"
    assert file_scores(german_model, content) == pytest.approx([expected] * 2)
    written = ROW | {"amount": "45.000"}
    for rows in ([written], pd.DataFrame([written])):
        assert german_model.decision_function(rows) == pytest.approx(expected)


def test_a_file_that_plainly_differs_is_read_its_own_way_from_its_first_row(german_model):
    rows = ["45.000,2,1,Lyon", "1.5,2.25,1,Lyon"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("advgame.data.tables.chunks.CHUNK_CHARACTERS", 1)
        scores = file_scores(german_model, "\n".join(["amount,tries,abroad,city", *rows]))
    assert scores[0] == pytest.approx(german_model.decision_function(ROW | {"amount": 45.0})[0])


def test_one_odd_cell_does_not_change_how_the_others_are_read(german_model):
    content = "amount,tries,abroad,city\n45.000,2,1,Lyon\n100,2.5,1,Lyon"
    expected = german_model.decision_function(ROW)[0]
    assert file_scores(german_model, content) == [pytest.approx(expected), None]


def test_nested_fields_and_padded_codes_score_alike_in_every_form():
    geo = [{"lat": k / 7} if k else None for k in range(120)]
    frame = table().assign(geo=geo, zip=np.resize(["01234", "02139", "10001"], 120))
    model = trained(frame.to_parquet(), name="t.parquet")
    expected = file_scores(model, frame.to_parquet(), "t.parquet")
    np.testing.assert_allclose(model.decision_function(frame.astype({"zip": int})), expected)
    np.testing.assert_allclose(model.decision_function(frame.to_dict("records")), expected)
    first_row = frame[:1].to_json(orient="records", lines=True)
    assert file_scores(model, first_row, "t.jsonl") == pytest.approx(expected[:1])


def test_dates_gaps_encoding_and_classes_are_remembered(german_model):
    header = "date,amount,tries,abroad,city,label\n"
    rows = "01/02/2025,offen,2,1,Łódź,legit\n03/02/2025,5,2,1,Lyon,skimmed\n"
    path = write("new.csv", (header + rows).encode("cp1250"))
    data = read(DataOptions(path), RunLog(), german_model.schema)
    assert data.days.astype(str).tolist() == ["2025-02-01", "2025-02-03"]
    assert np.isnan(data.records.numbers["amount"][0])
    assert data.records.categories["city"][0] == "łódź"
    assert data.labels.tolist() == [False, True]


def test_a_missing_key_is_the_same_error_alone_and_in_a_batch(german_model):
    lacking = {key: value for key, value in ROW.items() if key != "tries"}
    for place, rows in enumerate(([lacking], [ROW, lacking])):
        with pytest.raises(InputError, match=f"row {place}: it lacks 'tries'"):
            german_model.decision_function(rows)


def test_a_bad_row_spoils_no_other(german_model):
    rows = [ROW, {"amount": 1}, ROW | {"tries": "many"}, ROW | {"tries": np.inf}, None, ROW]
    verdicts = advgame.score_rows(german_model, rows)
    expected = german_model.decision_function(ROW)[0]
    assert [verdict.score for verdict in verdicts] == [expected, None, None, None, None, expected]
    assert "'many' in 'tries'" in verdicts[2].problem


def test_dictionaries_frames_and_files_give_the_same_scores(german_model):
    frame = table().assign(amount=lambda t: t.amount.mask(t.index % 7 == 0))
    expected = german_model.decision_function(frame)
    shouted = frame.rename(columns=str.upper).to_dict("records")
    np.testing.assert_allclose(german_model.decision_function(shouted), expected)
    np.testing.assert_allclose(file_scores(german_model, frame.to_parquet(), "n.parquet"), expected)


def test_one_column_does_not_stand_for_two_that_differ_in_case():
    frame = table().rename(columns={"tries": "reboot", "abroad": "REBOOT"})
    model = trained(frame.to_csv(index=False), "adversary.columns={REBOOT: up}")
    assert model.record.assumed[0].startswith("may move REBOOT up")
    with pytest.raises(InputError, match="'REBOOT'"):
        model.decision_function(frame.drop(columns="REBOOT"))


@pytest.fixture
def pixels():
    x = np.random.default_rng(0).random((80, 5)).round(2)
    x[:, 0] = 0
    y = x[:, 1] > x[:, 2]
    dump_svmlight_file(x, y, "zero.svm")
    dump_svmlight_file(x, y, "one.svm", zero_based=False)
    return x


def test_a_matrix_is_never_shifted_against_an_svmlight_file(pixels):
    model = advgame.train("data.path=zero.svm", "tune=false").model
    expected = [verdict.score for verdict in advgame.score_files(model, ["zero.svm"])]
    np.testing.assert_allclose(model.decision_function(load_svmlight_file("zero.svm")[0]), expected)
    with pytest.raises(InputError, match=r"data\.first_index=0"):
        model.decision_function(pixels)

    model = advgame.train("data.path=zero.svm", "data.first_index=0", "tune=false").model
    np.testing.assert_allclose(model.decision_function(pixels), expected)
    shifted = advgame.score_files(model, ["one.svm"], options=DataOptions(first_index=1))
    np.testing.assert_allclose([verdict.score for verdict in shifted], expected)


def test_test_rows_come_from_their_own_files():
    frame = table(200)
    write("later.csv", frame[119:].rename(columns=str.upper).to_csv(index=False, sep="\t"))
    model = trained(frame[:120].to_csv(index=False), "data.test_path=later.csv", "output_dir=run")
    assert model.record.rows.startswith("40 positive and 80 negative")
    auc = roc_auc_score(frame.label[119:] == "fraud", model.decision_function(frame[119:]))
    assert result()["test"]["auc"] == pytest.approx(auc)
    assert any("1 of the 81 test rows equal a training row" in line for line in result()["data"])


def payments(seed, spread):
    rng = np.random.default_rng(seed)
    fraud = np.arange(400) % 4 == 0
    amount = np.exp(spread * (rng.normal(size=400) + 3.5 * fraud)).round(4)
    return pd.DataFrame({"amount": amount, "items": rng.normal(size=400), "label": fraud})


@pytest.mark.parametrize("learner", [["learner=linear"], ["learner=mlp", "max_steps=40"]])
@pytest.mark.parametrize(("spread", "outlier"), [(0.2, 1e9), (3, 1.0)])
def test_neither_an_outlier_nor_a_heavy_tail_ruins_a_model(learner, spread, outlier):
    frame = payments(0, spread)
    frame.loc[1, "amount"] = outlier
    model = trained(frame.to_csv(index=False), *learner)
    fresh = payments(1, spread)
    assert roc_auc_score(fresh.label, model.decision_function(fresh)) > 0.97


@pytest.mark.parametrize(
    ("attacker", "lowered"),
    [
        (["adversary.columns={amount: {reach: 30}}"], lambda amount: (amount - 30).clip(lower=0)),
        (["adversary=box", "adversary.lower=[-30,0]"], lambda amount: amount - 30),
        (["adversary=scale"], lambda amount: amount / 2),
    ],
)
def test_attacks_on_a_compressed_column_are_in_the_users_units(attacker, lowered):
    frame = payments(0, 2).assign(items=0)
    model = trained(frame.to_csv(index=False), *attacker, "adversary.reg=100")
    assert model.encoder.numbers[0].compressed
    attacked = model.scorer(advgame.attack(model, frame, "columns", 1))
    expected = model.decision_function(frame.assign(amount=lowered(frame.amount)))
    np.testing.assert_allclose(attacked, expected, atol=1e-9)


def test_a_compressed_column_stores_no_rows_value():
    frame = payments(0, 3)
    records = load(write("t.csv", frame.to_csv(index=False)))[0].records
    column = Encoder.fit(records).numbers[0]
    assert column.low <= frame.amount.min() and frame.amount.max() < column.high
    assert not {column.centre, column.scale, column.high} & set(frame.amount)
