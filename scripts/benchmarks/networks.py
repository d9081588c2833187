"""PGD training of a CNN on the digits beside ART, and its evaluation beside torchattacks."""

import logging
import tempfile
import warnings
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np
import safetensors.torch
import torch
from lightning import Trainer
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from advgame import DigitsDataModule, MinibatchModule, ModuleLearner, RuleAdversary, train
from advgame.losses import CrossEntropy
from benchmarks.timing import in_turns, seconds

RADIUS, STEPS, BATCH, RATE = 0.1, 7, 64, 3e-3


def run(options: Namespace) -> None:
    if find_spec("art") is None or find_spec("torchattacks") is None:
        print("skipped: it needs adversarial-robustness-toolbox, packaging, six and torchattacks")
        return
    warnings.simplefilter("ignore")
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    _compare_training(options)
    for radius in (0.1,) if options.quick else (0.1, 0.2):
        _compare_evaluation(radius, options.quick)


def _compare_evaluation(radius: float, quick: bool) -> None:
    """Attack the test rows of `+experiment=digits`, in its own batches."""
    import torchattacks

    with tempfile.TemporaryDirectory() as folder:
        box = (f"adversary.down={radius}", f"adversary.up={radius}")
        train("+experiment=digits", "trainer.max_epochs=8", *box, f"output_dir={folder}")
        state = safetensors.torch.load_file(f"{folder}/learner.safetensors")
    layers = (nn.Conv2d(1, 16, 3), nn.ReLU(), nn.Conv2d(16, 32, 3), nn.ReLU(), nn.Flatten())
    net = nn.Sequential(*layers, nn.Linear(512, 10)).eval()
    learner = ModuleLearner(net, reg=0, loss=CrossEntropy())
    learner.load_state_dict(state)
    module = MinibatchModule(learner, RuleAdversary(0, None, radius, radius, 0, 1), "minimax")
    data = DigitsDataModule()
    data.setup("test")

    def accuracy(attack: Callable[[Tensor, Tensor], Tensor]) -> float:
        are_right = [net(attack(x, y)).argmax(1) == y for x, y in data.test_dataloader()]
        return torch.cat(are_right).float().mean().item()

    attacks = {"advgame": lambda x, y: module.worst_case(x, y)[1]}
    for steps in (10,) if quick else (10, 100):
        kinds = (torchattacks.APGD, torchattacks.APGDT)
        both = torchattacks.MultiAttack([kind(net, eps=radius, steps=steps) for kind in kinds])
        attacks[f"APGD and APGDT, {steps} steps"] = both
    times = in_turns(*(partial(accuracy, attack) for attack in attacks.values()), budget=30)
    for (name, attack), time in zip(attacks.items(), times, strict=True):
        print(f"±{radius}, {name}: accuracy {accuracy(attack):.3f}, {time:.2f} s")


def _compare_training(options: Namespace) -> None:
    from art.attacks.evasion import ProjectedGradientDescent

    digits, epochs = load_digits(), 2 if options.quick else 20
    images = (digits.images[:, None] / 16).astype(np.float32)
    x, held, y, answers = train_test_split(images, digits.target, random_state=0)
    found: dict[str, list] = {"advgame": [], "ART": []}
    for seed in range(1 if options.quick else 3):
        for name, fit in (("advgame", _ours), ("ART", _theirs)):
            torch.manual_seed(seed)
            np.random.seed(seed)
            net = _network()
            time, judged = seconds(partial(fit, net, x, y, epochs)), _wrapped(net.eval())
            attack = ProjectedGradientDescent(
                judged,
                np.inf,
                RADIUS,
                RADIUS / 10,
                max_iter=40,
                num_random_init=1,
                batch_size=512,
                verbose=False,
            )
            rows = (held, attack.generate(held, answers))
            found[name].append(
                [*((judged.predict(r).argmax(1) == answers).mean() for r in rows), time]
            )
    for name, runs in found.items():
        clean, robust, time = np.mean(runs, 0)
        print(f"{name}: accuracy {clean:.3f} clean and {robust:.3f} under attack, {time:.1f} s")


def _network() -> nn.Module:
    first = (nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 32, 3, 2, 1), nn.ReLU())
    return nn.Sequential(*first, nn.Flatten(), nn.Linear(512, 10))


def _ours(net: nn.Module, x: np.ndarray, y: np.ndarray, epochs: int) -> None:
    learner = ModuleLearner(net, reg=0, loss=CrossEntropy())
    adversary = RuleAdversary(reg=0, down=RADIUS, up=RADIUS, low=0, high=1)
    module = MinibatchModule(
        learner, adversary, "minimax", partial(torch.optim.Adam, lr=RATE), steps=STEPS
    )
    quiet = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    rows = TensorDataset(torch.tensor(x), torch.tensor(y))
    Trainer(accelerator="cpu", max_epochs=epochs, **quiet).fit(
        module, DataLoader(rows, BATCH, True)
    )


def _theirs(net: nn.Module, x: np.ndarray, y: np.ndarray, epochs: int) -> None:
    from art.defences.trainer import AdversarialTrainerMadryPGD

    trainer = AdversarialTrainerMadryPGD(
        _wrapped(net), epochs, BATCH, RADIUS, 2.5 * RADIUS / STEPS, STEPS, 1
    )
    trainer.attack.set_params(verbose=False)
    trainer.fit(x, np.eye(10, dtype=np.float32)[y])


def _wrapped(net: nn.Module) -> object:
    from art.estimators.classification import PyTorchClassifier

    optimizer = torch.optim.Adam(net.parameters(), RATE)
    return PyTorchClassifier(
        net, nn.CrossEntropyLoss(), (1, 8, 8), 10, optimizer, clip_values=(0, 1), device_type="cpu"
    )
