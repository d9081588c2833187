"""Dictionaries as batches, and adversaries who act on a layer."""

from functools import partial

import pytest
import torch
from games import QUIET
from lightning import Trainer
from samples import mail_folders
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset

import advgame
from advgame import BallAdversary, BoxAdversary, InputError, MinibatchModule, ModuleLearner
from advgame.losses import Logistic, Trades

# Only positive rows hold the token 1, and they are all attacked. 0 is padding.
IDS = torch.tensor([[1, 2, 0, 0], [3, 2, 2, 0], [1, 1, 2, 2], [3, 0, 0, 0]])
Y = torch.tensor([1, 0, 1, 0])
INPUTS = {"input_ids": IDS, "attention_mask": (IDS > 0).long()}
SGD = partial(torch.optim.SGD, lr=1.0)


class Bag(nn.Module):
    """Sums its tokens, padding included, so that any change to that would count."""

    def __init__(self, padding_idx=None):
        super().__init__()
        self.embeddings = nn.Embedding(4, 3, padding_idx)
        self.head = nn.Linear(3, 1)

    def forward(self, input_ids, attention_mask=None):
        return {"logits": self.head(self.embeddings(input_ids).sum(1))}


def fit(module, batch):
    Trainer(max_epochs=1, **QUIET).fit(module, DataLoader([batch], None))


@pytest.mark.parametrize("search", ["attack", "worst_case"])
@pytest.mark.parametrize("mask", ["given", "padding_idx"])
def test_the_whole_radius_goes_to_real_tokens(mask, search):
    net = Bag(0 if mask == "padding_idx" else None)
    adversary = BallAdversary(0, radius=0.5, layer="embeddings")
    module = MinibatchModule(ModuleLearner(net), adversary, "minimax", steps=30)
    rows, moved = getattr(module, search)(INPUTS if mask == "given" else IDS, Y)
    is_real = (IDS[rows] > 0)[..., None]
    change = moved - net.embeddings(IDS[rows])
    steepest = -net.head.weight * is_real
    expected = 0.5 * steepest / steepest.norm(dim=(1, 2), keepdim=True)
    torch.testing.assert_close(change, expected, atol=0.07, rtol=0)
    assert not change[0, 2:].any()


@pytest.mark.parametrize("batch", [INPUTS | {"labels": Y}, (INPUTS, Y)], ids=["dict", "pair"])
@pytest.mark.parametrize("loss", [Logistic(), Trades(2.0, Logistic())], ids=["plain", "trades"])
def test_a_step_is_that_of_the_perturbed_network(batch, loss):
    class Lowering(advgame.Adversary):
        def __init__(self):
            super().__init__(lower=-0.2, upper=-0.2, layer="embeddings")
            self.shift = nn.Parameter(torch.zeros(3))

        def forward(self, x):
            return x + self.shift

    net = Bag()
    embedded = net.embeddings(IDS)
    change = -0.2 * ((IDS > 0) & (Y[:, None] > 0))[..., None]
    scores, clean = (net.head(each.sum(1))[:, 0] for each in (embedded + change, embedded))
    cost = loss(scores, 2 * Y - 1, *[clean][: loss.uses_clean_scores]).mean()
    [gradient] = torch.autograd.grad(cost, net.embeddings.weight)
    expected = net.embeddings.weight.detach() - gradient
    fit(MinibatchModule(ModuleLearner(net, 0, loss), Lowering(), "minimax", SGD), batch)
    torch.testing.assert_close(net.embeddings.weight, expected)
    assert gradient[1].abs().min() > 0


