"""A saved learner of a user's class, made whole again with the code that the user names."""

import copy
import inspect
from os import PathLike
from pathlib import Path
from typing import Any

import torch
import yaml
from torch import nn
from torch.nn.parameter import UninitializedBuffer, is_lazy

from advgame.errors import InputError
from advgame.filter.custom.layers import built
from advgame.filter.members.member import Tensors
from advgame.game.players.learner import Learner
from advgame.game.players.margins import Margins
from advgame.game.players.network import ModuleLearner
from advgame.system.constructor import Constructor


def restored(given: Any, details: dict[str, Any], tensors: Tensors) -> Margins:
    """Return the learner as a function of rows. `given` is the `learner` of `load`."""
    name = details["class"]
    has_layers = details.get("layers") is not None
    if given is None and not has_layers:
        raise InputError(
            f"the model was trained with your class {name}, and a model file runs no code: pass "
            f"{_what_to_pass(details)} as `learner` or --learner"
        )
    try:
        if has_layers:
            learner: Learner = ModuleLearner(built(details["layers"]))
            state = {key: torch.tensor(tensor) for key, tensor in tensors.items()}
            learner.load_state_dict(state, assign=True)
        else:
            with torch.random.fork_rng(devices=[]):  # layers draw their first weights
                learner = as_learner(_instance(given, details)).to("cpu", torch.float64)
            learner.load_(tensors)
    except (RuntimeError, TypeError) as error:
        raise InputError(f"the model does not fit {name}: {error}") from error
    return Margins(learner.double().eval())


def as_learner(module: Any) -> Learner:
    """Return a `Learner` as it is, and wrap any other module."""
    if not isinstance(module, nn.Module):
        raise InputError(f"a learner must be a torch module, not a {type(module).__name__}")
    return module if isinstance(module, Learner) else ModuleLearner(module)


def copied(module: nn.Module) -> nn.Module:
    """Return a deep copy. Torch cannot copy a lazy layer's buffers, so they are made afresh."""
    fresh = {id(buffer): UninitializedBuffer() for buffer in module.buffers() if is_lazy(buffer)}
    return copy.deepcopy(module, fresh)


def _instance(given: Any, details: dict[str, Any]) -> Any:
    if isinstance(given, nn.Module):
        return copied(given)
    if isinstance(given, str | PathLike):
        if not Path(given).is_file():
            raise InputError(f"there is no config {given}. In Python, pass a class itself")
        return _from_config(Path(given), details["arguments"]["n_features"])
    signature = inspect.signature(given)
    arguments = {k: v for k, v in details["arguments"].items() if k in signature.parameters}
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(
            f"the model file lacks an argument of {details['class']} ({error}): pass an instance, "
            "or the run's config.yaml"
        ) from error
    return given(**arguments)


def _from_config(path: Path, n_features: int) -> Learner:
    try:
        arguments = dict(yaml.safe_load(path.read_bytes())["learner"])
        target = arguments.pop("_target_")
    except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a config with a learner._target_") from error
    return Constructor(target, arguments).build(Learner, n_features)


def _what_to_pass(details: dict[str, Any]) -> str:
    if details.get("has_nested_arguments"):
        return "an instance or the run's config.yaml"
    return "the class"
