"""Ranks that each read a shard agree with one process. Threads stand in for the ranks."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cached_property
from inspect import isclass
from itertools import chain
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest
from samples import mail_folders, message, table, text, write
from sklearn.datasets import dump_svmlight_file

from advgame.data.costs import Costs
from advgame.data.dataset import Records
from advgame.data.encoder import EncodedRows, Encoder
from advgame.data.options import DataOptions, RunLog
from advgame.data.read import read
from advgame.data.sharding import Readers
from advgame.data.split import folds, hold_out, sampled
from advgame.data.tokenisers import TOKENISERS
from advgame.errors import InputError
from advgame.run.calibrate import make_filter
from advgame.run.config import Config, validate
from advgame.run.in_memory import InMemoryInputs
from advgame.run.overrides import configure
from advgame.run.prepare import prepare
from advgame.run.store import FitStore
from advgame.system.process_group import ProcessGroup
from advgame.training.processes import Processes


class Threads(ProcessGroup):
    def __init__(self, rank, items, barrier):
        self.rank, self.size, self.items, self.barrier = rank, len(items), items, barrier

    def gathered(self, item):
        self.items[self.rank] = item
        self.barrier.wait()
        received = list(self.items)
        self.barrier.wait()
        return received

    def sum(self, tensor):
        return sum(self.gathered(tensor.detach().clone()))


@pytest.fixture(autouse=True)
def _unlocked(monkeypatch):
    """Python 3.11 lets one thread at a time into a cached property, even of another object."""
    modules = [module for name, module in sys.modules.items() if name.startswith("advgame.")]
    classes = {each for module in modules for each in vars(module).values() if isclass(each)}
    for attribute in chain(*(vars(each).values() for each in classes)):
        if isinstance(attribute, cached_property):
            monkeypatch.setattr(attribute, "lock", nullcontext(), raising=False)


def on_ranks(n_ranks, job):
    items, barrier = [None] * n_ranks, Barrier(n_ranks, timeout=8)
    with ThreadPoolExecutor(n_ranks) as pool:
        return [pool.submit(job, Readers(Threads(rank, items, barrier))) for rank in range(n_ranks)]


def mail():
    mail_folders()
    for k in range(6):  # copies and stray files, which fall to different ranks
        write(f"mail/Spam/copy{k}.msg", Path(f"mail/Spam/{2 * k + 1:03}.msg").read_bytes())
        write(f"mail/Spam/stray{k}.png", b"\x89PNG\r\n\x1a\n\0\0")
    return DataOptions("mail")


def mailboxes():
    rng = np.random.default_rng(0)
    for is_spam, name in enumerate(["ham", "spam"]):
        messages = [message(text(is_spam, rng), day) for day in range(20 + 80 * is_spam)]
        envelope = b"From a@example.org Mon Jan  1 00:00:00 2024\n"
        write(f"mail/{name}.mbox", b"\n".join(envelope + each for each in messages))
    return DataOptions("mail")


def one_csv():
    table(150).to_csv("rows.csv", index=False)
    return DataOptions("rows.csv")


def a_csv_for_each_class():
    for label, rows in table(150).groupby("label"):
        rows.to_csv(f"{label}.csv", index=False)
    return DataOptions(["fraud.csv", "legit.csv"])


def row_groups():
    table(150).to_parquet("rows.parquet", row_group_size=20)
    return DataOptions("rows.parquet")


def texts():
    rng = np.random.default_rng(0)
    lines = [f"{text(k % 2, rng)},{k % 2}" for k in range(90)]
    write("texts.csv", "\n".join(["text,label", *lines]))
    return DataOptions("texts.csv")


def svmlight():
    rng = np.random.default_rng(0)
    for name in ("a.svmlight", "b.svmlight"):
        values = rng.integers(1, 9, (40, 12)) * (rng.random((40, 12)) < 0.5)
        dump_svmlight_file(values, np.arange(40) % 2, name)
    return DataOptions(["a.svmlight", "b.svmlight"])


def findings(options, readers):
    """Return the number of rows held, and all that ranks must agree on."""
    log = RunLog()
    data = read(options, log, readers=readers)
    split = hold_out(data, options, 0, log)
    training = data.part(split.train)
    encoder = Encoder.fit(training.records)
    sample = sampled(training, per_class=15, seed=0)
    features = encoder.transform(sample.records)
    return len(data), {
        "schema": data.schema,
        "digest": data.digest(),
        "test": split.test.tolist(),
        "folds": [fold.test.tolist() for fold in folds(training, 0)],
        "encoder": (encoder.vocabulary, encoder.numbers, encoder.categories),
        "sample": (sample.ids.tolist(), (features @ np.arange(features.shape[1])).tolist()),
        "costs": training.shard.whole(Costs(learner="balanced").learner_factors(training)).tolist(),
        "left out": {reason: sorted(names) for reason, names in log.left_out.items()},
    }


@pytest.mark.parametrize("n_ranks", [2, 3])
@pytest.mark.parametrize(
    "files", [mail, mailboxes, one_csv, a_csv_for_each_class, row_groups, texts, svmlight]
)
def test_ranks_hold_a_share_each_and_agree_with_one_process(files, n_ranks):
    options = files()
    n_rows, alone = findings(options, Readers())
    ranks = [rank.result() for rank in on_ranks(n_ranks, lambda r: findings(options, r))]
    counts = [count for count, _ in ranks]
    assert sum(counts) == n_rows
    assert max(counts) < 1.3 * n_rows / n_ranks
    assert all(found == alone for _, found in ranks)


GAMES = {
    "budget": ["data.path=mail", "tol=1e-4"],
    "nash": ["data.path=rows.csv", "learner=linear", "costs=balanced", "game=nash"],
    "minimax": ["data.path=mail", "adversary=scale", "costs=size", "game=minimax"],
    "stackelberg": ["data.path=mail", "adversary=insert", "game=stackelberg"],
}


@pytest.mark.parametrize("game", GAMES)
def test_shares_give_the_weights_of_one_process(game):
    mail_folders()
    one_csv()
    config = validate(configure("train", GAMES[game]), Config)
    processes = Processes.of(config.trainer)

    def weights(readers):
        prepared = prepare(config, {}, RunLog(), processes, InMemoryInputs(), readers)
        fitted = prepared.method.fit(prepared.final.problem)
        assert fitted.result.succeeded
        return fitted.scorer.slopes

    alone = weights(Readers())
    for rank in on_ranks(2, weights):
        np.testing.assert_allclose(rank.result(), alone, atol=0.01)


def test_ranks_give_the_filter_of_one_process_with_its_plain_member():
    mail_folders(n=120)
    config = validate(configure("train", ["data.path=mail", "tol=1e-5"]), Config)
    rng = np.random.default_rng(1)
    texts = EncodedRows(Records(TOKENISERS[2].read([text(k % 2, rng) for k in range(20)])))

    def scores(readers):
        run = prepare(config, {}, RunLog(), Processes.of(config.trainer), InMemoryInputs(), readers)
        fit = run.method.fit(run.final.problem)
        model = make_filter(
            run.method, fit, run.shares, run.final, run.objective, FitStore()
        ).filter
        assert model.members[-1].kind == "plain"
        return model.member_scores(EncodedRows(texts.records)) - model.threshold

    alone = scores(Readers())
    for rank in on_ranks(2, scores):
        np.testing.assert_allclose(rank.result(), alone, atol=0.02)


def test_a_fault_in_the_file_of_one_rank_is_raised_on_all():
    options = svmlight()
    with Path("b.svmlight").open("a") as file:
        file.write("1 3:oops\n")
    for rank in on_ranks(2, lambda readers: findings(options, readers)):
        with pytest.raises(InputError, match=r"b\.svmlight"):
            rank.result()


def test_a_sample_weighs_as_much_as_all_rows_of_each_class():
    data = read(one_csv(), RunLog())
    sample = sampled(data, per_class=20, seed=0)
    assert np.bincount(sample.labels).tolist() == [20, 20]
    for rule in ("uniform", "balanced"):
        costs = Costs(learner=rule)
        np.testing.assert_allclose(
            np.bincount(sample.labels, costs.learner_factors(sample)),
            np.bincount(data.labels, costs.learner_factors(data)),
        )