def test_embeddings_that_are_made_before_the_step_train_on_attacked_rows():
    class Embedding(MinibatchModule):
        def on_after_batch_transfer(self, batch, dataloader_idx):
            return self.table(batch[0]), batch[1]

    net = nn.Sequential(nn.Flatten(), nn.Linear(12, 1))
    module = Embedding(ModuleLearner(net, 0), BoxAdversary(0, None, -0.1, 0.1), "minimax", SGD)
    module.table = nn.Embedding(4, 3)
    before = module.table.weight.detach().clone()
    fit(module, (IDS, Y))
    assert (module.table.weight != before).all()
    Trainer(**QUIET).validate(module, DataLoader(TensorDataset(IDS, Y), 4), verbose=False)


def test_the_one_entry_of_real_numbers_moves():
    class Masked(advgame.Learner):
        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(torch.ones(4))

        def forward(self, x):
            assert len(x["names"]) == len(x["amounts"])
            return x["amounts"] @ self.weight

    inputs = {"amounts": torch.zeros(4, 4), "mask": (IDS > 0).float(), "names": list("abcd")}
    inputs["class_weights"] = torch.tensor([1, 2])
    module = MinibatchModule(Masked(), BoxAdversary(0, None, -1, 1), "minimax")
    assert module.attack(inputs, Y)[1].tolist() == [[-1, -1, 0, 0], [-1, -1, -1, -1]]
    with pytest.raises(InputError, match="name one of amounts, ages"):
        module.attack(inputs | {"ages": torch.zeros(4, 2)}, Y)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (None, "name the embeddings"),
        ("embedings", "has no layer embedings. Try net.embeddings"),
        ("input_ids", "no real numbers"),
        ("unused", "never calls"),
    ],
)
def test_a_place_that_cannot_be_attacked_is_refused(layer, message):
    net = Bag()
    net.unused = nn.Tanh()
    with pytest.raises(InputError, match=message):
        MinibatchModule(ModuleLearner(net), BallAdversary(layer=layer)).attack(INPUTS, Y)


def test_a_layer_that_runs_twice_and_a_game_on_all_rows_are_refused():
    shared = nn.Linear(4, 4)
    learner = ModuleLearner(nn.Sequential(shared, shared, nn.Linear(4, 1)))
    with pytest.raises(InputError, match="calls 0 twice"):
        MinibatchModule(learner, BallAdversary(layer="0")).attack(IDS.float(), Y)
    with pytest.raises(InputError, match="train on minibatches"):
        advgame.Game(learner, BallAdversary(layer="0"), IDS, Y)
    with pytest.raises(InputError, match="train on minibatches"):
        rows = torch.randn(40, 4).numpy()
        advgame.fit(rows, rows[:, 0] > 0, learner=learner, adversary=BallAdversary(layer="0"))


@pytest.mark.parametrize("is_reentrant", [True, False])
def test_a_layer_under_gradient_checkpointing_is_refused(is_reentrant):
    class Checkpointed(nn.Sequential):
        def forward(self, x):
            return checkpoint(super().forward, x, use_reentrant=is_reentrant)

    net = nn.Sequential(nn.Linear(4, 4), Checkpointed(nn.Tanh(), nn.Linear(4, 1)))
    with pytest.raises(InputError, match="checkpointing"):
        MinibatchModule(ModuleLearner(net), BallAdversary(layer="1.0")).attack(IDS.float(), Y)


def test_a_layer_whose_tokens_are_not_second_is_refused():
    net = nn.Sequential(nn.Embedding(4, 6, 0), nn.Conv1d(4, 5, 1), nn.Flatten(), nn.Linear(30, 1))
    with pytest.raises(InputError, match="padding cannot be told"):
        MinibatchModule(ModuleLearner(net), BallAdversary(layer="1")).attack(IDS, Y)


def test_the_command_line_trains_a_filter_against_a_layer():
    settings = (f"data.path={mail_folders()}", "learner=mlp", "batch_size=16", "max_steps=4")
    ball = ("adversary=ball", "adversary.layer=net.0", "baselines=false")
    near, far = (advgame.train(*settings, *ball, f"adversary.radius={r}") for r in (0.001, 1))
    assert far.result.certificate.learner_cost > near.result.certificate.learner_cost
