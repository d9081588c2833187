"""The text filter's score, and its guarantees, on raw text and by exhaustive search."""

import io
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from samples import (
    COMMON,
    HAM,
    SPAM,
    encoder_of,
    mail_folders,
    message,
    table,
    text,
    views_of,
    write,
)
from scipy import sparse

import advgame
from advgame.attacks.words import EditWords
from advgame.data.encoder import Encoder
from advgame.data.length import FewWordsDiscount, LengthFactor
from advgame.data.views import FeatureViews, TokenViews
from advgame.filter.members.passage import LENGTHS, BestPassage
from advgame.filter.members.text import TextScorer
from advgame.filter.members.trees import TreeScorer
from advgame.filter.trees.forest import Forest
from advgame.filter.trees.grid import Grid

WORDS = ["a", "b", "c", "abc", "free", "cop", "lunch", "нет"]
LENGTH = LengthFactor(3.0, offset=1.0)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarantee")
    path = mail_folders(folder / "mail", n=120)
    sizes = ("adversary.add=[0,2]", "adversary.remove=[0,1]")
    advgame.train(f"data.path={path}", "tune=false", f"output_dir={folder}/run", *sizes)
    return folder / "run"


def random_filter(run, seed, has_passages=True):
    weights = np.random.default_rng(seed).normal(0.3, 1, len(WORDS))
    discount = FewWordsDiscount(enough=5, most=1) if seed % 2 else FewWordsDiscount()
    details = {"length": vars(LENGTH), "discount": vars(discount)}
    parts = (encoder_of(WORDS), {"weight": weights, "bias": np.zeros(1)}, details)
    members = [TextScorer(*parts), BestPassage(*parts, scale=1.25, offset=-0.5)]
    return replace(advgame.load(run), members=members[: 1 + has_passages], threshold=-0.6)


def test_the_score_is_the_higher_of_the_whole_and_the_best_passage(run):
    model = random_filter(run, seed=0)
    weight = dict(zip(WORDS, model.scorer.slopes, strict=True))

    def score(words):
        return sum(weight[word] for word in set(words)) * LENGTH(len(set(words)))

    rng = np.random.default_rng(0)
    for n_words in range(25):
        subject, body = (list(rng.choice(WORDS[3:7], n)) for n in (n_words % 3, n_words))
        passages = [
            1.25 * score(piece[start : start + length]) - 0.5
            for piece, length, start in product((subject, body), LENGTHS, range(n_words))
            if start + length <= len(piece)
        ]
        raw = message(" unknown ".join(body), subject=" ".join(subject))
        expected = max([score(subject + body), *passages])
        assert model.decision_function([raw]) == pytest.approx(expected)


@pytest.mark.parametrize("size", [1, 1e9])
def test_a_long_view_is_scored_a_few_lengths_at_a_time_whatever_its_weights(size, monkeypatch):
    monkeypatch.setattr("advgame.filter.members.passage.MOST_PASSAGES", 3000)
    rng = np.random.default_rng(0)
    weights, words = size * rng.normal(0.5, 1, 600), rng.integers(600, size=450)
    tensors = {"weight": weights, "bias": np.zeros(1)}
    passage = BestPassage(encoder_of(600), tensors, {"length": vars(LENGTH)})
    order = TokenViews(words, np.array([0, len(words)]), np.arange(2))
    views = FeatureViews(order.presence(600), np.arange(2), np.ones(1, bool), order)
    distinct = (
        np.unique(words[start : start + length])
        for length in LENGTHS
        for start in range(len(words) - length + 1)
    )
    expected = max(weights[each].sum() * LENGTH(len(each)) for each in distinct)
    assert passage.scores(views) == pytest.approx(expected)


def edited_once(words):
    """Insert any word anywhere, or delete a word once or everywhere."""
    for place in range(len(words) + 1):
        yield from ((*words[:place], new, *words[place:]) for new in WORDS)
        yield words[:place] + words[place + 1 :]
    yield from (tuple(word for word in words if word != gone) for gone in set(words))


@pytest.mark.parametrize("seed", range(6))
def test_no_edits_within_the_guarantee_get_a_raw_text_through(run, seed):
    """Lone letters can be joined into a word, and "сор" is Russian beside "нет"."""
    model = random_filter(run, seed)
    rng = np.random.default_rng(seed)
    texts = [tuple(rng.choice([*WORDS, "сор"], 4)) for _ in range(12)]
    safe = model.safe_edits([" ".join(words) for words in texts])
    assert ((safe >= 0) == model.predict([" ".join(words) for words in texts])).all()
    assert (safe > 0).any()
    for words, count in zip(texts, safe, strict=True):
        reached = {words} if count > 0 else set()
        for _ in range(min(count, 2)):
            reached |= {edited for one in reached for edited in edited_once(one)}
        assert model.predict([" ".join(one) for one in reached]).all()


