"""A trained filter on mail with attached files."""

from dataclasses import replace

import numpy as np
import pytest
from files import docx, part, pdf, with_files
from samples import HAM, SPAM, message, text, write

import advgame

SETTINGS = ("tune=false", "target_fpr=0.05")
PITCH = " ".join(SPAM * 3)


def mail(n, attach=lambda is_spam, rng: []):
    rng, labels = np.random.default_rng(0), np.arange(n) % 2
    return [with_files(text(label, rng), *attach(label, rng)) for label in labels], labels


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return advgame.fit(*mail(240), *SETTINGS)


def test_a_document_needs_more_than_a_message_does_and_lowers_no_score(model):
    advgame.save(model, "model.safetensors")
    loaded = advgame.load("model.safetensors")
    as_message, attached, beside_spam = loaded.decision_function(
        [
            with_files(PITCH),
            with_files("", part(docx(PITCH))),
            with_files(PITCH, part(docx(" ".join(HAM)))),
        ]
    )
    doubt = loaded.scorer.document_doubt
    assert doubt > 0.1 and attached == pytest.approx(as_message - doubt, abs=0.01)
    assert attached > loaded.threshold and beside_spam == as_message


def test_training_learns_from_documents_and_then_trusts_them():
    def attach(is_spam, rng):
        return [part(pdf(f"{text(is_spam, rng)} {'voucher' if is_spam else 'invoice'}"))]

    model = advgame.fit(*mail(240, attach), *SETTINGS)
    weights = dict(zip(model.feature_names, model.scorer.slopes, strict=True))
    assert weights["voucher"] > 0 > weights["invoice"]
    assert [member.document_doubt for member in model.members] == [0, 0, 0]


def test_only_the_body_carries_a_guarantee(model):
    rows = [with_files("", part(pdf(PITCH))), with_files(PITCH, part(pdf("notes"))), message(PITCH)]
    in_file, beside_file, plain = model.safe_edits(rows)
    assert in_file == 0 < plain == beside_file


def test_the_explanation_says_that_there_was_little_to_read(model, cli):
    advgame.save(model, "model.safetensors")
    picture = part(b"\x89PNG\r\n\x1a\n" + bytes(50), "image/png", "a.png")
    write("inbox/1.eml", with_files("look", picture))
    write("inbox/2.eml", with_files(" ".join(HAM * 3), picture))
    _, short, long = cli("predict", "model.safetensors", "inbox", "--explain")[1].splitlines()
    assert "unread:image" in short and "little else to read" in short and "unread" not in long


def test_the_documents_of_spam_earn_no_trust():
    model = advgame.fit(*mail(240, lambda is_spam, rng: [part(pdf(PITCH))] * is_spam), *SETTINGS)
    assert min(member.document_doubt for member in model.members) > 0


def test_each_member_explains_the_view_that_has_given_its_score(model):
    body = "cheap pills offer winner word1 word2 word3 word4 word5 word6 word7 word8"
    rows = [with_files(body), with_files(body, part(docx(PITCH)))]
    for member in model.members:
        doubting = replace(model, members=[replace(member, document_doubt=100)])
        alone, beside_file = advgame.score_rows(doubting, rows, explain=True)
        assert dict(alone.reasons) == pytest.approx(dict(beside_file.reasons))
        assert alone.passage == beside_file.passage
