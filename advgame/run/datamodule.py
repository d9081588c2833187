"""A run on a `LightningDataModule`: any inputs and any number of classes, and no filter."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import safetensors.torch
import torch
from lightning import LightningDataModule

from advgame.attacks.bound_kind import HEURISTIC
from advgame.data.options import DataOptions
from advgame.errors import InputError
from advgame.game.linalg.convert import as_matrix
from advgame.game.minibatch.inputs import unpacked
from advgame.game.players.adversary import Adversary
from advgame.game.players.learner import Learner
from advgame.game.solvers.result import Result
from advgame.methods.player_spec import AUTO, DEFAULT_REG
from advgame.run.batching import choose_batching
from advgame.run.config import DEFAULT_TARGET_FPR, Config
from advgame.run.folder import Folder
from advgame.run.texts import TextDataModule
from advgame.system.constructor import Constructor, check_keys, import_target, instantiated
from advgame.system.files import checksum, write_bytes
from advgame.training.batching import Batching
from advgame.training.minibatch import MinibatchModule
from advgame.training.trainer import RunTrainer, idle_trainer

WEIGHTS_FORMAT = 1
WORD_TARGETS = {"insert": "advgame.InsertAdversary", "edit": "advgame.EditAdversary"}
UNSET: tuple[Any, ...] = (None, AUTO, [], {})


@dataclass(frozen=True)
class NetworkRun:
    """A module and its data, before any training."""

    module: MinibatchModule
    data: LightningDataModule
    batching: Batching

    @classmethod
    def from_config(cls, config: Config) -> "NetworkRun":
        """Build everything, and attack one batch, which refuses whatever does not fit."""
        _refuse_settings_of_filters(config)
        torch.manual_seed(config.seed)
        batching = choose_batching(config)
        data = _datamodule(config)
        data.trainer = idle_trainer()  # which it may ask for its rank
        data.prepare_data()
        data.setup("fit")
        batch = next(iter(data.train_dataloader()), None)
        x = unpacked(batch).x
        n_features = None if isinstance(x, Mapping) else as_matrix(x).shape[1]
        learner = _player(config.learner, Learner, n_features, default_reg=0.0)
        if config.adversary.get("layer") is not None:
            n_features = None
        adversary = _player(config.adversary, Adversary, n_features, default_reg=DEFAULT_REG)
        module = batching.module(learner.float(), adversary, config.game)
        module.check(batch)
        return cls(module, data, batching)

    def train(self, trainer: RunTrainer, folder: Folder) -> tuple[Result, dict[str, Any]]:
        """Fit and measure the network, and return the result with the content of `result.json`."""
        limits = self.batching.limits
        if not self._has("val_dataloader"):
            limits = limits | {"limit_val_batches": 0}
        trainer.checkpoints.expect(self._digest())
        trainer.fit(self.module, limits=limits, datamodule=self.data)
        result = self.module.result(trainer.checkpoints.interrupted)
        settings = {
            "game": str(self.module.game.kind),
            "learner_reg": self.module.learner.reg,
            "adversary_reg": self.module.game.adversary.reg,
        } | trainer.swept
        record: dict[str, Any] = {
            "status": result.status,
            "reason": result.reason,
            "steps": result.steps,
            "settings": settings,
            "rigour": HEURISTIC,
        }
        for stage, loader in (("validation", "val_dataloader"), ("test", "test_dataloader")):
            is_measured = result.succeeded and self._has(loader)
            record[stage] = trainer.measure(stage, self.data) or None if is_measured else None
        if trainer.processes.is_first:
            if result.succeeded:
                self._save_weights(folder)
            folder.write_result(record)
            trainer.close_log(settings, scalars_of(record), result.status)
        return result, record

    def _digest(self) -> str:
        """Tell this run from one with another network, or other rows if those have a digest."""
        state = self.module.learner.state_dict()
        shapes = {name: list(tensor.shape) for name, tensor in state.items()}
        return checksum(
            [shapes, self.data.digest] if isinstance(self.data, TextDataModule) else shapes
        )

    def _has(self, loader: str) -> bool:
        return getattr(type(self.data), loader) is not getattr(LightningDataModule, loader) or (
            loader in vars(self.data)  # as `from_datasets` sets them
        )

    def _save_weights(self, folder: Folder) -> None:
        state = self.module.learner.state_dict()
        tensors = {name: tensor.cpu().contiguous().clone() for name, tensor in state.items()}
        content = safetensors.torch.save(tensors, {"format_version": str(WEIGHTS_FORMAT)})
        write_bytes(folder.weights, content)


def scalars_of(record: dict[str, Any]) -> dict[str, float]:
    """Return the figures of a run's `result.json`, by their tags in TensorBoard."""
    return {
        f"{stage}/{name}": value
        for stage in ("validation", "test")
        for name, value in (record[stage] or {}).items()
    }


def _refuse_settings_of_filters(config: Config) -> None:
    is_set = {
        "tune": config.tune is True,
        "target_fpr": config.target_fpr != DEFAULT_TARGET_FPR,
        "tuning.budgets": config.tuning.budgets is not None,
        "threshold": config.threshold is not None,
        "costs": {config.costs.learner, config.costs.adversary} != {"uniform"},
    }
    key = next((key for key, holds in is_set.items() if holds), None)
    if key is not None:
        raise InputError(f"{key} is for a filter, and a run on a datamodule makes none")


def _datamodule(config: Config) -> LightningDataModule:
    """The constructor gets the run's `batch_size` and `num_workers`, if they have been given."""
    settings = dict(config.datamodule or {})
    if "_target_" not in settings:
        raise InputError("datamodule needs a _target_, which names its class")
    target = import_target(settings["_target_"], "datamodule")
    parameters = inspect.signature(target).parameters
    for key, unset in (("batch_size", AUTO), ("num_workers", 0)):
        if getattr(config, key) != unset:
            if key not in parameters:
                raise InputError(f"{settings['_target_']} has no argument {key}: leave it out")
            if settings.setdefault(key, getattr(config, key)) != getattr(config, key):
                raise InputError(f"{key} and datamodule.{key} differ: give one of them")
    if isinstance(target, type) and issubclass(target, TextDataModule):
        del settings["_target_"]
        check_keys(settings, target, "datamodule")
        settings.setdefault("data", config.data)
        settings.setdefault("seed", config.seed)
        return target(**settings)
    if config.data != DataOptions():
        raise InputError("data.* is for data that advgame reads itself, and a datamodule is given")
    data = instantiated(settings, "datamodule")
    if not isinstance(data, LightningDataModule):
        raise InputError(f"{settings['_target_']} is no lightning.LightningDataModule")
    return data


def _player(config: dict[str, Any], base: Any, n_features: int | None, default_reg: float) -> Any:
    """Build a player in the inputs' own units, without the keys that it has only inherited."""
    arguments = {key: value for key, value in config.items() if value not in UNSET}
    if not arguments.get("both_classes"):
        arguments.pop("both_classes", None)
    target = arguments.pop("_target_", None)
    target = WORD_TARGETS.get(arguments.pop("words", ""), target)
    if target is None:
        raise InputError(
            f"nothing is known of a datamodule's inputs, so the {base.role} cannot be chosen: name "
            f"one with {base.role}._target_, as +experiment=digits does"
        )
    if config.get("reg") == AUTO:
        arguments["reg"] = default_reg
    return Constructor(target, arguments).build(base, n_features)