@pytest.mark.parametrize("seed", range(4))
def test_without_passages_one_more_edit_gets_through(run, seed):
    model = random_filter(run, seed, has_passages=False)
    model.threshold = 0.0
    every_row = np.array(list(product((0.0, 1.0), repeat=len(WORDS))))
    passing = every_row[model.scorer(sparse.csr_array(every_row)) <= model.threshold]
    texts = [" zz ".join(words) for words in combinations(WORDS[:7], 4)]
    distances = [np.abs(passing - row).sum(1).min() for row in model.features(texts).toarray()]
    assert (model.safe_edits(texts) + 1).tolist() == distances


@pytest.mark.parametrize("prices", [np.ones(8), np.array([1, 2, 0.5, np.inf, 1, 1, 3, 1])])
def test_the_reports_attack_is_exact_or_a_bound(run, prices):
    scorer = random_filter(run, seed=1, has_passages=False).scorer
    every_row = np.array(list(product((0.0, 1.0), repeat=len(WORDS))))
    scores = scorer(sparse.csr_array(every_row))
    attack = EditWords(prices, sizes={2: (2, 1)})
    costs = np.nan_to_num(prices, posinf=99)
    lowest = [
        scores[((every_row > row) @ costs <= 2) & ((every_row < row) @ costs <= 1)].min()
        for row in every_row
    ]
    attacked = scorer.scores_under(sparse.csr_array(every_row), attack, 2)
    assert (attacked <= np.array(lowest) + 1e-12).all()
    assert np.allclose(attacked, lowest) == (scorer.bound_kind(None, attack, 1) == "exact")


@pytest.mark.parametrize("seed", range(4))
def test_no_pasting_gets_a_safe_text_through(run, seed):
    model = random_filter(run, seed)
    model.threshold = 0.8
    rng = np.random.default_rng(seed)
    texts = np.array([" ".join(rng.choice([*WORDS, "сор"], 3)) for _ in range(30)])
    is_safe = model.safe_pasting(list(texts))
    assert 0 < is_safe.sum() < len(texts)
    pads = ["", "a b", "нет нет", "\u202e", " ".join(WORDS) * 100, *WORDS]
    pasted = [f"{a} {text} {b}" for a, text, b in product(pads, texts[is_safe][:4], pads)]
    assert model.predict(pasted).all()


def test_a_trained_filter_withstands_a_page_of_innocent_text(cli, run):
    model = advgame.load(run)
    assert model.record.threat["kind"] == "budget"
    pitch = " ".join(SPAM)
    page = " ".join(HAM + COMMON) * 50
    write("inbox/1.eml", message(pitch))
    write("inbox/2.eml", message(page))
    assert model.predict([message(f"{page} {pitch} {page}")]).all()
    rows = pd.read_csv(io.StringIO(cli("predict", run, "inbox", "--guarantee")[1]))
    assert rows.safe_pasting.tolist() == [True, False]
    assert rows.safe_edits.tolist() == [model.safe_edits([message(pitch)])[0], -1]
    assert rows.safe_edits[0] > 0


@pytest.mark.parametrize(
    ("separator", "before", "after"),
    [(" ", b"\xff\xfe ", b""), ("\xa0", b"", b" caf\xe9")],
    ids=["a byte order mark", "a byte that is no UTF-8"],
)
def test_no_pasted_byte_changes_how_the_rest_is_read(run, separator, before, after):
    model = advgame.load(run)
    head = b"Subject: hi\n\n"
    pitch = separator.join(SPAM).encode()
    assert model.safe_pasting([head + pitch]).all()
    assert model.predict([head + before + pitch + after]).all()


def test_a_subject_is_neither_cut_nor_swallowed_by_a_mark(run):
    model = advgame.load(run)
    assert model.predict([message("", subject="hello " * 5000 + " ".join(SPAM))]).all()
    assert "100 % 50 !" in views_of("Subject: * spam 100% 50! *\n\n")


def test_the_default_sizes_leaves_a_tiny_vocabulary_something_to_learn():
    model = advgame.train(f"data.path={mail_folders(n=120)}", "tune=false").model
    rng = np.random.default_rng(1)
    assert model.predict([message(text(True, rng)) for _ in range(100)]).mean() > 0.9


def test_a_model_without_words_or_rules_has_no_guarantee(cli):
    write("rows.csv", table().to_csv(index=False))
    advgame.train("data.path=rows.csv", "tune=false", "adversary=scale", "output_dir=run")
    assert "about words" in cli("predict", "run", "rows.csv", "--guarantee")[2]


