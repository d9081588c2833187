"""A network of torch's own layers as plain values, which a model file can hold without code."""

import inspect
from typing import Any

import torch
from torch import nn

from advgame.errors import InputError

Layers = dict[str, Any]
"""A layer's "name" in `torch.nn` and its "arguments". For a `Sequential`, its "children"."""

NOT_STORED = ("device", "dtype")


def described(module: nn.Module) -> Layers | None:
    """Return the description that `built` takes, or None if it would build something else."""
    try:
        layers = _describe(module)
        return layers if repr(built(layers)) == repr(module) else None
    except (AttributeError, TypeError, ValueError):
        return None


def built(layers: Layers) -> nn.Module:
    """Return the network on the meta device, where no size that a file names takes memory."""
    layer_class = getattr(nn, layers["name"], None)
    if not (isinstance(layer_class, type) and issubclass(layer_class, nn.Module)):
        raise InputError(f"torch.nn has no layer called {layers['name']!r}")
    if not set(NOT_STORED).isdisjoint(layers["arguments"]):
        raise InputError("a model file may not name a layer's device or number type")
    with torch.device("meta"):
        module = layer_class(
            **{name: _tupled(value) for name, value in layers["arguments"].items()}
        )
    for name, child in layers.get("children", []):
        module.add_module(name, built(child))
    return module


def _describe(module: nn.Module) -> Layers:
    name = type(module).__name__
    is_altered = module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module)
    if getattr(nn, name) is not type(module) or is_altered:
        raise TypeError(f"{name} is not torch's own")
    if isinstance(module, nn.Sequential):
        children = [
            [key, _describe(child)] for key, child in module._modules.items() if child is not None
        ]
        return {"name": name, "arguments": {}, "children": children}
    arguments = {
        parameter.name: _argument(module, parameter.name)
        for parameter in inspect.signature(type(module)).parameters.values()
        if parameter.name not in NOT_STORED
        and parameter.kind != parameter.VAR_KEYWORD
        and parameter.kind != parameter.VAR_POSITIONAL
    }
    return {"name": name, "arguments": arguments}


def _argument(module: nn.Module, name: str) -> Any:
    """Torch's layers keep each argument as an attribute, but `bias` becomes the parameter."""
    value = getattr(module, name)
    if name == "bias":
        return value is not None
    items = value if isinstance(value, tuple | list) else [value]
    if not all(isinstance(item, bool | int | float | str | None) for item in items):
        raise TypeError(f"{name} is no plain value")
    return value


def _tupled(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
