"""The plain member against sets of strings, and against scikit-learn's solver."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

import advgame
from advgame.data.dataset import Records
from advgame.data.encoder import EncodedRows
from advgame.data.tokenisers import TOKENISERS

WORDS = "a to win cash cashier winner winter lunch launch notes заметки 𐐨𐐩𐐪 777 80082 4you".split()  # noqa: SIM905
RNG = np.random.default_rng(0)
Y = np.arange(150) % 3 == 0
CHANCES = {y: RNG.dirichlet(np.full(len(WORDS), 2)) for y in (False, True)}
# Each has a word of its own, which no model knows.
OWN = ["".join(RNG.choice(list("bdkmo"), 7)) for _ in Y]
TEXTS = [
    "  ".join([*RNG.choice(WORDS, RNG.integers(1, 9), p=CHANCES[y]), own, "cash"])
    for y, own in zip(Y, OWN, strict=True)
]


@pytest.fixture(scope="module")
def model():
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr("advgame.methods.plain.TOL", 1e-10)
        return advgame.fit(TEXTS, Y, "tune=false", "adversary.add=[0,1]")


def views_of(model, texts):
    views = EncodedRows(Records(TOKENISERS[2].read(texts))).views(model.encoder)
    return views.only(views.row_starts[:-1])


def sets_of(text, known):
    tokens = [token for token in TOKENISERS[2].views(text)[0] if token[0] > " "]
    shapes = {"777": "#3", "80082": "#5", "4you": "#1a"}
    padded = [f" {shapes.get(token, token)} ".encode("utf-16-le") for token in tokens]
    grams = {word[k : k + 8] for word in padded for k in range(0, len(word) - 7, 2)}
    words = [token for token in tokens if token in known]
    return [set(words), set(pairwise(words)), grams]


def features_by_hand(known):
    rows = [sets_of(text, known) for text in TEXTS]
    blocks = []
    for block, held in enumerate(zip(*rows, strict=True)):
        counts = Counter(feature for each in held for feature in each)
        needed = {f: 10 if block == 1 and not "".join(f).isalpha() else 3 for f in counts}
        kept = [f for f in counts if block == 0 or counts[f] >= needed[f]]
        x = np.array([[f in each for f in kept] for each in held], float)
        ham, spam = ((x[y == Y].sum(0) + 1) / ((y == Y).sum() + 2) for y in (False, True))
        x *= (1 + np.log(151 / (1 + x.sum(0)))) * (1 + abs(np.log(spam / ham)))
        blocks.append(x / np.linalg.norm(x, axis=1, keepdims=True).clip(min=1e-12))
    return blocks


def test_the_features_are_those_of_sets_of_strings(model):
    """The columns' order is free, so compare the products of all pairs of rows."""
    blocks = model.members[-1].ngrams.blocks(views_of(model, TEXTS))
    for ours, expected in zip(blocks, features_by_hand(model.feature_names), strict=True):
        assert ours.shape == expected.shape
        np.testing.assert_allclose((ours @ ours.T).toarray(), expected @ expected.T, atol=1e-12)


def test_the_weights_are_those_of_a_linear_svm(model):
    plain = model.members[-1]
    x = sparse.hstack(plain.ngrams.blocks(views_of(model, TEXTS))).toarray()
    svm = LinearSVC(C=1, tol=1e-10, dual=False).fit(x, Y)
    np.testing.assert_allclose(plain.tensors["weight"], svm.coef_[0], atol=1e-4)
    assert plain.tensors["bias"] == pytest.approx(svm.intercept_, abs=1e-4)


def test_the_words_of_an_explanation_add_up_to_the_score(model):
    plain = model.members[-1]
    texts = [*TEXTS[:20], "cash", "", "zzzz", "cashiers cashiers launches 12345"]
    views = views_of(model, texts)
    sums = [sum(part for _, part in reasons) for reasons in plain.explain(views, count=99)]
    empty = plain.tensors["bias"][0] - plain.discount(views.spellings.n_words)
    np.testing.assert_allclose(empty + np.array(sums) / plain.scale, plain.scores(views))
    assert {"cashiers", "launches", "#5"} == dict(plain.explain(views, 9)[-1]).keys()


def test_digits_for_letters_take_nothing_from_a_known_word(model):
    plain, disguised = model.members[-1].scores(views_of(model, ["winner cash", "w1nner c4sh"]))
    assert plain == disguised