def test_only_a_literal_view_vouches_for_safe_edits():
    """In any other, one edit may change how several words are read."""
    tensors = {"weight": np.ones(len(WORDS)), "bias": np.zeros(1)}
    scorer = TextScorer(encoder_of(WORDS), tensors, {"length": vars(LENGTH)})
    x = sparse.csr_array(np.array([[1.0, 1, 1, 1, 0, 0, 0, 0], [1, 1, 0, 0, 0, 0, 0, 0]]))
    for is_literal, expected in (([True, True], 3), ([False, True], 1)):
        views = FeatureViews(x, np.array([0, 2]), np.array(is_literal))
        assert scorer.safe_edits(views, threshold=0.5).tolist() == [expected]


@pytest.mark.parametrize("n_misspelt", [0, 1])
def test_only_a_literal_view_vouches_for_a_passage(n_misspelt):
    tensors = {"weight": np.ones(len(WORDS)), "bias": np.zeros(1)}
    member = BestPassage(encoder_of(WORDS), tensors, {"length": vars(LENGTH)})
    x = sparse.csr_array(np.array([[1.0, 1, 1, 1, 0, 0, 0, 0], [1, 1, 0, 0, 0, 0, 0, 0]]))
    order = TokenViews(np.array([0, 1, 2, 3, 0, 1]), np.array([0, 4, 6]), np.array([0, 2]))
    for is_literal, n_words in (([True, True], 4), ([False, True], 2), ([False, False], None)):
        views = FeatureViews(x, np.array([0, 2]), np.array(is_literal), order)
        [bound] = member.pasting_bound(views, member.encoder.is_word, None, n_misspelt).scores
        if n_words is None:
            assert bound == -np.inf
        else:
            n_left = n_words - n_misspelt
            assert 0 < bound <= n_left * LENGTH(n_left) + 1e-9


def test_only_a_literal_view_vouches_for_pasting_beside_trees():
    grid = Grid(np.zeros((0, 0)), np.array([2, 3]), np.array([2]))
    encoder = Encoder(WORDS[:2], np.ones(2), [], {"city": ["Lyon"]})
    scorer = TreeScorer.of(encoder, grid, Forest.constant(0), np.ones(2))
    x = sparse.csr_array(np.array([[1.0, 1, 1], [1, 0, 1]]))
    for is_literal, expected in (([True, True], 2), ([False, True], 1)):
        views = FeatureViews(x, np.array([0, 2]), np.array(is_literal))
        assert scorer.pasting_bound(views, encoder.is_word, None).scores.tolist() == [expected]


@pytest.mark.parametrize("seed", range(12))
def test_no_misspelling_and_pasting_takes_a_passage_below_its_bound(seed):
    rng = np.random.default_rng(seed)
    weights = rng.normal(rng.choice([-0.3, 0.5, 1]), 1, 12)
    tensors = {"weight": weights, "bias": np.zeros(1)}
    passage = BestPassage(encoder_of(12), tensors, {"length": vars(LENGTH)})
    editable = np.arange(12) > 0

    def views(texts):
        starts = np.cumsum([0, *map(len, texts)])
        rows = np.arange(len(texts) + 1)
        order = TokenViews(np.concatenate(texts).astype(np.int32), starts, rows)
        return FeatureViews(order.presence(12), rows, np.ones(len(texts), bool), order)

    texts = [rng.integers(12, size=n) for n in (1, 2, 3, 5, 7, 11, 14, 18, 23, 37)]
    bounds = passage.pasting_bound(views(texts), editable, 500, n_misspelt=2).scores
    gaps = []
    for words, bound in zip(texts, bounds, strict=True):
        attacked = [
            words[~np.isin(words, gone) | (rng.random(len(words)) < spared)]
            for gone in combinations(range(1, 12), 2)
            for spared in (0, 0.3, 0.7)
        ]
        pasted = [np.concatenate([rng.integers(12, size=3), each]) for each in attacked]
        lowest = passage.scores(views(attacked + pasted)).min()
        gaps.append(lowest - bound if np.isfinite(bound) else np.inf)
    assert min(gaps) > -1e-8
    assert np.median(gaps[3:]) < 1.5


def test_the_bound_against_misspelling_by_hand():
    """Without one of eight words, one more is cut off. Four words can lose two, and need no cut."""
    tensors = {"weight": np.arange(1.0, 9), "bias": np.ones(1)}
    passage = BestPassage(encoder_of(8), tensors, {"length": vars(LengthFactor(1, power=0))})
    for n_words, n_misspelt, expected in ((4, 2, 1 + 10 - 4 - 3), (8, 1, 1 + 36 - 8 - 8)):
        order = TokenViews(np.arange(n_words), np.array([0, n_words]), np.arange(2))
        views = FeatureViews(order.presence(8), np.arange(2), np.ones(1, bool), order)
        assert passage.pasting_bound(views, np.ones(8, bool), 9, n_misspelt).scores == expected
