"""The default filter for text: its plain member, and ordinary mail that must not be flagged."""

import csv
import io
import json
from dataclasses import replace
from email.message import EmailMessage
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import HAM, SPAM, mail_folders, message, result, text, write

import advgame

QUICK = ("tune=false", "baselines=false", "adversary.add=[0,3]", "adversary.remove=[0,1]")
SYLLABLES = [first + second for first in "bdfgkmnprstvz" for second in "aeou"]


def lexicon(rng, count):
    return ["".join(rng.choice(SYLLABLES, 3)) for _ in range(count)]


def kinds(model):
    return [member.kind for member in model.members]


def with_attachment(body, attachment):
    mail = EmailMessage()
    mail["Subject"] = "Notice"
    mail.set_content(body)
    mail.add_attachment(attachment, filename="a.txt")
    return mail.as_bytes()


@pytest.fixture(scope="module")
def office():
    """Ham is long and has words of its own. Spam has prices, and little else to tell it by."""
    rng = np.random.default_rng(0)
    common, own, pitch = lexicon(rng, 300), lexicon(rng, 200), lexicon(rng, 60)

    def letter(is_spam):
        if not is_spam:
            return " ".join([*rng.choice(common, 70), *rng.choice(own, rng.integers(20, 90))])
        words = [*rng.choice(common, rng.integers(25, 50)), *rng.choice(pitch, rng.integers(5))]
        return " ".join([*words, *map(str, rng.integers(10, 90, 4))])

    y = np.arange(400) % 2
    model = advgame.fit([letter(spam) for spam in y], y, *QUICK[:1], *QUICK[2:])
    return model, letter, common


def test_a_nearly_empty_text_or_attachment_is_not_flagged(office):
    model, letter, common = office
    assert model.scorer.tensors["bias"][0] > model.threshold
    signatures = [" ".join(common[k : k + n]) for k in range(10) for n in (0, 2, 6)]
    assert not model.predict(signatures).any()
    assert model.predict([with_attachment(letter(False), s) for s in signatures]).mean() < 0.1
    assert model.predict([letter(True) for _ in range(50)]).mean() > 0.95


def test_the_words_of_a_short_text_keep_their_weight(office):
    model, _, _ = office
    pitch = [model.feature_names[j] for j in np.argsort(-model.scorer.slopes)[:14]]
    assert model.scorer.discount(14) > 0
    [verdict] = advgame.score_rows(
        replace(model, members=model.members[:1]), [" ".join(pitch)], True
    )
    assert verdict.flagged
    assert verdict.reasons[0][1] == pytest.approx(
        model.scorer.slopes.max() * model.scorer.length(14)
    )


def test_long_texts_of_codes_keep_them():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    texts = [" ".join(map(str, rng.integers(100, 400, 150) + 200 * spam)) for spam in y]
    assert "123" in advgame.fit(texts, y, *QUICK[:1], *QUICK[2:]).feature_names


def test_a_table_of_figures_is_no_evidence(office):
    model, letter, _ = office
    rows = np.random.default_rng(0).integers(1000, size=(500, 3))
    figures = "\n".join(",".join(map(str, row)) for row in rows)
    hams = [letter(False) for _ in range(20)]
    assert model.predict([with_attachment(ham, figures) for ham in hams]).mean() <= 0.1
    assert model.predict([f"{ham}\n{figures}" for ham in hams]).mean() <= 0.1


def test_short_texts_keep_their_numbers():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    model = advgame.fit([text(spam, rng) + " 150" * spam for spam in y], y, "tune=false")
    assert "150" in model.feature_names


@pytest.fixture(scope="module")
def phrases(tmp_path_factory):
    """Half the spam has words of its own. The rest differs from ham only in their order."""
    rng = np.random.default_rng(0)
    filler = lexicon(rng, 40)

    def row(k):
        middle = ["claim your prize", "prize your claim", " ".join(rng.choice(SPAM, 6))][k % 3]
        words = [*rng.choice(filler, 8), middle, *rng.choice(filler, 8)]
        return " ".join(words), "ham" if k % 3 == 1 else "spam"

    folder = tmp_path_factory.mktemp("phrases")
    pd.DataFrame(map(row, range(600)), columns=["text", "label"]).to_csv(folder / "t.csv", index=0)
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr("advgame.run.search.PATIENCE", [2])
        advgame.train(f"data.path={folder}/t.csv", *QUICK[1:], f"output_dir={folder}/run")
    return folder / "run", row


def test_what_only_the_plain_member_flags_is_named_and_has_no_guarantee(phrases, cli):
    run, row = phrases
    rows = pd.DataFrame(map(row, range(3)), columns=["text", "label"])
    out = cli("predict", run, write("new.csv", rows.to_csv(index=0)), "--explain", "--guarantee")[1]
    by_order, ham, by_words = csv.DictReader(io.StringIO(out))
    assert (by_order["label"], ham["label"], by_words["label"]) == ("spam", "ham", "spam")
    assert (by_order["safe_edits"], by_order["safe_pasting"]) == ("0", "false")
    assert by_order["explanation"].startswith("plain: your (+")
    assert int(by_words["safe_edits"]) > 0


def test_the_report_shows_what_each_share_buys(phrases):
    run, _ = phrases
    report = json.loads((run / "report.json").read_text())
    figures = report["trade_off"]
    attacks = report["models"]["advgame"]["attacks"]
    clean, attacked = attacks["edits"]["matched"]["recall"]
    own = figures["shares"].index(result(run)["settings"]["plain_share"])
    proven = figures["proven"]["3 words added and 1 removed"]
    assert (figures["clean"][own], proven[own]) == (clean, attacked)
    assert figures["clean"][0] < 0.7 < 0.95 < clean
    assert proven == sorted(proven, reverse=True)
    assert proven[-1] == 0 < attacked < 0.7
    assert "Accuracy against proof" in (run / "report.html").read_text()
    both = attacks["paste_and_misspell"]
    assert both["rigour"] == "a proven bound"
    assert attacks["paste"]["matched"]["recall"][-1] > both["matched"]["recall"][2]


def test_tuning_tries_the_share_and_the_power_but_not_an_attack_that_was_given(phrases):
    trials = pd.DataFrame(json.loads((phrases[0] / "tuning.json").read_text())["game"]["trials"])
    assert trials.plain_share.nunique() > 1 < trials.length_power.nunique()
    assert set(trials.attack_scale) == {1}


def test_an_explanation_has_the_passage_and_adds_up_to_the_score(office, cli):
    model, letter, _ = office
    pitch = [model.feature_names[j] for j in np.argsort(-model.scorer.slopes)[:40]]
    padded = " ".join([letter(False), *pitch, letter(False), letter(False)])
    [verdict] = advgame.score_rows(model, [padded], explain=True)
    assert verdict.member == "passage"
    assert verdict.passage in padded
    assert len(set(verdict.passage.split()) & set(pitch)) > 30
    assert sum(dict(verdict.reasons).values()) + verdict.rest == pytest.approx(verdict.score)
    advgame.save(model, "m.safetensors")
    out = cli("predict", "m.safetensors", write("a.eml", message(padded)), "--explain")[1]
    assert f"passage “{verdict.passage[:40]}" in out
    assert "; the rest (" in out


@pytest.mark.parametrize("is_text_useful", [True, False])
def test_text_keeps_its_passages_beside_columns_if_it_says_anything(is_text_useful, short_tuning):
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2
    texts = [text(spam if is_text_useful else rng.integers(2), rng) for spam in y]
    hour = rng.normal(size=600) + 2 * y * (not is_text_useful)
    rows = pd.DataFrame({"text": texts, "hour": hour.round(2)})
    model = advgame.fit(rows, y, *QUICK[2:], "adversary.change=[0,0]", "target_fpr=0.05")
    if not is_text_useful:
        assert "passage" not in kinds(model)
        return
    assert "passage" in kinds(model)
    spam = rows[y == 1]
    is_safe = model.safe_pasting(spam)
    assert is_safe.mean() > 0.6
    assert model.predict(spam.assign(text=spam.text + " " + " ".join(HAM)))[is_safe].all()


def test_the_plain_member_holds_no_phrase_of_a_quoted_message_and_no_part_of_a_number():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    texts = [f"{text(spam, rng)} 1234 {text(spam, rng)} 5678" for spam in y]
    for k in range(4):
        texts[2 * k] += " zebra quokka"
    for k in range(4):
        texts[2 * k + 10] += " 1234 5678 xylophone7"
    model = advgame.fit(texts, y, "tune=false")
    ngrams = model.members[-1].ngrams
    names = np.array(model.feature_names)
    pairs = set(zip(*(names[part] for part in np.divmod(ngrams.pairs, len(names))), strict=True))
    grams = {key.tobytes().decode("utf-16-le") for key in ngrams.grams}
    assert {"zebra", "1234", "5678"} <= set(names)
    assert any("cheap" in pair for pair in pairs) and "chea" in grams
    assert not pairs & {("zebra", "quokka"), ("1234", "5678")}
    assert not grams & {"xylo", "1234"}


def test_a_correction_reaches_the_plain_member():
    rng = np.random.default_rng(0)
    old = advgame.train(f"data.path={mail_folders(n=120)}", *QUICK, "output_dir=run").model
    raw = message(text(True, rng) + " newsletter")
    assert old.predict([raw])
    learnt = advgame.learn("run", ham=[write("a.eml", raw)])
    assert kinds(learnt.model) == kinds(old) == ["text", "passage", "plain"]
    assert not advgame.load("run").predict([Path("a.eml").read_bytes()])


@pytest.mark.parametrize("setting", ["plain_share=1", "plain_share=half", "length_power=-1"])
def test_a_setting_out_of_range_is_refused(setting):
    with pytest.raises(advgame.InputError, match=f"{setting.partition('=')[0]} must be auto, or"):
        advgame.train(setting)
